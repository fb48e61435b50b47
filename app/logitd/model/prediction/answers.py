"""All that a prediction says about the rows of a frame, as arrays."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from logitd.core.arrays import Floats, Integers
from logitd.errors import Refusal
from logitd.model.columns.frame import Frame
from logitd.model.features.base import WarnedRows
from logitd.model.features.text import row_of_each_entry
from logitd.model.model import Model, check_scores
from logitd.model.prediction.links import decide
from logitd.model.prediction.reasons import Reasons, WordParts, strongest
from logitd.model.terms.factor import Inputs
from logitd.model.terms.operations import BATCH
from logitd.schemas.predictions import PredictOptions

NORMAL_QUANTILE = float(ndtri(0.975))
# An interval takes a number for each term and row; rows go through in chunks of so many numbers.
CHUNK_ENTRIES = 2**20


@dataclass(frozen=True)
class Explanations:
    """A row's base and contributions sum to the score of the model's one `score_classes`, or else
    to that of the row's label."""

    base: Floats
    """The score with every feature at its training average, every text empty and no offset."""
    contributions: dict[str, Floats]
    words: dict[str, WordParts]


@dataclass(frozen=True)
class Answers:
    labels: Integers
    probabilities: Floats
    """[classes, n]."""
    warnings: WarnedRows
    explanations: Explanations | None
    intervals: Floats | None
    """[2, n], if they were asked for. NaN where there is none."""
    points: Integers | None
    reasons: Reasons | None


def answer(model: Model, frame: Frame, options: PredictOptions, first_row: int = 0) -> Answers:
    rule = decision_rule(model, options)
    scores, warnings = model.scores_with_warnings(frame, first_row)
    labels = decide(model.family, scores, *rule)
    with np.errstate(over="ignore", invalid="ignore"):
        explanations = _explain(model, frame, labels, first_row) if options.explain else None
        intervals = _intervals(model, frame, scores[0]) if options.interval else None
        reasons = _reasons(model, frame, options.reasons, first_row) if options.reasons else None
    card, encoder = model.scorecard, model.encoder
    points = card.points(encoder, encoder.inputs(frame), BATCH) if card else None
    probabilities = model.family.probabilities(scores)
    return Answers(labels, probabilities, warnings, explanations, intervals, points, reasons)


def decision_rule(model: Model, options: PredictOptions) -> tuple[float | None, Floats | None]:
    """The threshold and the shift. A caller's own threshold is for the probability they see."""
    if options.threshold is None:
        return model.threshold, model.decision_shift
    if len(model.classes) > 2:
        detail = (
            f"`threshold` is for two classes, and this model has {len(model.classes)}: its label "
            "is the likeliest class. Leave `threshold` out."
        )
        raise Refusal("invalid_parameter", detail)
    return options.threshold, None


def why_no_interval(model: Model) -> str:
    if len(model.classes) > 2:
        return "An interval is for the positive class of two, and this model has more classes."
    reason = model.inference.reason or next(iter(model.inference.term_reasons), "")
    return f"The interval needs standard errors, which this fit lacks. {reason}".strip()


def _explain(model: Model, frame: Frame, labels: Integers, first_row: int) -> Explanations:
    encoder, rows = model.encoder, np.arange(frame.rows)
    chosen = labels if model.family.coefficient_rows > 1 else np.zeros_like(labels)
    base = model.family.class_intercepts(model.intercept)
    contributions = {s.name: np.zeros(frame.rows) for s in encoder.specs}
    inputs = encoder.inputs(frame)
    parts = encoder.contributions(inputs, model.coefficients)
    for (name, part), baseline in zip(parts, model.baselines, strict=True):
        contributions[name] += part[chosen, rows] - baseline[chosen]
        base = base + baseline
    if model.offset:
        name = model.offset.name
        contributions[name] = contributions.get(name, 0) + frame.columns[name]
    check_scores(np.array([base[chosen], *contributions.values()]), first_row)
    return Explanations(base[chosen], contributions, _word_parts(model, inputs, chosen))


def _word_parts(model: Model, inputs: Inputs, chosen: Integers) -> dict[str, WordParts]:
    encoder, words = model.encoder, {}
    for term, span in zip(encoder.terms, encoder.spans, strict=True):
        if term.is_text:
            name = term.factors[0].column
            parts = inputs[name][0].copy()
            rows = chosen[row_of_each_entry(parts)]
            parts.data *= model.coefficients[:, span][rows, parts.indices]
            words[name] = WordParts(encoder.variables[name][0].levels, parts)
    return words


def _reasons(model: Model, frame: Frame, count: int, first_row: int) -> Reasons:
    """A scorecard's can be checked against its card. Other models' are by their explanations."""
    if len(model.classes) > 2:
        detail = (
            f"`reasons` are for the positive class of two, and this model has "
            f"{len(model.classes)}. Use `explain`."
        )
        raise Refusal("invalid_parameter", detail)
    encoder = model.encoder
    if model.scorecard:
        return strongest(model.scorecard.shortfalls(encoder, encoder.inputs(frame)), count)
    rises = _explain(model, frame, np.zeros(frame.rows, int), first_row).contributions
    return strongest({name: rises[name] for name in encoder.variables}, count)


def _intervals(model: Model, frame: Frame, scores: Floats) -> Floats:
    factor = model.inference.factor
    if factor is None or not factor.size:
        return np.full((2, frame.rows), np.nan)
    errors, step = np.empty(frame.rows), max(CHUNK_ENTRIES // factor.shape[1], 1)
    for start in range(0, frame.rows, step):
        rows = slice(start, start + step)
        # [1, x] times the factor is the row's score under each of the factor's columns.
        spread = model.encoder.scores(frame.take(rows), factor[1:].T, factor[0])
        errors[rows] = np.sqrt(np.square(spread).cumsum(axis=0)[-1])
    bounds = scores - NORMAL_QUANTILE * errors, scores + NORMAL_QUANTILE * errors
    return np.array([model.family.probability_by_class(bound[None])(1) for bound in bounds])
