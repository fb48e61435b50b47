"""The probability from which a row is labelled positive: given, or tuned on held-out rows."""

from contextlib import suppress

import numpy as np

from logitd.core.metrics.thresholds import tune_threshold
from logitd.errors import Refusal
from logitd.schemas.base import Notice
from logitd.schemas.params.values import DEFAULT_THRESHOLD, ThresholdRule
from logitd.training.fitting.fit import Fitted
from logitd.training.inputs.splits import holdout
from logitd.training.monitor import Monitor
from logitd.training.validation.held_out import HeldOut, cross_validate


def choose_threshold(final: Fitted, held_out: HeldOut | None) -> tuple[float | None, list[Notice]]:
    """The model's own."""
    rule = final.params.threshold
    if isinstance(rule, float):
        return rule if len(final.classes) == 2 else None, []
    if held_out is None:
        detail = (
            f"No rows could be held out to tune the threshold on, so it stays at "
            f"{DEFAULT_THRESHOLD}. Add rows, or give `threshold` as a number."
        )
        return DEFAULT_THRESHOLD, [Notice(code="threshold_unmet", detail=detail)]
    threshold, unmet = _tune(final, rule, held_out)
    return threshold, [unmet] if unmet else []


def split_thresholds(final: Fitted, held_out: HeldOut) -> list[float]:
    """One for each split, tuned without the rows that it holds out: those are to measure it."""
    rule, data = final.params.threshold, final.data
    if isinstance(rule, float):
        return [rule] * len(held_out.spans)
    if len(held_out.spans) > 1:
        return [_tune(final, rule, held_out, without=span)[0] for span in held_out.spans]
    if nested := holdout(data.outcomes, data.splits[0].train, data.params):
        with suppress(Refusal):  # As with too few rows to hold out, the rule then goes untuned.
            return [_tune(final, rule, cross_validate(final, nested, Monitor()))[0]]
    return [DEFAULT_THRESHOLD]


def _tune(
    final: Fitted, rule: ThresholdRule, held_out: HeldOut, without: slice = slice(0)
) -> tuple[float, Notice | None]:
    """A threshold applies to the fit with class weights, so their shift is taken off again."""
    shifts = np.repeat(held_out.shifts, [span.stop - span.start for span in held_out.spans])
    positive = final.problem.family.probability_by_class(held_out.scores - shifts)(1)
    probabilities = np.delete(positive, without)
    weights = None if held_out.weights is None else np.delete(held_out.weights, without)
    return tune_threshold(rule, np.delete(held_out.labels, without), probabilities, weights)
