"""Uploads and jobs."""

from functools import partial

import pandas as pd

from benchmarks.support.sweep_inputs import (
    Maker,
    curved,
    grouped,
    many_classes,
    mixed,
    ordered,
    text,
    wide,
)
from benchmarks.sweep.bench import SCORECARD, SMOOTH, Bench, Calls, Feature, as_options


def upload(bench: Bench, rows: int) -> Calls:
    file = bench.file(mixed, rows)
    return {
        "HTTP": lambda: bench.http("POST", "/datasets", file),
        "Client": partial(bench.client.upload, pd.read_csv(file)),
        "CLI": lambda: bench.cli("datasets", "upload", file),
        "Console": lambda: bench.show("", "[aria-label=Columns]", file),
    }


def train(maker: Maker, bench: Bench, size: int, **params: object) -> Calls:
    file, fields = bench.file(maker, size), {"target": "y", **params}

    def in_console() -> None:
        page = bench.show("", "[aria-label=Columns]", file)
        page.get_by_label("Target", exact=True).select_option("y")
        page.get_by_role("button", name="Train").click()
        page.wait_for_selector(".verdict")

    return {
        "HTTP": lambda: bench.server.train(file, **fields),
        "Client": partial(bench.client.train, pd.read_csv(file), **fields),
        "CLI": lambda: bench.cli("train", file, *as_options(fields)),
    } | ({} if params else {"Console": in_console})


def retrain(bench: Bench, datasets: int) -> Calls:
    """From a model's request, on a stack of datasets of 500 rows each."""
    model, table = bench.model(), mixed(500 * datasets)
    ids = [bench.client.upload(table[at::datasets]).id for at in range(datasets)]
    body = {"from": model, "dataset": ids}
    return {
        "HTTP": lambda: bench.http("POST", "/train", json=body, headers={"Prefer": "wait=100"}),
        "Client": lambda: bench.client.train(from_=model, dataset=ids),
        "CLI": lambda: bench.cli("train", f"--from={model}", f"--dataset={','.join(ids)}"),
    }


SPLINES = {"transforms": {"spline": 3}, "interactions": [["x2", "plan"]], "penalty": "none"}
MONOTONE = {"transforms": "smooth", "monotone": {"x0": "increasing", "x1": "decreasing"}}
FEATURES = [
    Feature("upload", "rows", 500, 20_000, upload),
    Feature("train-mixed", "rows", 500, 20_000, partial(train, mixed)),
    Feature("train-inference", "rows", 500, 20_000, partial(train, mixed, penalty="none")),
    Feature("train-firth", "rows", 200, 500, partial(train, mixed, penalty="firth")),
    Feature("train-l1-path", "rows", 500, 5000, partial(train, mixed, penalty="l1", alpha="cv")),
    Feature("train-adam", "rows", 100, 10_000, partial(train, mixed, solver="adam")),
    Feature("train-text", "rows", 500, 5000, partial(train, text)),
    Feature("train-20-classes", "rows", 500, 5000, partial(train, many_classes)),
    Feature("train-wide", "columns", 10, 150, partial(train, wide)),
    Feature("terms-smooth", "rows", 300, 2000, partial(train, curved, **SMOOTH)),
    Feature("terms-smooth-wide", "columns", 3, 5, partial(train, wide, **SMOOTH)),
    Feature("terms-splines", "rows", 500, 5000, partial(train, curved, **SPLINES)),
    Feature("terms-monotone", "rows", 300, 2000, partial(train, curved, **MONOTONE)),
    Feature("target-ordinal", "rows", 500, 10_000, partial(train, ordered, ordinal=True)),
    Feature("target-trials", "rows", 500, 10_000, partial(train, grouped, trials="trials")),
    Feature("scorecard-train", "rows", 500, 10_000, partial(train, curved, **SCORECARD)),
    Feature("retrain", "datasets", 2, 10, retrain),
]
