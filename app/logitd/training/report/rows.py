"""The rows that effects and margins are averaged over: all of them, or a random sample."""

from functools import cached_property

import numpy as np

from logitd.core.arrays import Floats, stratified_rows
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
        self._fitted, total = fitted, len(fitted.labels)
        self.indices = stratified_rows(total, min(total, most), fitted.params.seed)[0]
        """Among the fitted rows."""

    @cached_property
    def shares(self) -> Floats:
        weights = self._fitted.weights
        weights = np.ones(len(self.indices)) if weights is None else weights[self.indices]
        return np.asarray(weights / weights.sum())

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
