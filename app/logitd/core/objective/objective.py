"""The one objective that every solver minimizes: the weighted mean log loss, plus the penalty.

Its theta multiplies the columns of `blocks`, which are the user's in a safe basis.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from logitd.core.arrays import Flags, Floats, Integers, read_only
from logitd.core.design.blocks import Block, Blocks, LocalBlocks
from logitd.core.design.column_stats import Basis, ColumnStats, column_stats
from logitd.core.design.views import Transformed, select_columns
from logitd.core.families.family import Family
from logitd.core.penalties.penalty import Penalty
from logitd.core.problem import FitProblem, Point, Solution

CHUNK_SCORES = 2**18
MANY_CLASSES = 16
# Beyond this margin a probability is 0 or 1, and only a relative change of the margin matters.
SATURATED_MARGIN = 50.0
GATHERED_ENTRIES = 2**24
GATHERED_SHARE = 0.42


@dataclass(frozen=True)
class Objective:
    blocks: Blocks
    family: Family
    penalty: Penalty
    fit_intercept: bool
    stats: ColumnStats
    standardized: Flags
    """[p]: the columns that the penalty sees divided by their deviation."""
    free: Flags
    """[k, 1 + p]: the entries of theta that a solver may change."""

    def __post_init__(self) -> None:
        read_only(self.standardized)
        read_only(self.free)

    @staticmethod
    def of(problem: FitProblem) -> "Objective":
        stats, family, fit_intercept = column_stats(problem), problem.family, problem.fit_intercept
        blocks, width = stats.basis.apply(problem.blocks), len(stats.mean)
        if family.classes > MANY_CLASSES:
            blocks = Transformed(blocks, most_rows=max(CHUNK_SCORES // family.classes, width // 4))
        standardized = np.zeros(width, bool)
        standardized[:] = problem.standardized
        varies = stats.variance > 0
        unit = np.where(standardized & varies, stats.deviation, 1 / stats.basis.scale.clip(1e-100))
        penalty = replace(problem.penalty, unit=np.append(0.0, unit))
        # Beside an intercept a constant column adds nothing, and its best coefficient is zero.
        usable = np.append(fit_intercept, varies | ((stats.mean != 0) & (not fit_intercept)))
        for span, _ in penalty.blocks:  # Unless the penalty ties it to others.
            usable[span] = True
        free = family.free(usable, stats.class_weights > 0, penalty.alpha > 0)
        return Objective(blocks, family, penalty, fit_intercept, stats, standardized, free)

    @cached_property
    def weight(self) -> float:
        return float(self.stats.class_weights.sum())

    @property
    def basis(self) -> Basis:
        return self.stats.basis

    @property
    def penalized(self) -> bool:
        return self.penalty.alpha > 0

    def zeros(self) -> Floats:
        """The default start: no coefficients, and equal shares for the classes that have rows."""
        return self._intercepts_only(np.sign(self.stats.class_weights))

    def base_rates(self) -> Floats:
        """No coefficients, and the intercepts that give each class its share."""
        return self._intercepts_only(self.stats.class_weights)

    def _intercepts_only(self, class_weights: Floats) -> Floats:
        theta = np.zeros(self.free.shape)
        if self.fit_intercept:
            theta[:, 0] = self.family.intercepts(class_weights, self.penalized)
        return theta

    def centre(self, vector: Floats) -> Floats:
        """Where only a smooth penalty sees a shift of all scores, the best theta sums to zero over
        its rows. Staying in that plane keeps a solver out of directions that are all but flat."""
        if not (self.family.shift_invariant and self.penalized and self.penalty.is_smooth):
            return vector
        mean = (vector * self.free).sum(axis=0) / np.maximum(self.free.sum(axis=0), 1)
        return np.asarray(vector - mean * self.free)

    def evaluate(self, theta: Floats) -> Point:
        """One pass."""
        total, gradient = self.blocks.sum(_loss_and_gradient, self.family, theta)
        return self.point(theta, float(total) / self.weight, gradient / self.weight)

    def point(self, theta: Floats, loss: float, loss_gradient: Floats) -> Point:
        """The point at which the mean loss and its gradient are these."""
        gradient = (loss_gradient + self.penalty.curvature_times(theta)) * self.free
        centre, scale = self._standardizing
        smallest = self.penalty.smallest_subgradient(theta, gradient - gradient[:, :1] * centre)
        norm = float(np.abs(smallest * scale).max())
        return Point(theta, loss + self.penalty.value(theta), gradient, norm, loss, loss_gradient)

    @cached_property
    def _standardizing(self) -> tuple[Floats, Floats]:
        scale = self.free / np.append(1.0, self.stats.deviation)
        return read_only(np.append(0.0, self.stats.mean)), read_only(scale)

    def solution(
        self, point: Point, solver: str, reason: str, iterations: int, max_iter: int, tol: float
    ) -> Solution:
        theta = self.family.identify(self.basis.to_user(point.theta), self.free, self.penalized)
        converged, log_likelihood = reason == "converged", -point.loss * self.weight
        return Solution(
            theta, point, solver, converged, reason, iterations, log_likelihood, max_iter, tol
        )

    def moves_a_row(self, theta: Floats, step: Floats, limit: float) -> bool:
        """Whether a step from theta changes any row's log-odds by more than the limit."""
        return bool(self.blocks.sum(_moves_a_row, self.family, theta, step, limit))

    def without(self, columns: Integers) -> "Objective":
        """With these columns' coefficients held."""
        free = self.free.copy()
        free[:, 1 + columns] = False
        return replace(self, free=free)

    def restricted(self, columns: Integers) -> "Objective":
        """On these columns alone, which are copied into memory if they are small."""
        change = partial(select_columns, columns=columns)
        dense = int((columns < self.stats.dense_width).sum())
        entries = dense + self.stats.row_entries - self.stats.dense_width
        blocks: Blocks = Transformed(self.blocks, change)
        small = entries * self.blocks.rows <= GATHERED_ENTRIES
        if small and dense <= GATHERED_SHARE * self.stats.row_entries:
            narrow = self.blocks.map(change)
            entries = sum(block.matrix.entries for block in narrow) / self.blocks.rows
            blocks = LocalBlocks(narrow)
        kept = np.append(0, 1 + columns)
        return replace(
            self,
            blocks=blocks,
            penalty=self.penalty.select(kept),
            stats=self.stats.select(columns, entries),
            standardized=self.standardized[columns],
            free=self.free[:, kept],
        )


