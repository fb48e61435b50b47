"""Newton steps from a Hessian that is held as a matrix."""

import math

import numpy as np

from logitd.core.arrays import Flags, Floats
from logitd.core.objective.hessian import LEAST_LEARNED, Explicit, hessian
from logitd.core.objective.objective import Objective, Point
from logitd.core.solvers.exact.descent import promise
from logitd.core.solvers.exact.proximal import model_step
from logitd.core.solvers.exact.secants import Secants

MOST_FACES = 100
# A Hessian describes the points whose objective, by its own account, is within this share.
CLOSE = 0.02
CLOSE_FOR_INFERENCE = 1e-6


class Newton:
    """Newton-Raphson: a new Hessian for every step, unless the last promised under `keep_below`
    of the objective, and so has hardly changed it."""

    def __init__(self, objective: Objective, keep_below: float = -math.inf) -> None:
        self._objective = objective
        self._keep_below = keep_below
        self._kept: Explicit | None = None
        self.name = "proximal-newton" if objective.has_l1 else "newton"
        self.reliable = True

    def step(self, point: Point, small: float) -> Floats:
        objective = self._objective
        curvature = self._kept or _held(objective, hessian(objective, point.theta))
        step, self.reliable = model_step(objective, curvature, point, MOST_FACES)
        short = promise(objective, point, step) < self._keep_below * point.value
        self._kept = curvature if short and self._kept is None else None
        return step


def _held(objective: Objective, of_loss: Floats) -> Explicit:
    return (Explicit if objective.has_l1 else _Factored)(objective, of_loss)


class _Factored(Explicit):
    """Without L1 the free entries never change, so one factor serves however much is learned."""

    def __init__(self, objective: Objective, of_loss: Floats) -> None:
        super().__init__(objective, of_loss)
        self._factor, self._secants = self.factor(objective.free), Secants()

    def solve(self, vector: Floats, free: Flags, damping: float = 0.0) -> Floats:
        return self._secants.solve(vector.copy(), self._factor.solve)

    def learn(self, step: Floats, change: Floats) -> None:
        if np.vdot(step, change) > LEAST_LEARNED * np.vdot(step, self.times(step)):
            self._secants.learn(step, change)


class QuasiNewton:
    """Keeps a Hessian up to date by BFGS, and takes a new one only when that pays.

    A new one costs `cost` passes, and is taken once slow steps have wasted half as many. The first
    is the one that the objective holds, if any: from a sample, or from the fit before on a path.
    """

    def __init__(self, objective: Objective, cost: float) -> None:
        self._objective = objective
        self._cost = cost
        self._curvature: Explicit | None = None
        for matrix, _ in objective.curvature:
            self._curvature = _held(objective, matrix)
        self._inherited = True
        self._last: tuple[Point, Floats, float] | None = None
        self._wasted = 0.0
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
        if self._wasted >= self._cost / 2 or (gap <= small and (slow or self._is_stale(point))):
            return self._afresh(point)
        self._last = point, step, gap
        return step

    def _is_stale(self, point: Point) -> bool:
        objective = self._objective
        if self._inherited and not objective.penalized:  # Inference cannot rest on an estimate.
            return True
        matrix, theta = objective.curvature[0]
        apart = (point.theta - theta).ravel()
        close = CLOSE if objective.penalized else CLOSE_FOR_INFERENCE
        return not apart @ matrix @ apart / 2 < close * point.value

    def _afresh(self, point: Point) -> Floats:
        objective = self._objective
        matrix = hessian(objective, point.theta)
        objective.curvature[:] = [(matrix, point.theta)]
        self._curvature = _held(objective, matrix)
        step, self.reliable = model_step(objective, self._curvature, point, MOST_FACES)
        self._last = point, step, promise(objective, point, step)
        self._wasted, self._inherited = 0.0, False
        return step
