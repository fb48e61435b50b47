"""A model as one SELECT, in steps: read the cells, add up the scores, make them probabilities."""

from collections.abc import Callable, Sequence

from logitd.core.families.family import LARGEST_EXPONENT
from logitd.core.families.ordinal import class_bounds
from logitd.errors import Refusal
from logitd.exports.dialects import (
    SYNTAX,
    Dialect,
    Syntax,
    identifier,
    text_literal,
)
from logitd.exports.sql_expressions import Step
from logitd.exports.sql_scores import SEPARATOR, SOURCE, SqlWriter, column
from logitd.exports.translation import constants, link_for, not_exportable, translate
from logitd.model.model import Model
from logitd.schemas.params.values import DEFAULT_THRESHOLD
from logitd.tables.cells.cells import quoted

MAX_COLUMNS = 1600
MAX_COEFFICIENTS = 1_000_000
# Databases limit how deep an expression nests and how many arguments a function takes.
LONGEST_RUN = 100


def export_sql(
    model: Model, dialect: Dialect = "postgresql", table: str = "input", keep: Sequence[str] = ()
) -> str:
    """For each row of `table`: the columns in `keep`, the label, probabilities, warnings.

    A scorecard's points come before the warnings.
    """
    syntax = SYNTAX[dialect]
    points = ["points"] if model.scorecard else []
    answers = ["label", *(f"probability_{name}" for name in model.classes), *points, "warnings"]
    _check_request(table, keep, answers, syntax)
    _check_model(model, answers, syntax)

    writer = SqlWriter(syntax, constants(model))
    translate(model, writer)
    scores = [f"score{at}" for at in range(model.family.coefficient_rows)]
    sums = dict(zip([*scores, *points], map(_sum, writer.parts), strict=True))
    link = link_for(model, {"binary": _logistic, "softmax": _softmax, "ordinal": _ordinal})
    later, results = link(model, scores, syntax)
    steps: dict[str, Step] = {}
    known: list[str] = []
    for at, step in enumerate(writer.steps):
        steps[f"cells{at or ''}"] = _unchanged(known) | step
        known += step
    steps["scores"] = sums | {"warnings": _joined(writer.warnings)}
    steps |= {name: step | _unchanged(["warnings"]) for name, step in later.items()}
    results += [f"CAST({name} AS integer)" for name in points]
    results.append(f"nullif(substr(warnings, {len(SEPARATOR) + 1}), '')")
    if len(keep) + max(len(results), *map(len, steps.values())) > MAX_COLUMNS:
        reason = f"The query would need over {MAX_COLUMNS:,} columns. Train with fewer features"
        raise not_exportable(reason)

    source = ".".join(map(identifier, table.split("."))) + f" AS {SOURCE}"
    kept = {f"kept{at}": column(name) for at, name in enumerate(keep)}
    queries = []
    for name, step in steps.items():
        queries.append(f"logitd_{name} AS (\n{_select(kept | step, source)}{syntax.fence}\n)")
        source, kept = f"logitd_{name}", _unchanged(list(kept))
    final = dict(zip(map(identifier, [*keep, *answers]), [*kept, *results], strict=True))
    steps_text = ", ".join(queries)
    return f"-- A logitd model, for {syntax.title}.\nWITH {steps_text}\n{_select(final, source)};\n"


def _logistic(model: Model, scores: list[str], syntax: Syntax) -> tuple[dict[str, Step], list[str]]:
    """The further steps, then the label and the probabilities."""
    negative, positive = (text_literal(name, syntax) for name in model.classes)
    threshold = DEFAULT_THRESHOLD if model.threshold is None else model.threshold
    decided = f"{_sigmoid(_shifted(model, scores, syntax)[0])} >= {syntax.literal(threshold)}"
    label = f"CASE {decided} WHEN true THEN {positive} WHEN false THEN {negative} END"
    return {}, [label, _sigmoid(f"-{scores[0]}"), _sigmoid(scores[0])]


def _softmax(model: Model, scores: list[str], syntax: Syntax) -> tuple[dict[str, Step], list[str]]:
    label = _likeliest(model, _shifted(model, scores, syntax), syntax)
    best = {"top": _greatest(scores, syntax), "label": label}
    odds = {f"odds{at}": _exp(f"{score} - top") for at, score in enumerate(scores)}
    steps = {
        "best": _unchanged(scores) | best,
        "odds": _unchanged(["label"]) | odds,
        "total": _unchanged(["label", *odds]) | {"total": _sum(list(odds))},
    }
    return steps, ["label", *(f"{name} / total" for name in odds)]


