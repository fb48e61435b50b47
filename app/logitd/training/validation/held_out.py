"""Scores of rows that their fit never saw."""

from dataclasses import dataclass

import numpy as np

from logitd.core.arrays import Floats, Integers
from logitd.errors import Refusal
from logitd.schemas.base import Notice
from logitd.training.fitting.fit import Fitted, fit_rows
from logitd.training.monitor import Monitor


@dataclass(frozen=True)
class HeldOut:
    """The splits' held-out rows, one split after another."""

    rows: Integers
    """Positions in the table. A row with a frequency weight may come once for each fold."""
    labels: Integers
    weights: Floats | None
    scores: Floats
    weighted_scores: Floats
    """Before the shift that undoes `class_weight`."""


def validate(final: Fitted, monitor: Monitor) -> tuple[HeldOut | None, list[Notice]]:
    if final.params.validation == "none":
        return None, []
    reason = "too few rows, groups or periods are left to hold some out and fit every class."
    if final.data.splits:
        try:
            return _cross_validate(final, monitor), []
        except Refusal as refusal:
            reason = f"a fit on fewer rows failed. {refusal.detail}"
    return None, [Notice(code="not_validated", detail=f"There are no validation metrics: {reason}")]


def _cross_validate(final: Fitted, monitor: Monitor) -> HeldOut:
    data, splits, progress = final.data, final.data.splits, monitor.stage("validating")
    scores, weighted_scores = [], []
    for number, split in enumerate(splits):
        progress(number / len(splits))
        fitted = fit_rows(data, split.train, Monitor(), final).without_matrix()
        scores.append(data.scores(fitted.encoder, fitted.theta, split.test))
        weighted_scores.append(scores[-1] - fitted.shift[:, None])
    rows = np.concatenate([np.flatnonzero(split.test.rows) for split in splits])
    weights = [own for split in splits if (own := split.test.of(split.test.weights)) is not None]
    return HeldOut(
        rows,
        data.outcomes.labels[rows],
        np.concatenate(weights) if weights else None,
        np.hstack(scores),
        np.hstack(weighted_scores),
    )
