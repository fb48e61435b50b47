"""The rows that effects and margins are averaged over: all of them, or a random sample."""

from functools import cached_property

import numpy as np

from logitd.core.arrays import Floats, Integers, stratified_rows
from logitd.model.terms.factor import Inputs
from logitd.training.fitting.fit import Fitted
from logitd.training.inputs.outcomes import Selection

MOST_ROWS = 5_000
FEWEST_ROWS = 500
# Rows x terms.
MOST_ENTRIES = 500_000
# Temporary arrays with a number for each row and class count as terms.
SCORE_COPIES = 5


class AveragedRows:
    def __init__(self, fitted: Fitted, most: int | None = None) -> None:
        """By default, as many as effects need."""
        if most is None:
            width = max(len(fitted.encoder.terms), SCORE_COPIES * len(fitted.shift))
            most = min(max(MOST_ENTRIES // width, FEWEST_ROWS), MOST_ROWS)
        self._fitted, total, weights = fitted, len(fitted.labels), fitted.weights
        if weights is None or total <= most:
            indices = stratified_rows(total, min(total, most), fitted.params.seed)[0]
            counts = np.ones(len(indices)) if weights is None else weights
            chances = np.full(len(indices), len(indices) / total)
        else:
            indices, counts = _drawn_by_weight(weights, most, fitted.params.seed)
            chances = np.minimum(most * weights[indices] / weights.sum(), 1)
        self.indices: Integers = indices
        """Among the fitted rows."""
        self.shares: Floats = counts / counts.sum()
        self.chances: Floats = chances
        """That each of them had of being taken."""

    @cached_property
    def inputs(self) -> Inputs:
        return self._fitted.data.inputs(self._fitted.encoder, self._selection)

    @property
    def count(self) -> int:
        """A row's successes and its failures count once."""
        return self._fitted.data.outcomes.rows_of_table(self._selection.rows)

    @cached_property
    def _selection(self) -> Selection:
        return self._fitted.selection.at(self.indices)


def _drawn_by_weight(weights: Floats, size: int, seed: int) -> tuple[Integers, Floats]:
    """One draw from each of `size` stretches of equal weight, so that no heavy row is missed.
    Each row comes once, with the number of its draws."""
    ends = weights.cumsum()
    marks = (np.arange(size) + np.random.default_rng(seed).random(size)) * (ends[-1] / size)
    indices, counts = np.unique(ends[:-1].searchsorted(marks), return_counts=True)
    return indices, counts.astype(float)
