"""The rows that effects and margins are averaged over: all of them, or a random sample."""

from functools import cached_property

import numpy as np

from logitd.core.arrays import Floats, stratified_rows
from logitd.model.effects.rows import EffectRows
from logitd.model.terms.factor import Inputs
from logitd.training.fitting.fit import Fitted

MOST_ROWS = 5_000
FEWEST_ROWS = 500
# Rows x terms.
MOST_ENTRIES = 500_000


class AveragedRows:
    def __init__(self, fitted: Fitted, most: int | None = None) -> None:
        """By default, as many as effects need."""
        if most is None:
            most = min(max(MOST_ENTRIES // len(fitted.encoder.terms), FEWEST_ROWS), MOST_ROWS)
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
        fitted = self._fitted
        kept = np.zeros(len(fitted.labels), bool)
        kept[self.indices] = True
        return fitted.data.inputs(fitted.encoder, fitted.selection.narrowed(kept))

    def for_effects(self) -> EffectRows:
        return EffectRows(self.inputs, self.shares)
