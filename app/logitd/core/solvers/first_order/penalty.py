"""The penalty as a first-order step meets it: a gradient, and a proximal step after the move."""

import numpy as np

from logitd.core.arrays import Flags, Floats
from logitd.core.objective.objective import Objective
from logitd.core.solvers.first_order.coordinates import Coordinates

# L2 is part of the gradient, as in the textbook rules, up to this strength. More would make every
# usual learning rate overshoot, so the excess goes to the proximal step, which cannot.
EXPLICIT_L2 = 1.0
# No row's loss curves more than this along any one score.
LARGEST_VARIANCE = 0.25


class Penalty:
    def __init__(self, objective: Objective, coordinates: Coordinates) -> None:
        spread = coordinates.spread
        self._l1 = objective.l1 / spread
        self._l2 = objective.l2 / spread / spread
        self._explicit = np.minimum(self._l2, EXPLICIT_L2)[None]
        self._excess = self._l2 - self._explicit
        self.is_proximal = bool(self._l1.any() or self._excess.any())

        distance = np.append(1.0, objective.mean) - coordinates.centre
        mean_square = (np.hypot(np.append(0.0, objective.deviation), distance) / spread) ** 2
        self._curvature = LARGEST_VARIANCE * mean_square + self._l2

    def value(self, weights: Floats) -> float:
        return float(np.vdot(weights, weights * self._l2 / 2 + np.sign(weights) * self._l1))

    def gradient(self, weights: Floats) -> Floats:
        return self._explicit * weights

    def excess_gradient(self, weights: Floats) -> Floats:
        """The part of the objective's gradient that `shrink` takes care of."""
        return self._excess * weights

    def shrink(self, weights: Floats, length: Floats | float) -> Floats:
        """The proximal step, of a length that may differ by weight."""
        reach = length * self._l1
        shrunk = weights - np.minimum(np.maximum(weights, -reach), reach)
        return shrunk / (1 + length * self._excess)

    def best_at_zero(self, weights: Floats, gradient: Floats) -> Flags:
        """Where, given the gradient on all rows, a safe step on that weight alone ends at zero."""
        resting: Flags = np.abs(self._curvature * weights - gradient) < self._l1
        return resting
