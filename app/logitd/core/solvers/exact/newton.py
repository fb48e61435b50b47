"""Newton steps from a Hessian that is held as a matrix."""

import math

import numpy as np

from logitd.core.arrays import Floats
from logitd.core.hessian import Explicit, hessian
from logitd.core.objective import Objective, Point
from logitd.core.solvers.exact.descent import promise
from logitd.core.solvers.exact.proximal import model_step

MOST_FACES = 100
# A Hessian still describes the optimum if it was taken where a step promised less than this share.
CLOSE = 0.01


class Newton:
    """Newton-Raphson: a new Hessian for every step."""

    def __init__(self, objective: Objective) -> None:
        self._objective = objective
        self.name = "proximal-newton" if objective.has_l1 else "newton"
        self.reliable = True

    def step(self, point: Point, small: float) -> Floats:
        curvature = Explicit(self._objective, hessian(self._objective, point.theta))
        step, self.reliable = model_step(self._objective, curvature, point, MOST_FACES)
        return step


class QuasiNewton:
    """Keeps a Hessian up to date by BFGS, and takes a new one only when that pays.

    A new one costs `cost` passes, and is taken once slow steps have wasted half as many.
    """

    def __init__(self, objective: Objective, cost: float, estimate: Floats | None = None) -> None:
        self._objective = objective
        self._cost = cost
        self._curvature = None if estimate is None else Explicit(objective, estimate)
        self._last: tuple[Point, Floats, float] | None = None
        self._wasted = 0.0
        self._close, self._exact = True, False
        self.name = "proximal-newton" if objective.has_l1 else "quasi-newton"
        self.reliable = True

    def step(self, point: Point, small: float) -> Floats:
        objective, curvature = self._objective, self._curvature
        if curvature is None:
            return self._afresh(point)
        last_gap, cut = math.inf, False
        if self._last is not None:
            before, proposed, last_gap = self._last
            cut = not np.array_equal(point.theta, before.theta + proposed)
            curvature.learn(point.theta - before.theta, point.gradient - before.gradient)
        step, self.reliable = model_step(objective, curvature, point, MOST_FACES)
        gap = promise(objective, point, step)
        slow = cut or not gap < last_gap / 4
        # An exact Hessian would gain some two digits a pass.
        self._wasted += 1.0 if slow else 0.5 if gap > last_gap / 20 else 0.0
        # Inference and the proof of separation cannot rest on an estimate.
        trusted = self._close and not slow and self._last is not None
        trusted &= objective.penalized or self._exact
        if (gap <= small and not trusted) or self._wasted >= self._cost / 2:
            return self._afresh(point)
        self._last = point, step, gap
        return step

    def _afresh(self, point: Point) -> Floats:
        objective = self._objective
        self._curvature = Explicit(objective, hessian(objective, point.theta))
        step, self.reliable = model_step(objective, self._curvature, point, MOST_FACES)
        gap = promise(objective, point, step)
        self._last = point, step, gap
        self._wasted, self._close = 0.0, gap < CLOSE * point.value
        self._exact = gap < CLOSE**3 * point.value
        return step
