"""Newton steps from a Hessian that is held as a matrix."""

import math

import numpy as np

from logitd.core.arrays import Floats
from logitd.core.objective.hessian import DenseHessian, Hessians
from logitd.core.objective.objective import Objective
from logitd.core.problem import Point
from logitd.core.solvers.exact.active_set import active_set_step
from logitd.core.solvers.exact.convergence import newton_decrement

# A Hessian describes the points whose objective, by its own account, is within this share.
CLOSE = 0.02
CLOSE_FOR_INFERENCE = 1e-6


class Newton:
    """Newton-Raphson: a new Hessian for every step."""

    def __init__(self, objective: Objective, hessians: Hessians) -> None:
        self._objective, self._hessians = objective, hessians
        self.name, self.reliable = method_name(objective, "newton"), True

    def step(self, point: Point, small: float) -> Floats:
        hessian = DenseHessian(self._objective, self._hessians.at(self._objective, point.theta))
        step, self.reliable = _model_step(self._objective, hessian, point)
        return step


class QuasiNewton:
    """Keeps a Hessian up to date by BFGS, and takes a new one only when that pays.

    A new one costs `cost` passes, and is taken once slow steps have wasted half as many. The first
    is the one that `hessians` has kept, if any: from a sample, or from the fit before on a path.
    """

    def __init__(self, objective: Objective, hessians: Hessians, cost: float) -> None:
        self._objective, self._hessians, self._cost = objective, hessians, cost
        self._hessian = DenseHessian(objective, hessians.kept[0]) if hessians.kept else None
        self._inherited = True
        self._last: tuple[Point, Floats, float] | None = None
        self._wasted = 0.0
        self.name, self.reliable = method_name(objective, "quasi-newton"), True

    def step(self, point: Point, small: float) -> Floats:
        if self._hessian is None:
            return self._afresh(point)
        earlier, shortened = math.inf, False
        if self._last is not None:
            before, proposed, earlier = self._last
            shortened = not np.array_equal(point.theta, before.theta + proposed)
            self._hessian.update(point.theta - before.theta, point.gradient - before.gradient)
        step, decrement = self._step(self._hessian, point)
        slow = shortened or not decrement < earlier / 4
        # An exact Hessian would gain some two digits a pass.
        self._wasted += 1.0 if slow else 0.5 if decrement > earlier / 20 else 0.0
        unreliable = decrement <= small and (slow or self._is_stale(point))
        return self._afresh(point) if unreliable or self._wasted >= self._cost / 2 else step

    def _is_stale(self, point: Point) -> bool:
        penalized, kept = self._objective.penalized, self._hessians.kept
        if kept is None or (self._inherited and not penalized):  # Inference needs the real one.
            return True
        matrix, theta = kept
        apart, close = (point.theta - theta).ravel(), CLOSE if penalized else CLOSE_FOR_INFERENCE
        return not apart @ matrix @ apart / 2 < close * point.value

    def _afresh(self, point: Point) -> Floats:
        matrix = self._hessians.keep(self._objective, point.theta)
        self._hessian = DenseHessian(self._objective, matrix)
        self._wasted, self._inherited = 0.0, False
        return self._step(self._hessian, point)[0]

    def _step(self, hessian: DenseHessian, point: Point) -> tuple[Floats, float]:
        step, self.reliable = _model_step(self._objective, hessian, point)
        self._last = point, step, newton_decrement(self._objective, point, step)
        return self._last[1:]


def method_name(objective: Objective, if_smooth: str) -> str:
    return if_smooth if objective.penalty.is_smooth else "proximal-newton"


def _model_step(objective: Objective, hessian: DenseHessian, point: Point) -> tuple[Floats, bool]:
    free, penalty = objective.free, objective.penalty
    if penalty.is_smooth:
        return hessian.solve(-point.gradient), True
    return active_set_step(hessian.matrix, free, penalty, point.theta, point.gradient)
