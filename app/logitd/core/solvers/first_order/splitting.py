"""The penalty as a first-order step meets it: a gradient, and a proximal step after the move."""

from dataclasses import replace

import numpy as np

from logitd.core.arrays import Flags, Floats
from logitd.core.objective.objective import Objective
from logitd.core.solvers.first_order.coordinates import Coordinates

# L2 is part of the gradient, as in the textbook rules, up to this strength. More would make every
# usual learning rate overshoot, so the excess goes to the proximal step, which cannot.
EXPLICIT_L2 = 1.0
# No row's loss curves more than this along any one score.
LARGEST_VARIANCE = 0.25


class SplitPenalty:
    def __init__(self, objective: Objective, coordinates: Coordinates) -> None:
        stats, spread = objective.stats, coordinates.spread
        self.whole = replace(objective.penalty, unit=objective.penalty.unit / spread)
        self.excess = np.maximum(self.whole.diagonal - EXPLICIT_L2, 0.0)
        self._has_excess = bool(self.excess.any())
        self.is_proximal = self._has_excess or not self.whole.is_smooth

        distance = np.append(1.0, stats.mean) - coordinates.centre
        mean_square = (np.hypot(np.append(0.0, stats.deviation), distance) / spread) ** 2
        self._curvature = LARGEST_VARIANCE * mean_square + self.whole.diagonal

    def gradient(self, weights: Floats) -> Floats:
        gradient = self.whole.curvature_times(weights)
        return gradient - self.excess * weights if self._has_excess else gradient

    def proximal_step(self, weights: Floats, length: Floats | float) -> Floats:
        shrunk = self.whole.proximal_step(weights, length)
        return shrunk / (1 + length * self.excess) if self._has_excess else shrunk

    def best_at_zero(self, weights: Floats, gradient: Floats) -> Flags:
        """Where, given the gradient on all rows, a safe step on that weight alone ends at zero."""
        (below, above), end = self.whole.slopes, self._curvature * weights - gradient
        return np.asarray((below < end) & (end < above))