def held_out_loss(blocks: Blocks, family: Family, theta: Floats) -> tuple[float, float]:
    """The weighted mean log loss on any rows, and their total weight."""
    total, weight = blocks.sum(_loss_and_weight, family, theta)
    return float(total / weight), float(weight)


def margin_moves(block: Block, family: Family, step: Floats) -> Floats:
    """How a step changes each margin; 0 in a row that has no weight."""
    moves = family.margins(block.moves(step), block.labels)
    return moves if block.weights is None else moves * (block.weights > 0)


def _loss_and_weight(block: Block, family: Family, theta: Floats) -> tuple[float, float]:
    losses, _ = family.losses_and_residuals(block.scores(theta), block.labels)
    weight = block.rows if block.weights is None else block.weights.sum()
    return block.weighted(losses).sum(), weight


def _loss_and_gradient(block: Block, family: Family, theta: Floats) -> tuple[float, Floats]:
    losses, residuals = family.losses_and_residuals(block.scores(theta), block.labels)
    return block.weighted(losses).sum(), block.matrix.transposed_times(block.weighted(residuals))


def _moves_a_row(block: Block, family: Family, theta: Floats, step: Floats, limit: float) -> bool:
    changes = np.abs(margin_moves(block, family, step))
    if changes.max() <= limit:
        return False
    margins = np.abs(family.margins(block.scores(theta), block.labels))
    return bool((changes > limit * np.maximum(margins / SATURATED_MARGIN, 1)).any())
