"""A model, its metrics and its warnings, laid out for reading."""

from collections.abc import Iterable, Iterator, Mapping
from heapq import nlargest

from rich.console import Group, RenderableType
from rich.text import Text

from logitd.cli.advice import as_options
from logitd.cli.command import Answer
from logitd.cli.effects import effects_view
from logitd.cli.terminal import Cell, plain, table
from logitd.client import Client
from logitd.schemas.base import Notice
from logitd.schemas.models import Coefficient, Coefficients, ModelInfo
from logitd.schemas.params import TrainParams
from logitd.schemas.reports.statistics import Comparison, GroupMetrics, Metrics

METRICS = {
    "roc_auc": "ROC AUC",
    "gini": "Gini",
    "ks": "KS",
    "accuracy": "Accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "brier": "Brier score",
    "calibration_slope": "Calibration slope",
    "log_loss": "Log loss",
    "base_log_loss": "Log loss of the base rate",
    "rows": "Rows",
}
ORDINAL_METRICS = {
    "ranked_probability_score": "Ranked probability score",
    "quadratic_kappa": "Quadratic kappa",
}
RATIO_COLUMNS = {"Odds ratio": "ratio", "2.5%": "ratio_low", "97.5%": "ratio_high"}
SHOWN_EFFECTS = 15
SHOWN_COEFFICIENTS = 60
SHOWN_CLASSES = 12
SHOWN_COLUMNS = 20


def model_report(client: Client, model: ModelInfo, every_term: bool = False) -> Answer:
    coefficients = client.coefficients(model)
    effects = client.effects(model, limit=SHOWN_EFFECTS)
    sets = {"Validation": model.metrics.validation, "Training": model.metrics.train}
    view = sections(
        Group(*_heading(model)),
        metrics_table({name: metrics for name, metrics in sets.items() if metrics}),
        effects_view(effects, f"logitd models effects {model.ref}"),
        Group(*_coefficients(model, coefficients, every_term)),
        *warning_lines(model.warnings),
    )
    return Answer({**dict(model), "coefficients": coefficients, "effects": effects}, view)


def sections(first: RenderableType, *others: RenderableType) -> Group:
    return Group(first, *(part for other in others for part in (Text(), other)))


def metrics_table(sets: Mapping[str, Metrics]) -> RenderableType:
    ordinal = any(each.ranked_probability_score is not None for each in sets.values())
    shown = ORDINAL_METRICS | METRICS if ordinal else METRICS
    rows = ([title, *(getattr(s, key) for s in sets.values())] for key, title in shown.items())
    return table(["Metric", *sets], rows)


def groups_table(column: str, groups: list[GroupMetrics]) -> RenderableType:
    shown = {"rows": "Rows", "positive_rate": "Positive", "flagged_rate": "Flagged"}
    shown |= {key: METRICS[key] for key in ("roc_auc", "precision", "recall", "log_loss")}
    rows = ([g.value or "(missing)", *(getattr(g, key) for key in shown)] for g in groups)
    return table([column, *shown.values()], rows)


def comparison_view(other: str, comparison: Comparison) -> RenderableType:
    figures = {METRICS[key]: getattr(comparison, key) for key in ("log_loss", "roc_auc")}
    rows = ([title, f.difference, f.ci_low, f.ci_high] for title, f in figures.items() if f)
    verdict = {True: "Better than", False: "Worse than", None: "Not told apart from"}
    return Group(
        table([f"Less {other}", "Difference", "2.5%", "97.5%"], rows),
        plain(f"{verdict[comparison.better]} {other}, by log loss.", "bold"),
    )


def warning_lines(warnings: Iterable[Notice]) -> list[Text]:
    return [
        Text.assemble(plain(f"Warning ({warning.code}): ", "bold yellow"), plain(_told(warning)))
        for warning in warnings
    ]


def _told(warning: Notice) -> str:
    detail = as_options(warning.detail)
    if not warning.columns or warning.columns[0] in warning.detail:
        return detail
    return f"{detail} Columns: {_some(warning.columns)}"


