"""When an exact fit has converged. `descend` asks before each step, and has the step in hand.

A small gradient alone proves little: along a flat valley, or for a rare level, much may still be
left to gain. So `verdict` also judges the Newton step, which estimates the way to the optimum.
"""

import math

import numpy as np

from logitd.core.arrays import Floats
from logitd.core.objective.objective import Objective
from logitd.core.problem import Point

DEFAULT_TOL = 1e-4
# Below this tolerance only the gradient tightens: the other measures would be lost in rounding.
FINEST_TOL = 1e-7
INFERENCE_STEP = 1e-9
ROUNDING = 1e-17
# An unpenalized loss is flat once a step gains less than this much of the summed loss.
FLAT_LOSS = 1e-5
MOST_FLAT_STEPS = 80


def newton_decrement(objective: Objective, point: Point, step: Floats) -> float:
    """Half the slope along a step. For Newton's, how far the objective is above its optimum."""
    kinked = objective.penalty.kinked_change(point.theta, point.theta + step)
    return -float(np.vdot(point.gradient, step) + kinked) / 2


class Convergence:
    """The tests, on the step that was last given to `observe`."""

    def __init__(self, objective: Objective, tol: float) -> None:
        self._objective, self._tol = objective, tol
        self._step_tol = max(tol, FINEST_TOL)
        self._flat = 0.0 if objective.penalized else FLAT_LOSS / objective.blocks.rows
        self._flat_steps = 0
        self.decrement = math.inf

    def observe(self, point: Point, step: Floats) -> None:
        self._point, self._step, before = point, step, self.decrement
        self.decrement = newton_decrement(self._objective, point, step)
        # Near a finite optimum, Newton's decrement falls far faster than this.
        self._is_slow = self.decrement >= before / 20
        self._flat_steps += self.decrement < self._flat

    def verdict(self) -> str | None:
        """`converged`; `stalled`, if rounding keeps the fit from `tol`; or None, to go on."""
        if not self.decrement_is_small():
            return None
        if self.gradient_is_small() and self.estimates_are_stable():
            return "converged" if self.predictions_are_stable() else None
        return "stalled" if self.is_at_rounding() and self.predictions_are_stable() else None

    def gradient_is_small(self) -> bool:
        return self._point.gradient_norm <= self._tol

    def decrement_is_small(self) -> bool:
        return self.decrement <= self._small_decrement(self._point)

    def predictions_are_stable(self) -> bool:
        """This catches rare levels and far-out rows, which the objective hardly feels. A pass."""
        return not self._objective.moves_a_row(self._point.theta, self._step, 100 * self._step_tol)

    def estimates_are_stable(self) -> bool:
        """Unpenalized estimates are reported with errors and tests, so they need many digits."""
        if self._objective.penalized or self.is_at_rounding():
            return True
        return self._size(self._step) < INFERENCE_STEP * max(self._size(self._point.theta), 1.0)

    def is_at_rounding(self) -> bool:
        return self._is_slow and self.decrement < ROUNDING * self._point.value

    def suggests_separation(self) -> bool:
        """The loss is flat, and yet steps go on moving some row's log-odds. A pass."""
        is_flat = self._is_slow and self.decrement < self._flat
        return is_flat and self._objective.moves_a_row(self._point.theta, self._step, 0.3)

    def is_flat_for_too_long(self) -> bool:
        return self._flat_steps > MOST_FLAT_STEPS

    def decisive_decrement(self, point: Point) -> float:
        """A step with a smaller one may end the fit."""
        return max(self._small_decrement(point), self._flat)

    def _small_decrement(self, point: Point) -> float:
        return 10 * self._step_tol**2 * point.value

    def _size(self, theta: Floats) -> float:
        """The largest entry, on standardized columns."""
        stats, coefficients = self._objective.stats, theta[:, 1:]
        intercept = np.abs(theta[:, 0] + coefficients @ stats.mean).max()
        return float(np.abs(coefficients * stats.deviation).max(initial=intercept))
