"""Predictions, from the server and from an export."""

import sqlite3
from contextlib import closing
from functools import partial
from typing import Any

import onnxruntime
import pandas as pd

import logitd
from benchmarks.support.sweep_inputs import Maker, curved, many_levels, mixed, text, wide
from benchmarks.sweep.bench import SCORECARD, SMOOTH, Bench, Calls, Feature, as_options


def predict_one(bench: Bench, columns: int) -> Calls:
    model, row = bench.model(wide, columns), {f"x{at}": 0.5 for at in range(columns)}
    # httpx takes longer to write a long query than the server takes to answer it.
    request = bench.server.http.build_request("GET", f"/models/{model}/predict", params=row)
    return {
        "HTTP": lambda: bench.server.http.send(request).raise_for_status(),
        "Client": lambda: bench.client.predict_one(model, row),
        "CLI": lambda: bench.cli("predict", model, *(f"{name}=0.5" for name in row)),
    }


def predict(maker: Maker, params: dict[str, Any], bench: Bench, rows: int, **options: Any) -> Calls:
    model, frame = bench.model(maker, **params), maker(rows)
    body = {"rows": frame.astype(object).where(frame.notna(), None).to_dict("records"), **options}
    request = bench.server.http.build_request("POST", f"/models/{model}/predict", json=body)
    return {
        "HTTP": lambda: bench.server.http.send(request).raise_for_status(),
        "Client": lambda: bench.client.predict(model, frame, **options),
    }


def infer(bench: Bench, rows: int) -> Calls:
    inputs = [
        {"name": name, "datatype": kind, "shape": [rows], "data": cells.tolist()}
        for name, cells in mixed(rows).drop(columns="y").fillna(0).items()
        for kind in ["FP64" if name.startswith("x") else "BYTES"]
    ]
    path = f"/v2/models/{bench.model()}/infer"
    request = bench.server.http.build_request("POST", path, json={"inputs": inputs})
    return {"HTTP": lambda: bench.server.http.send(request).raise_for_status()}


def score_file(
    maker: Maker, params: dict[str, Any], bench: Bench, rows: int, **options: Any
) -> Calls:
    model, file = bench.model(maker, **params), bench.file(maker, rows)
    frame, scores = pd.read_csv(file), bench.folder / "scores.parquet"
    line = ["predict", model, file, "-o", scores.with_suffix(".csv"), *as_options(options)]

    def in_console() -> None:
        page = bench.show(f"models/{model}", ".verdict")
        card = page.get_by_role("region", name="Score a file")
        card.get_by_label("File", exact=True).set_input_files(file)
        with page.expect_download() as download:
            card.get_by_role("button", name="Score").click()
        download.value.path()

    return {
        "HTTP": lambda: bench.http("POST", f"/models/{model}/predict", file, data=options),
        "Client": lambda: bench.client.score_file(model, frame, scores, **options),
        "CLI": lambda: bench.cli(*line),
    } | ({} if params else {"Console": in_console})


def run_exports(bench: Bench, levels: int) -> Calls:
    """Loading the export, and scoring a row for each level."""
    model, shops = bench.model(many_levels, levels), many_levels(levels)[["shop"]][:levels]
    query = bench.client.export(model, "sql", dialect="sqlite").decode()
    graph, inputs = bench.client.export(model, "onnx"), {"shop": shops["shop"].to_numpy(object)}

    def in_sqlite() -> None:
        with closing(sqlite3.connect(":memory:")) as database:
            shops.to_sql("input", database)
            database.execute(query).fetchall()

    return {
        "SQLite": in_sqlite,
        "ONNX Runtime": lambda: onnxruntime.InferenceSession(graph).run(None, inputs),
    }


def load(bench: Bench, levels: int) -> Calls:
    document = bench.client.export(bench.model(many_levels, levels))
    return {"To its first row": lambda: logitd.load(document).predict_one({"shop": "shop1"})}


def score_loaded(bench: Bench, rows: int) -> Calls:
    model, frame = logitd.load(bench.client.export(bench.model(curved, **SMOOTH))), curved(rows)
    return {
        "predict": lambda: model.predict(frame),
        "score_frame": lambda: model.score_frame(frame),
    }


FEATURES = [
    Feature("predict-row", "columns", 10, 150, predict_one),
    Feature("predict-rows", "rows", 10, 5000, partial(predict, mixed, {})),
    Feature(
        "predict-explain",
        "rows",
        10,
        2000,
        partial(predict, mixed, {}, explain=True, interval=True),
    ),
    Feature("predict-v2", "rows", 10, 5000, infer),
    Feature("predict-file", "rows", 500, 20_000, partial(score_file, mixed, {})),
    Feature("predict-text", "rows", 500, 5000, partial(score_file, text, {})),
    Feature("terms-predict", "rows", 10, 2000, partial(predict, curved, SMOOTH)),
    Feature("terms-file", "rows", 500, 10_000, partial(score_file, curved, SMOOTH)),
    Feature("scorecard-reasons", "rows", 10, 2000, partial(predict, curved, SCORECARD, reasons=4)),
    Feature(
        "scorecard-file", "rows", 500, 10_000, partial(score_file, curved, SCORECARD, reasons=4)
    ),
    Feature("export-run", "levels", 20, 5000, run_exports),
    Feature("load-model", "levels", 20, 5000, load),
    Feature("load-score", "rows", 10, 2000, score_loaded),
]
