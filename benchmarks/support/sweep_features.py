"""What the sweep times. A feature prepares an input, and gives a call for each interface."""

import sqlite3
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import onnxruntime
import pandas as pd
from playwright.sync_api import Page

from benchmarks.support.sweep_inputs import (
    Maker,
    csv_file,
    many_classes,
    many_levels,
    mixed,
    text,
    wide,
)
from logitd.client import Client
from tests.support.servers import Server

Calls = dict[str, Callable[[], object]]


@dataclass(frozen=True)
class Bench:
    folder: Path
    server: Server
    client: Client
    page: Page

    def http(self, method: str, path: str, file: Path | None = None, **request: Any) -> Any:
        files = {"file": (file.name, file.read_bytes())} if file else None
        return self.server.http.request(method, path, files=files, **request).raise_for_status()

    def cli(self, *arguments: object) -> None:
        done = self.server.cli(*arguments)
        assert done.returncode == 0, done.stderr

    def show(self, place: str, selector: str, file: Path | None = None) -> None:
        """Open a page of the console, give it the file, and wait for the selector."""
        self.page.goto("about:blank")
        self.page.goto(f"{self.server.url}/#/{place}")
        if file:
            self.page.locator("input[type=file]").set_input_files(file)
        self.page.wait_for_selector(selector)


@cache
def model_of(bench: Bench, maker: Maker = mixed, size: int = 5000) -> str:
    """Unpenalized for the mixed table, so that it has intervals."""
    file, penalty = csv_file(bench.folder, maker, size), "none" if maker is mixed else "l2"
    return bench.client.train(file, target="y", penalty=penalty).id


def upload(bench: Bench, rows: int) -> Calls:
    file = csv_file(bench.folder, mixed, rows)
    return {
        "HTTP": lambda: bench.http("POST", "/datasets", file),
        "Client": partial(bench.client.upload, pd.read_csv(file)),
        "CLI": lambda: bench.cli("datasets", "upload", file),
        "Console": lambda: bench.show("", "[aria-label=Columns]", file),
    }


def train(maker: Maker, bench: Bench, size: int, **params: str) -> Calls:
    file = csv_file(bench.folder, maker, size)
    options = [f"--{name}={value}" for name, value in params.items()]

    def in_console() -> None:
        bench.show("", "[aria-label=Columns]", file)
        bench.page.get_by_label("target", exact=True).select_option("y")
        bench.page.get_by_role("button", name="Train").click()
        bench.page.wait_for_selector(".verdict")

    return {
        "HTTP": lambda: bench.server.train(file, target="y", **params),
        "Client": partial(bench.client.train, pd.read_csv(file), target="y", **params),
        "CLI": lambda: bench.cli("train", file, "--target=y", *options),
    } | ({} if params else {"Console": in_console})


def predict_one(bench: Bench, columns: int) -> Calls:
    model, row = model_of(bench, wide, columns), {f"x{at}": 0.5 for at in range(columns)}
    # httpx takes longer to write a long query than the server takes to answer it.
    request = bench.server.http.build_request("GET", f"/models/{model}/predict", params=row)
    return {
        "HTTP": lambda: bench.server.http.send(request).raise_for_status(),
        "Client": lambda: bench.client.predict_one(model, row),
        "CLI": lambda: bench.cli("predict", model, *(f"{name}=0.5" for name in row)),
    }


def predict(bench: Bench, rows: int, **options: bool) -> Calls:
    model, frame = model_of(bench), mixed(rows)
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
    path = f"/v2/models/{model_of(bench)}/infer"
    request = bench.server.http.build_request("POST", path, json={"inputs": inputs})
    return {"HTTP": lambda: bench.server.http.send(request).raise_for_status()}


def score_file(maker: Maker, bench: Bench, rows: int) -> Calls:
    model, file = model_of(bench, maker), csv_file(bench.folder, maker, rows)
    frame = pd.read_csv(file)

    def in_console() -> None:
        bench.show(f"models/{model}", ".verdict")
        with bench.page.expect_download() as download:
            bench.page.locator("[aria-label='Score a file'] input").set_input_files(file)
        download.value.path()

    return {
        "HTTP": lambda: bench.http("POST", f"/models/{model}/predict", file),
        "Client": lambda: bench.client.score_file(model, frame, bench.folder / "scores.parquet"),
        "CLI": lambda: bench.cli("predict", model, file, "-o", bench.folder / "scores.csv"),
        "Console": in_console,
    }


def evaluate(bench: Bench, rows: int) -> Calls:
    model, file = model_of(bench), csv_file(bench.folder, mixed, rows)
    return {
        "HTTP": lambda: bench.http("POST", f"/models/{model}/evaluate", file),
        "Client": partial(bench.client.evaluate, model, pd.read_csv(file)),
        "CLI": lambda: bench.cli("evaluate", model, file),
    }


def coefficients(maker: Maker, bench: Bench, size: int) -> Calls:
    model = model_of(bench, maker, size)
    return {
        "HTTP": lambda: bench.http("GET", f"/models/{model}/coefficients"),
        "Client": lambda: bench.client.coefficients(model),
        "CLI": lambda: bench.cli("models", "show", model),
        "Console": lambda: bench.show(f"models/{model}", ".verdict"),
    }


