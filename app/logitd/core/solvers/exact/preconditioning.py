"""Which preconditioner to hold, and when a new or a better one is worth its passes."""

import math
from collections.abc import Callable
from functools import partial

from logitd.core.arrays import Flags, Floats
from logitd.core.objective.hessian import DenseHessian, Hessians
from logitd.core.objective.objective import Objective
from logitd.core.solvers.exact.costs import hessian_cost, schur_cost, two_level_cost
from logitd.core.solvers.exact.preconditioners import (
    DiagonalPreconditioner,
    SchurPartition,
    SchurPreconditioner,
)
from logitd.core.solvers.exact.two_level import TwoLevelPreconditioner, direction_count

Solve = Callable[[Floats, Flags], Floats]

DIAGONAL_COST = 2.5  # In passes.
LEAST_DIRECTIONS = 16


class AdaptivePreconditioner:
    """Starts with a diagonal that costs nothing, so an easy problem never pays for more."""

    def __init__(self, objective: Objective, hessians: Hessians) -> None:
        self._objective, self._hessians = objective, hessians
        self.diagonal = DiagonalPreconditioner.at_base_rates(objective)
        self._solve: Solve = self.diagonal.solve
        self._options: list[tuple[float, Callable[[Floats], Solve]]] = [
            (DIAGONAL_COST, self._diagonal)
        ]
        if objective.penalty.is_smooth:  # The others cannot follow an active set as it changes.
            self._add_options(objective)
        self._previous: TwoLevelPreconditioner | None = None
        self._held = 0
        self._passes = self._built_at = 0
        self._history: list[tuple[int, float]] = []

    def _add_options(self, objective: Objective) -> None:
        """From the cheapest to the best."""
        partition, directions = SchurPartition.of(objective.stats), direction_count(objective)
        schur, two_level = schur_cost(objective, partition), two_level_cost(objective, directions)
        k, options = len(objective.free), self._options
        if k > 1 and directions >= LEAST_DIRECTIONS and two_level < 2 * schur:
            options.append((two_level, self._two_level))
        elif k > 1:
            options.append((DIAGONAL_COST + schur, partial(self._schur, partition, True)))
        options.append((DIAGONAL_COST + k * schur, partial(self._schur, partition, False)))
        options.append((hessian_cost(objective), self._whole))

    def solve(self, vector: Floats, free: Flags) -> Floats:
        centre = self._objective.centre
        return centre(self._solve(centre(vector), free))

    def review(self, theta: Floats, passes: int, gap: float, goal: float) -> bool:
        """After more passes, with the objective now `gap` above its optimum. True if it changed."""
        self._passes += passes
        self._history.append((self._passes, gap))
        if len(self._history) < 2 or not gap > goal > 0:
            return False
        then, earlier_gap = self._history[max(len(self._history) - 4, 0)]
        speed = math.log(max(earlier_gap / gap, 1.001)) / (self._passes - then)
        ahead = min(math.log(gap / goal) / speed, 8 + 2.5 * self._passes)
        worth = [i for i, (cost, _) in enumerate(self._options) if 2 * cost + 4 < ahead]
        if not worth or worth[-1] < self._held:
            return False
        # The same kind again is built at doubling intervals, as the rows' curvature settles.
        wait = max(self._options[self._held][0], self._built_at) if worth[-1] == self._held else 2
        if self._passes - self._built_at < wait:
            return False
        self._held, self._built_at, self._history = worth[-1], self._passes, []
        self._solve = self._options[self._held][1](theta)
        return True

    def _diagonal(self, theta: Floats) -> Solve:
        self.diagonal = DiagonalPreconditioner.at(self._objective, theta)
        return self.diagonal.solve

    def _two_level(self, theta: Floats) -> Solve:
        self._previous = TwoLevelPreconditioner.build(self._objective, theta, self._previous)
        return self._previous.solve

    def _schur(self, partition: SchurPartition, shared: bool, theta: Floats) -> Solve:
        return SchurPreconditioner.build(self._objective, theta, partition, shared).solve

    def _whole(self, theta: Floats) -> Solve:
        return DenseHessian(self._objective, self._hessians.at(self._objective, theta)).solve
