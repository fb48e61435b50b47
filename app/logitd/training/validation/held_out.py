"""Scores of rows that their fit never saw."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from logitd.core.arrays import Floats, Integers
from logitd.core.design.columns import spans
from logitd.errors import Refusal
from logitd.schemas.base import Notice
from logitd.training.fitting.fit import Fitted, fit_rows
from logitd.training.inputs.splits import Split
from logitd.training.monitor import Monitor


@dataclass(frozen=True)
class HeldOut:
    """The splits' held-out rows, one split after another. A counted row may come in each."""

    labels: Integers
    weights: Floats | None
    scores: Floats
    spans: list[slice]
    """Where each split's rows lie."""
    shifts: list[Floats]
    """Each split's `Fitted.shift`, which its scores include."""


def validate(final: Fitted, monitor: Monitor) -> tuple[HeldOut | None, list[Notice]]:
    if final.params.validation == "none":
        return None, []
    reason = "too few rows, groups or periods are left to hold some out and fit every class."
    if final.data.splits:
        try:
            return cross_validate(final, final.data.splits, monitor), []
        except Refusal as refusal:
            reason = f"a fit on fewer rows failed. {refusal.detail}"
    return None, [Notice(code="not_validated", detail=f"There are no validation metrics: {reason}")]


def cross_validate(final: Fitted, splits: Sequence[Split], monitor: Monitor) -> HeldOut:
    data, progress = final.data, monitor.stage("validating")
    labels = np.concatenate([split.test.of(data.outcomes.labels) for split in splits])
    places = spans(tuple(split.test.count for split in splits))
    scores, shifts = data.spill.empty_scores(len(final.shift), len(labels)), []
    for split, span in zip(splits, places, strict=True):
        progress(span.start / len(labels))
        fitted = fit_rows(data, split.train, Monitor(), final).without_matrix()
        data.score(fitted.encoder, fitted.theta, split.test, out=scores[:, span])
        shifts.append(fitted.shift)
    own = [each for split in splits if (each := split.test.of(split.test.weights)) is not None]
    weights = np.concatenate(own) if own else None
    return HeldOut(labels, weights, scores, places, shifts)
