"""Which preconditioner to hold, and when a new or a better one is worth its passes."""

import math
from collections.abc import Callable
from functools import partial

from logitd.core.arrays import Flags, Floats
from logitd.core.objective.hessian import Explicit, hessian
from logitd.core.objective.objective import Objective
from logitd.core.solvers.exact.coarse import Coarse, direction_count
from logitd.core.solvers.exact.costs import Costs
from logitd.core.solvers.exact.preconditioners import Arrow, ArrowShape, Diagonal

Solve = Callable[[Floats, Flags], Floats]

DIAGONAL_COST = 2.5  # In passes.
LEAST_DIRECTIONS = 16


class Preconditioning:
    """Starts with a diagonal that costs nothing, so an easy problem never pays for more."""

    def __init__(self, objective: Objective) -> None:
        self._objective = objective
        self.diagonal = Diagonal.at_base_rates(objective)
        self._solve: Solve = self.diagonal.solve
        self._offers: list[tuple[float, Callable[[Floats], Solve]]] = [
            (DIAGONAL_COST, self._diagonal)
        ]
        if not objective.has_l1:  # The others cannot follow a face as it changes.
            costs, shape = Costs.of(objective), ArrowShape.of(objective.survey)
            arrow, k = costs.arrow(shape), len(objective.free)
            directions = direction_count(objective)
            if k > 1 and directions >= LEAST_DIRECTIONS and costs.coarse(directions) < 2 * arrow:
                self._offers.append((costs.coarse(directions), self._coarse))
            elif k > 1:
                self._offers.append((DIAGONAL_COST + arrow, partial(self._arrow, shape, True)))
            self._offers.append((DIAGONAL_COST + k * arrow, partial(self._arrow, shape, False)))
            self._offers.append((costs.hessian, self._whole))
        self._last_coarse: Coarse | None = None
        self._held = 0
        self._passes = self._bought_at = 0
        self._history: list[tuple[int, float]] = []

    def solve(self, vector: Floats, free: Flags) -> Floats:
        level = self._objective.level
        return level(self._solve(level(vector), free))

    def review(self, theta: Floats, passes: int, gap: float, goal: float) -> bool:
        """After more passes, with the objective now `gap` above its optimum. True if it changed."""
        self._passes += passes
        self._history.append((self._passes, gap))
        if len(self._history) < 2 or not gap > goal > 0:
            return False
        then, earlier_gap = self._history[max(len(self._history) - 4, 0)]
        speed = math.log(max(earlier_gap / gap, 1.001)) / (self._passes - then)
        ahead = min(math.log(gap / goal) / speed, 8 + 2.5 * self._passes)
        worth = [i for i, (cost, _) in enumerate(self._offers) if 2 * cost + 4 < ahead]
        if not worth or worth[-1] < self._held:
            return False
        # The same kind again is bought at doubling intervals, as the rows' curvature settles.
        wait = max(self._offers[self._held][0], self._bought_at) if worth[-1] == self._held else 2
        if self._passes - self._bought_at < wait:
            return False
        self._held, self._bought_at, self._history = worth[-1], self._passes, []
        self._solve = self._offers[self._held][1](theta)
        return True

    def _diagonal(self, theta: Floats) -> Solve:
        self.diagonal = Diagonal.at(self._objective, theta)
        return self.diagonal.solve

    def _coarse(self, theta: Floats) -> Solve:
        self._last_coarse = Coarse.build(self._objective, theta, self._last_coarse)
        return self._last_coarse.solve

    def _arrow(self, shape: ArrowShape, shared: bool, theta: Floats) -> Solve:
        return Arrow.build(self._objective, theta, shape, shared).solve

    def _whole(self, theta: Floats) -> Solve:
        objective = self._objective
        factor = Explicit(objective, hessian(objective, theta)).factor(objective.free)
        return lambda vector, free: factor.solve(vector)
