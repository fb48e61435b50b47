"""Which preconditioner to hold, and when a new or a better one is worth its passes."""

import math
from collections.abc import Callable
from enum import IntEnum

from logitd.core.arrays import Flags, Floats
from logitd.core.objective.hessian import DenseHessian, Hessians
from logitd.core.objective.objective import Objective
from logitd.core.solvers.exact.costs import hessian_cost, schur_cost, two_level_cost
from logitd.core.solvers.exact.preconditioners.block_jacobi import BlockJacobi, loss_blocks
from logitd.core.solvers.exact.preconditioners.diagonal import DiagonalPreconditioner
from logitd.core.solvers.exact.preconditioners.schur import SchurPartition, SchurPreconditioner
from logitd.core.solvers.exact.preconditioners.two_level import (
    TwoLevelPreconditioner,
    direction_count,
)

Solve = Callable[[Floats, Flags], Floats]

DIAGONAL_COST = 2.5  # In passes.
BLOCKS_COST = 15.0
LEAST_DIRECTIONS = 16


class _Kind(IntEnum):
    """From the roughest to the best."""

    DIAGONAL, TWO_LEVEL, SHARED_SCHUR, SCHUR, BLOCKS, HESSIAN = range(6)


class AdaptivePreconditioner:
    """Starts with a diagonal that costs nothing, so an easy problem never pays for more."""

    def __init__(self, objective: Objective, hessians: Hessians) -> None:
        self._objective, self._hessians = objective, hessians
        self.diagonal = DiagonalPreconditioner.at_base_rates(objective)
        self._solve: Solve = self.diagonal.solve
        self._costs = _costs(objective)
        self._two_level: TwoLevelPreconditioner | None = None
        self._held = _Kind.DIAGONAL
        self._passes = self._built_at = 0
        self._history: list[tuple[int, float]] = []

    def prepare(self, theta: Floats) -> None:
        """Before a step. Beside a penalty with blocks, a diagonal is never good enough."""
        if self._objective.penalty.blocks and self._held < _Kind.BLOCKS:
            self._held, self._solve = _Kind.BLOCKS, self._build(_Kind.BLOCKS, theta)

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
        worth = [kind for kind, cost in self._costs.items() if 2 * cost + 4 < ahead]
        if not worth or (best := max(worth)) < self._held:
            return False
        # The same kind again is built at doubling intervals, as the rows' curvature settles.
        wait = max(self._costs[best], self._built_at) if best == self._held else 2
        if self._passes - self._built_at < wait:
            return False
        self._held, self._built_at, self._history = best, self._passes, []
        self._solve = self._build(best, theta)
        return True

    def _build(self, kind: _Kind, theta: Floats) -> Solve:
        objective = self._objective
        if kind == _Kind.DIAGONAL:
            self.diagonal = DiagonalPreconditioner.at(objective, theta)
            return self.diagonal.solve
        if kind == _Kind.BLOCKS:
            self.diagonal = DiagonalPreconditioner.at(objective, theta)
            return BlockJacobi.build(objective, self.diagonal, loss_blocks(objective, theta)).solve
        if kind == _Kind.TWO_LEVEL:
            self._two_level = TwoLevelPreconditioner.build(objective, theta, self._two_level)
            return self._two_level.solve
        if kind == _Kind.HESSIAN:
            hessian = DenseHessian(objective, self._hessians.at(objective, theta))
            return lambda vector, free: hessian.solve(vector)
        partition, shared = SchurPartition.of(objective.stats), kind == _Kind.SHARED_SCHUR
        return SchurPreconditioner.build(objective, theta, partition, shared).solve


def _costs(objective: Objective) -> dict[_Kind, float]:
    penalty = objective.penalty
    costs = {_Kind.BLOCKS: BLOCKS_COST} if penalty.blocks else {_Kind.DIAGONAL: DIAGONAL_COST}
    if not penalty.is_smooth:  # The others cannot follow an active set as it changes.
        return costs
    if penalty.blocks:
        return costs | {_Kind.HESSIAN: hessian_cost(objective)}
    k, directions = len(objective.free), direction_count(objective)
    schur = schur_cost(objective, SchurPartition.of(objective.stats))
    two_level = two_level_cost(objective, directions)
    if k > 1 and directions >= LEAST_DIRECTIONS and two_level < 2 * schur:
        costs[_Kind.TWO_LEVEL] = two_level
    elif k > 1:
        costs[_Kind.SHARED_SCHUR] = DIAGONAL_COST + schur
    return costs | {_Kind.SCHUR: DIAGONAL_COST + k * schur, _Kind.HESSIAN: hessian_cost(objective)}
