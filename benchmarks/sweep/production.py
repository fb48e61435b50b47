"""Evaluations, drift and releases."""

from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks.support.sweep_inputs import mixed, stores, wide
from benchmarks.sweep.bench import Bench, Calls, Feature, as_options


def evaluate(bench: Bench, model: str, file: Path, **options: str) -> Calls:
    return {
        "HTTP": lambda: bench.http("POST", f"/models/{model}/evaluate", file, data=options),
        "Client": partial(bench.client.evaluate, model, pd.read_csv(file), **options),
        "CLI": lambda: bench.cli("evaluate", model, file, *as_options(options)),
    }


def evaluate_rows(bench: Bench, rows: int, **options: str) -> Calls:
    return evaluate(bench, bench.model(), bench.file(mixed, rows), **options)


def evaluate_groups(bench: Bench, groups: int) -> Calls:
    return evaluate(bench, bench.model(), bench.file(stores, groups), by="store")


def evaluate_against(bench: Bench, rows: int) -> Calls:
    return evaluate_rows(bench, rows, against=bench.model(penalty="l2"))


def drift_of_table(bench: Bench, rows: int) -> Calls:
    model, file = bench.model(), bench.file(mixed, rows)
    return {
        "HTTP": lambda: bench.http("POST", f"/models/{model}/drift", file),
        "Client": partial(bench.client.drift, model, pd.read_csv(file)),
        "CLI": lambda: bench.cli("drift", model, file),
    }


def drift_of_predictions(bench: Bench, columns: int) -> Calls:
    model = bench.model(wide, columns)
    bench.http("POST", f"/models/{model}/predict", bench.file(wide, columns))
    return {
        "HTTP": lambda: bench.http("GET", f"/models/{model}/drift"),
        "Client": lambda: bench.client.drift(model),
        "CLI": lambda: bench.cli("drift", model),
    }


def _name_with(bench: Bench, versions: int) -> str:
    name, document = f"versions-{versions}", bench.client.export(bench.model())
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


FEATURES = [
    Feature("evaluate-rows", "rows", 500, 20_000, evaluate_rows),
    Feature("compare-by", "rows", 500, 10_000, partial(evaluate_rows, by="region")),
    Feature("compare-groups", "groups", 2, 20, evaluate_groups),
    Feature("compare-against", "rows", 500, 10_000, evaluate_against),
    Feature("drift-table", "rows", 500, 10_000, drift_of_table),
    Feature("drift-report", "columns", 10, 150, drift_of_predictions),
    Feature("list-models", "versions", 3, 30, list_models),
    Feature("promote", "versions", 3, 30, promote),
]