def _ordinal(model: Model, scores: list[str], syntax: Syntax) -> tuple[dict[str, Step], list[str]]:
    lower, _, factors = class_bounds(model.intercept)
    cuts = [syntax.literal(cut) for cut in lower[1:]]
    above = [_sigmoid(f"({scores[0]} - {cut})") for cut in cuts]
    below = [_sigmoid(f"({cut} - {scores[0]})") for cut in cuts]
    between = map("({}) * ({}) * {}".format, above, below[1:], map(syntax.literal, factors[1:]))
    shares = {f"share{at}": each for at, each in enumerate([below[0], *between, above[-1]])}
    return {"shares": shares}, [_likeliest(model, list(shares), syntax), *shares]


def _likeliest(model: Model, values: list[str], syntax: Syntax) -> str:
    """The class with the greatest value."""
    choices = "".join(
        f"\n      WHEN {value} THEN {text_literal(name, syntax)}"
        for value, name in zip(values, model.classes, strict=True)
    )
    return f"CASE {_greatest(values, syntax)}{choices} END"


def _greatest(values: list[str], syntax: Syntax) -> str:
    return _in_runs(values, lambda run: f"{syntax.greatest}({', '.join(run)})")


def _shifted(model: Model, scores: list[str], syntax: Syntax) -> list[str]:
    if model.decision_shift is None:
        return scores
    pairs = zip(scores, model.decision_shift, strict=True)
    return [f"{score} + {syntax.literal(shift)}" for score, shift in pairs]


def _sigmoid(score: str) -> str:
    return (
        f"CASE WHEN {score} < {-LARGEST_EXPONENT:g} THEN 0 ELSE 1 / (1 + {_exp(f'-({score})')}) END"
    )


def _exp(value: str) -> str:
    # To PostgreSQL an underflow is an error.
    return f"CASE WHEN {value} < {-LARGEST_EXPONENT:g} THEN 0.0 ELSE exp({value}) END"


def _sum(parts: list[str]) -> str:
    return _in_runs(parts, lambda run: "(" + "\n      + ".join(run) + ")")


def _joined(texts: list[str]) -> str:
    return _in_runs(texts, lambda run: "(" + "\n      || ".join(run) + ")")


def _in_runs(values: list[str], combine: Callable[[list[str]], str]) -> str:
    while len(values) > 1:
        runs = [values[at : at + LONGEST_RUN] for at in range(0, len(values), LONGEST_RUN)]
        values = [combine(run) if len(run) > 1 else run[0] for run in runs]
    return values[0]


def _unchanged(names: list[str]) -> Step:
    return {name: name for name in names}


def _select(step: Step, source: str) -> str:
    columns = (name if value == name else f"{value} AS {name}" for name, value in step.items())
    return "  SELECT\n    " + ",\n    ".join(columns) + f"\n  FROM {source}"


def _check_request(table: str, keep: Sequence[str], answers: list[str], syntax: Syntax) -> None:
    if any(not name or "\0" in name for name in (*table.split("."), *keep)):
        detail = (
            "A name in `table` or `keep` is empty or holds a NUL. Send names such as 'shop.orders'."
        )
        raise Refusal("invalid_parameter", detail)
    taken = set(map(syntax.stored_name, answers))
    for name in keep:
        if syntax.stored_name(name) in taken:
            detail = f"The answer already has a column {quoted(name)}. Leave it out of `keep`."
            raise Refusal("invalid_parameter", detail, column=name)
        taken.add(syntax.stored_name(name))


def _check_model(model: Model, answers: list[str], syntax: Syntax) -> None:
    if model.coefficients.size > MAX_COEFFICIENTS:
        raise not_exportable(
            f"The model has {model.coefficients.size:,} coefficients, and a query holds up to "
            f"{MAX_COEFFICIENTS:,}. Use ONNX"
        )
    for names in ([spec.name for spec in model.specs], answers):
        seen: dict[str, str] = {}
        for name in names:
            if "\0" in name:
                raise not_exportable(
                    f"No SQL name holds a NUL, as {quoted(name)} does. Rename it", name
                )
            if (twin := seen.setdefault(syntax.stored_name(name), name)) != name:
                reason = f"To {syntax.title}, {quoted(twin)} and {quoted(name)} are one name"
                raise not_exportable(f"{reason}. Rename one and train again", name)
