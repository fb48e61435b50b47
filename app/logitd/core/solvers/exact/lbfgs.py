"""Limited-memory BFGS, on centred and scaled columns."""

from collections import deque

import numpy as np

from logitd.core.arrays import Floats
from logitd.core.objective import Objective, Point
from logitd.core.preconditioners import Diagonal, curvature_moments
from logitd.core.solvers.exact.descent import Stepper, promise

MEMORY = 20
# Crawling this long means curvature that a few pairs of vectors cannot describe.
PATIENCE = 500


class Lbfgs:
    """Its own estimate of the distance to the optimum can be far too low, so once that is small,
    Newton steps take over to check it, and to finish."""

    name = "lbfgs"

    def __init__(self, objective: Objective, newton: Stepper) -> None:
        self._objective = objective
        self._newton = newton
        self._pairs: deque[tuple[Floats, Floats, float]] = deque(maxlen=MEMORY)
        self._diagonal: Diagonal | None = None
        self._last: Point | None = None
        self._steps = 0
        self._finishing = False

    @property
    def reliable(self) -> bool:
        return self._finishing and self._newton.reliable

    def step(self, point: Point, small: float) -> Floats:
        if not self._finishing:
            step = self._two_loops(point)
            self._steps += 1
            if promise(self._objective, point, step) > small and self._steps <= PATIENCE:
                return step
            self._finishing = True
        return self._newton.step(point, small)

    def _two_loops(self, point: Point) -> Floats:
        objective = self._objective
        if self._diagonal is None or self._steps % MEMORY == 0:
            moments = objective.blocks.sum(curvature_moments, objective.loss, point.theta)
            self._diagonal = Diagonal.of(objective, *moments)
        if self._last is not None:
            moved, change = point.theta - self._last.theta, point.gradient - self._last.gradient
            if (curvature := float(np.vdot(moved, change))) > 0:
                self._pairs.append((moved, change, curvature))
        self._last = point

        step, shares = -point.gradient, []
        for moved, change, curvature in reversed(self._pairs):
            shares.append(np.vdot(moved, step) / curvature)
            step -= shares[-1] * change
        step = self._diagonal.solve(step, objective.free)
        if self._pairs:
            _, change, curvature = self._pairs[-1]
            step *= curvature / np.vdot(change, self._diagonal.solve(change, objective.free))
        for moved, change, curvature in self._pairs:
            step += (shares.pop() - np.vdot(change, step) / curvature) * moved
        return step
