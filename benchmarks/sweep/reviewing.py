"""Reading a model, and its exports."""

from functools import partial

from benchmarks.support.sweep_inputs import Maker, many_levels, mixed, wide
from benchmarks.sweep.bench import SCORECARD, SMOOTH, Bench, Calls, Feature


def coefficients(maker: Maker, bench: Bench, size: int) -> Calls:
    model = bench.model(maker, size)
    return {
        "HTTP": lambda: bench.http("GET", f"/models/{model}/coefficients"),
        "Client": lambda: bench.client.coefficients(model),
        "CLI": lambda: bench.cli("models", "show", model),
        "Console": lambda: bench.show(f"models/{model}", ".verdict"),
    }


def curves(bench: Bench, rows: int) -> Calls:
    model, client = bench.model(mixed, rows), bench.client
    parts = ("curves", "loss", "loss.svg", "diagnostics")
    return {
        "HTTP": lambda: [bench.http("GET", f"/models/{model}/{part}") for part in parts],
        "Client": lambda: [get(model) for get in (client.curves, client.loss, client.diagnostics)],
        "CLI": lambda: bench.cli("models", "diagnostics", model),
        "Console": lambda: bench.show(f"models/{model}", "main svg text"),
    }


def finding(part: str, maker: Maker, bench: Bench, size: int, **params: object) -> Calls:
    model = bench.model(maker, size, **params)
    return {
        "HTTP": lambda: bench.http("GET", f"/models/{model}/{part}"),
        "Client": partial(getattr(bench.client, part), model),
        "CLI": lambda: bench.cli("models", part, model),
    }


def effect_chart(bench: Bench, columns: int) -> Calls:
    model, picture = bench.model(wide, columns, **SMOOTH), bench.folder / "effect.svg"
    return {
        "HTTP": lambda: bench.http("GET", f"/models/{model}/effects.svg?name=x0"),
        "Client": lambda: bench.client.picture(model, "effects", name="x0"),
        "CLI": lambda: bench.cli("models", "draw", model, "--effect=x0", "-o", picture),
    }


def export(format: str, maker: Maker, bench: Bench, size: int, **params: object) -> Calls:
    model = bench.model(maker, size, **params)
    return {
        "HTTP": lambda: bench.http("GET", f"/models/{model}/export?format={format}"),
        "Client": lambda: bench.client.export(model, format),
        "CLI": lambda: bench.cli("export", model, f"--format={format}", "-o", bench.folder / "out"),
    }


def import_model(bench: Bench, levels: int) -> Calls:
    file = bench.folder / "model.json"
    file.write_bytes(bench.client.export(bench.model(many_levels, levels)))
    return {
        "HTTP": lambda: bench.http("POST", "/models/import", file),
        "Client": lambda: bench.client.import_model(file),
        "CLI": lambda: bench.cli("import", file),
    }


FEATURES = [
    Feature("coefficients", "levels", 20, 5000, partial(coefficients, many_levels)),
    Feature("coefficients-wide", "columns", 10, 150, partial(coefficients, wide)),
    Feature("diagnostics", "rows", 500, 20_000, curves),
    Feature("effects", "columns", 3, 8, partial(finding, "effects", wide, **SMOOTH)),
    Feature("effects-chart", "columns", 3, 8, effect_chart),
    Feature("tests", "columns", 5, 15, partial(finding, "tests", wide, penalty="none")),
    Feature("margins", "levels", 20, 500, partial(finding, "margins", many_levels)),
    Feature("document", "columns", 3, 8, partial(export, "html", wide, **SMOOTH)),
    Feature("document-levels", "levels", 20, 5000, partial(export, "html", many_levels)),
    Feature(
        "scorecard-export",
        "levels",
        20,
        500,
        partial(export, "scorecard", many_levels, **SCORECARD),
    ),
    Feature("export-json", "levels", 20, 5000, partial(export, "json", many_levels)),
    Feature("export-sql", "levels", 20, 5000, partial(export, "sql", many_levels)),
    Feature("export-onnx", "levels", 20, 5000, partial(export, "onnx", many_levels)),
    Feature("import", "levels", 20, 5000, import_model),
]