def _some(names: list[str]) -> str:
    return ", ".join(names[:SHOWN_COLUMNS]) + (", ..." if len(names) > SHOWN_COLUMNS else ".")


def _heading(model: ModelInfo) -> Iterator[Text]:
    fit = model.fit
    also = [model.id] if model.name else []
    also += [f"@{alias}" for alias in model.aliases]
    yield Text.assemble(plain(f"Model {model.ref}", "bold"), "  ", plain(" ".join(also), "dim"))
    classes = (" < " if model.params.get("ordinal") else ", ").join(model.classes[:SHOWN_CLASSES])
    if len(model.classes) > SHOWN_CLASSES:
        classes += f", ... ({len(model.classes)} classes)"
    out_of = f" out of {trials}" if (trials := model.params.get("trials")) else ""
    yield plain(f"Predicts {model.params.get('target')}{out_of}: {classes}")
    if model.threshold is not None:
        yield plain(f"Positive class: {model.positive_class}, at threshold {model.threshold:.4g}")
    outcome = "converged" if fit.converged else f"did not converge ({fit.stop_reason})"
    yield plain(
        f"Fitted on {fit.rows:,} rows and {len(model.features):,} features: {fit.solver} {outcome} "
        f"after {fit.iterations:,} iterations, {fit.seconds:.3g} s"
    )


def _coefficients(
    model: ModelInfo, coefficients: Coefficients, every_term: bool
) -> Iterator[RenderableType]:
    items = coefficients.items
    command = f"logitd models show {model.ref} --all"
    if TrainParams.model_construct(**model.params).smooths and not every_term:
        told = f"Its {len(items):,} coefficients are mostly heights at knots. See `{command}`."
        yield plain(told, "dim")
        return
    shown = items if every_term else _largest(items)
    columns = (
        {"Class": "class_"} if len(model.classes) > 2 and not model.params.get("ordinal") else {}
    )
    columns |= {"Term": "term", "Estimate": "contrast"}
    if any(item.std_error is not None for item in items):
        columns |= {"Std. error": "std_error", "p": "p_value", **RATIO_COLUMNS}
    columns["Odds ratio"] = "ratio"
    yield table(list(columns), ([_cell(item, key) for key in columns.values()] for item in shown))
    if len(shown) < len(items):
        yield plain(f"The {len(shown)} largest effects of {len(items):,}. See `{command}`.", "dim")
    yield from (plain(line, "dim") for line in _references(model, shown))
    reasons = [coefficients.reason] if coefficients.reason else [item.reason for item in shown]
    yield from (plain(as_options(reason), "dim") for reason in dict.fromkeys(reasons) if reason)


def _cell(item: Coefficient, key: str) -> Cell:
    """An intercept or a cut point compares nothing, so it has no ratio."""
    return None if item.scale is None and key in RATIO_COLUMNS.values() else getattr(item, key)


def _references(model: ModelInfo, items: list[Coefficient]) -> Iterator[str]:
    """What the odds are against. Without it, a level's or a class's figures cannot be read."""
    if len(model.classes) > 2 and (label := model.params.get("reference_class")):
        yield f"Reference class: {label}."
    if model.params.get("ordinal"):
        yield "A positive estimate favours the higher classes. The last terms are the cut points."
    if levels := dict.fromkeys(item.reference for item in items if item.reference):
        yield f"Reference levels: {_some(list(levels))}"


def _largest(items: list[Coefficient]) -> list[Coefficient]:
    """In their own order, with the intercepts of their classes."""
    if len(items) <= SHOWN_COEFFICIENTS:
        return items
    largest = nlargest(SHOWN_COEFFICIENTS, items, lambda i: abs((i.contrast or 0) * (i.scale or 0)))
    chosen, classes = set(map(id, largest)), {item.class_ for item in largest}
    return [i for i in items if id(i) in chosen or (i.scale is None and i.class_ in classes)]
