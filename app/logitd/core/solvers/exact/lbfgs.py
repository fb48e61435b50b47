"""Limited-memory BFGS, with a preconditioner as its first guess at the inverse Hessian."""

import numpy as np

from logitd.core.arrays import Floats
from logitd.core.objective.bfgs import BfgsUpdates
from logitd.core.objective.hessian import Hessians
from logitd.core.objective.objective import Objective
from logitd.core.problem import Point
from logitd.core.solvers.exact.convergence import newton_decrement
from logitd.core.solvers.exact.newton_cg import NewtonCG

FEWEST_PAIRS = 4
MOST_PAIRS = 20
PAIR_ENTRIES = 2**24
# This many steps mean curvature that a few pairs of vectors cannot describe.
MOST_STEPS = 300


class Lbfgs:
    """Its own estimate of the distance to the optimum can be far too low, so once that is small,
    Newton steps take over to check it, and to finish."""

    name = "lbfgs"

    def __init__(self, objective: Objective, hessians: Hessians) -> None:
        self._objective = objective
        self._newton = NewtonCG(objective, hessians)
        # Going through the pairs should take no longer than a pass, nor much memory.
        k, width = objective.free.shape
        entries = min(objective.blocks.rows * objective.stats.row_entries * k, PAIR_ENTRIES)
        memory = int(min(max(entries / (k * width), FEWEST_PAIRS), MOST_PAIRS))
        self._updates = BfgsUpdates(memory)
        self._last: Point | None = None
        self._steps = 0
        self._finishing = False
        self.reliable = False

    def step(self, point: Point, small: float) -> Floats:
        if not self._finishing:
            self._newton.preconditioner.prepare(point.theta)
            self._remember(point)
            step = self._two_loops(point)
            decrement = newton_decrement(self._objective, point, step)
            self._steps += 1
            if decrement > small / self._steps and self._steps <= MOST_STEPS:
                if self._newton.preconditioner.review(point.theta, 1, decrement, small):
                    return self._two_loops(point)
                return step
            self._finishing = True
        step = self._newton.careful_step(point, small)
        self.reliable = self._newton.reliable
        return step

    def _remember(self, point: Point) -> None:
        if self._last is not None:
            self._updates.add(point.theta - self._last.theta, point.gradient - self._last.gradient)
        self._last = point

    def _two_loops(self, point: Point) -> Floats:
        return self._objective.centre(self._updates.solve(-point.gradient, self._guess))

    def _guess(self, vector: Floats) -> Floats:
        """The preconditioner, scaled to agree with the last step."""
        precondition, free = self._newton.preconditioner.solve, self._objective.free
        result = precondition(vector, free)
        if self._updates.pairs:
            _, change, curvature = self._updates.pairs[-1]
            result *= curvature / np.vdot(change, precondition(change, free))
        return result