def curves(bench: Bench, rows: int) -> Calls:
    model, client = model_of(bench, mixed, rows), bench.client
    parts = ("curves", "loss", "loss.svg", "diagnostics")
    return {
        "HTTP": lambda: [bench.http("GET", f"/models/{model}/{part}") for part in parts],
        "Client": lambda: [get(model) for get in (client.curves, client.loss, client.diagnostics)],
        "CLI": lambda: bench.cli("models", "diagnostics", model),
        "Console": lambda: bench.show(f"models/{model}", "canvas"),
    }


def export(format: str, bench: Bench, levels: int) -> Calls:
    model = model_of(bench, many_levels, levels)
    return {
        "HTTP": lambda: bench.http("GET", f"/models/{model}/export?format={format}"),
        "Client": lambda: bench.client.export(model, format),
        "CLI": lambda: bench.cli("export", model, "-o", bench.folder / f"model.{format}"),
    }


def run_exports(bench: Bench, levels: int) -> Calls:
    """Loading the export, and scoring a row for each level."""
    model, shops = model_of(bench, many_levels, levels), many_levels(levels)[["shop"]][:levels]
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


def import_model(bench: Bench, levels: int) -> Calls:
    file = bench.folder / "model.json"
    file.write_bytes(bench.client.export(model_of(bench, many_levels, levels)))
    return {
        "HTTP": lambda: bench.http("POST", "/models/import", file),
        "Client": lambda: bench.client.import_model(file),
        "CLI": lambda: bench.cli("import", file),
    }


def _name_with(bench: Bench, versions: int) -> str:
    name, document = f"versions-{versions}", bench.client.export(model_of(bench))
    if not any(bench.client.models(name=name)):
        for _ in range(versions):
            bench.client.import_model(document, name=name)
    return name


def list_models(bench: Bench, versions: int) -> Calls:
    name = _name_with(bench, versions)
    return {
        "HTTP": lambda: bench.http("GET", "/models", params={"name": name, "limit": versions}),
        "Client": lambda: list(bench.client.models(name=name)),
        "CLI": lambda: bench.cli("models", f"--name={name}", f"--limit={versions}"),
        "Console": lambda: bench.show("models", "tbody tr"),
    }


def promote(bench: Bench, versions: int) -> Calls:
    name = _name_with(bench, versions)
    return {
        "HTTP": lambda: bench.http("PUT", f"/models/{name}/aliases/live", json={"version": 1}),
        "Client": lambda: bench.client.promote(name, 2),
        "CLI": lambda: bench.cli("promote", name),
    }


@dataclass(frozen=True)
class Feature:
    title: str
    unit: str
    small: int
    large: int
    prepare: Callable[[Bench, int], Calls]


FEATURES = [
    Feature("Upload", "rows", 500, 20_000, upload),
    Feature("Train, mixed", "rows", 500, 20_000, partial(train, mixed)),
    Feature("Train, inference", "rows", 500, 20_000, partial(train, mixed, penalty="none")),
    Feature("Train, Firth", "rows", 200, 500, partial(train, mixed, penalty="firth")),
    Feature("Train, L1 path", "rows", 500, 5000, partial(train, mixed, penalty="l1", alpha="cv")),
    Feature("Train, Adam", "rows", 100, 10_000, partial(train, mixed, solver="adam")),
    Feature("Train, text", "rows", 500, 5000, partial(train, text)),
    Feature("Train, 20 classes", "rows", 500, 5000, partial(train, many_classes)),
    Feature("Train, wide", "columns", 10, 150, partial(train, wide)),
    Feature("Predict a row", "columns", 10, 150, predict_one),
    Feature("Predict", "rows", 10, 5000, predict),
    Feature("Explain, interval", "rows", 10, 2000, partial(predict, explain=True, interval=True)),
    Feature("/v2 infer", "rows", 10, 5000, infer),
    Feature("Score a file", "rows", 500, 20_000, partial(score_file, mixed)),
    Feature("Score text", "rows", 500, 5000, partial(score_file, text)),
    Feature("Evaluate", "rows", 500, 20_000, evaluate),
    Feature("Coefficients", "levels", 20, 5000, partial(coefficients, many_levels)),
    Feature("Coefficients, wide", "columns", 10, 150, partial(coefficients, wide)),
    Feature("Curves, diagnostics", "rows", 500, 20_000, curves),
    Feature("Export JSON", "levels", 20, 5000, partial(export, "json")),
    Feature("Export SQL", "levels", 20, 5000, partial(export, "sql")),
    Feature("Export ONNX", "levels", 20, 5000, partial(export, "onnx")),
    Feature("Run an export", "levels", 20, 5000, run_exports),
    Feature("Import", "levels", 20, 5000, import_model),
    Feature("List models", "versions", 3, 30, list_models),
    Feature("Promote", "versions", 3, 30, promote),
]
