"""Limited-memory BFGS, with a preconditioner as its first guess at the inverse Hessian."""

import numpy as np

from logitd.core.arrays import Floats
from logitd.core.objective.objective import Objective, Point
from logitd.core.solvers.exact.descent import promise
from logitd.core.solvers.exact.newton_cg import NewtonCG
from logitd.core.solvers.exact.secants import Secants

FEWEST_PAIRS = 4
MOST_PAIRS = 20
PAIR_ENTRIES = 2**24
# Crawling this long means curvature that a few pairs of vectors cannot describe.
PATIENCE = 300


class Lbfgs:
    """Its own estimate of the distance to the optimum can be far too low, so once that is small,
    Newton steps take over to check it, and to finish."""

    name = "lbfgs"

    def __init__(self, objective: Objective) -> None:
        self._objective = objective
        self._newton = NewtonCG(objective)
        # Going through the pairs should take no longer than a pass, nor much memory.
        k, width = objective.free.shape
        entries = min(objective.blocks.rows * objective.survey.row_entries * k, PAIR_ENTRIES)
        memory = int(min(max(entries / (k * width), FEWEST_PAIRS), MOST_PAIRS))
        self._secants = Secants(memory)
        self._last: Point | None = None
        self._steps = 0
        self._finishing = False

    @property
    def reliable(self) -> bool:
        return self._finishing and self._newton.reliable

    def step(self, point: Point, small: float) -> Floats:
        if not self._finishing:
            self._remember(point)
            step = self._two_loops(point)
            gap = promise(self._objective, point, step)
            self._steps += 1
            if gap > small / self._steps and self._steps <= PATIENCE:
                if self._newton.preconditioning.review(point.theta, 1, gap, small):
                    return self._two_loops(point)
                return step
            self._finishing = True
        return self._newton.careful_step(point, small)

    def _remember(self, point: Point) -> None:
        if self._last is not None:
            self._secants.learn(
                point.theta - self._last.theta, point.gradient - self._last.gradient
            )
        self._last = point

    def _two_loops(self, point: Point) -> Floats:
        return self._objective.level(self._secants.solve(-point.gradient, self._guess))

    def _guess(self, vector: Floats) -> Floats:
        """The preconditioner, scaled to agree with the last step."""
        precondition, free = self._newton.preconditioning.solve, self._objective.free
        result = precondition(vector, free)
        if self._secants.pairs:
            _, change, curvature = self._secants.pairs[-1]
            result *= curvature / np.vdot(change, precondition(change, free))
        return result
