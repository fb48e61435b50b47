"""The one objective that every solver minimizes.

    value(theta) = weighted mean log loss + sum(l1 * |theta|) + sum(l2 * theta^2) / 2

theta is [k, 1 + p], intercept first, with k = 1 for two classes and the number of classes
otherwise. It multiplies the columns of `blocks`, which are the user's in a safe basis.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from logitd.core.arrays import Flags, Floats, Integers
from logitd.core.design.blocks import Block, Blocks, LocalBlocks
from logitd.core.design.column_stats import Basis, Survey, survey
from logitd.core.design.views import Changed, Chunked, select_columns
from logitd.core.objective.losses import Loss, loss_for
from logitd.core.problem import Problem

CHUNK_SCORES = 2**18
MANY_CLASSES = 16
# The intercept of a class with no rows. Its true optimum is minus infinity.
ABSENT_SCORE = -50.0
# Beyond this margin a probability is 0 or 1, and only a relative change of the margin matters.
SATURATED_MARGIN = 50.0
GATHERED_ENTRIES = 2**24
GATHERED_SHARE = 0.42


@dataclass(frozen=True)
class Point:
    theta: Floats
    value: float
    loss: float
    """The weighted mean log loss alone."""
    gradient: Floats
    """Of the loss and the L2 penalty; 0 where theta is not free."""
    gradient_norm: float
    """The largest entry of the smallest subgradient, on standardized columns."""


@dataclass(frozen=True)
class Objective:
    problem: Problem
    blocks: Blocks
    survey: Survey
    free: Flags
    """[k, 1 + p]: the entries that a solver may change."""
    unit: Floats
    """[1 + p]: what the penalty multiplies each entry by; 0 for the intercept."""
    lessons: set[str] = field(default_factory=set, repr=False)
    """Shortcuts that have failed on these columns, and need not be tried again."""
    curvature: list[tuple[Floats, Floats]] = field(default_factory=list, init=False, repr=False)
    """The last Hessian of the mean loss that a solver took, with its theta, if there is one."""
    _latest: list[Point] = field(default_factory=list, init=False, repr=False)

    @staticmethod
    def of(problem: Problem) -> "Objective":
        found = survey(problem)
        blocks = found.basis.apply(problem.blocks)
        if problem.classes > MANY_CLASSES:
            blocks = Chunked(blocks, max(CHUNK_SCORES // problem.classes, len(found.mean) // 4))
        unit = 1 / found.basis.scale.clip(min=1e-100)
        if problem.standardized is not None:
            unit = np.where(problem.standardized & (found.variance > 0), found.variance**0.5, unit)
        return Objective(problem, blocks, found, _free(problem, found), np.append(0.0, unit))

    @cached_property
    def loss(self) -> Loss:
        return loss_for(self.problem.classes)

    @cached_property
    def l1(self) -> Floats:
        return self.problem.alpha * self.problem.l1_ratio * self.unit

    @cached_property
    def l2(self) -> Floats:
        return self.problem.alpha * (1 - self.problem.l1_ratio) * np.square(self.unit)

    @cached_property
    def weight(self) -> float:
        return float(self.survey.class_weights.sum())

    @property
    def basis(self) -> Basis:
        return self.survey.basis

    @property
    def mean(self) -> Floats:
        """[p]."""
        return self.survey.mean

    @cached_property
    def deviation(self) -> Floats:
        """[p]; 1 for a constant column."""
        return np.where(self.survey.variance > 0, np.sqrt(self.survey.variance), 1.0)

    @property
    def penalized(self) -> bool:
        return self.problem.alpha > 0

    @property
    def has_l1(self) -> bool:
        return self.problem.alpha * self.problem.l1_ratio > 0

    def zeros(self) -> Floats:
        """The default start. Only a class with no rows has an entry other than zero."""
        theta = np.zeros(self.free.shape)
        if self.problem.fit_intercept:
            scores = np.where(self.survey.class_weights > 0, 0.0, ABSENT_SCORE)
            theta[:, 0] = scores if len(theta) > 1 else scores[1] - scores[0]
        return theta

    def base_rates(self) -> Floats:
        """No coefficients, and the intercepts that give each class its share."""
        theta, weights = self.zeros(), self.survey.class_weights
        fitted = self.free[:, 0]
        if fitted.any():
            logs = np.log(weights, out=np.zeros(len(weights)), where=weights > 0)
            held = logs[~fitted & (weights > 0)] if len(theta) > 1 else logs[:1]
            theta[fitted, 0] = (logs[-len(theta) :] - (held if len(held) else logs).mean())[fitted]
        return theta

    def level(self, vector: Floats) -> Floats:
        """Under L2 the best coefficients sum to zero over the classes. Staying in that plane keeps
        a solver out of directions that only the penalty curves."""
        if len(vector) == 1 or self.has_l1 or not self.penalized:
            return vector
        mean = (vector * self.free).sum(axis=0) / np.maximum(self.free.sum(axis=0), 1)
        levelled: Floats = vector - mean * self.free
        return levelled

    def penalty(self, theta: Floats) -> float:
        value = np.vdot(theta, theta * self.l2) / 2
        return float(value + (np.abs(theta) @ self.l1).sum() if self.has_l1 else value)

    def evaluate(self, theta: Floats) -> Point:
        """One pass, or none if this is the point that was evaluated last."""
        if self._latest and np.array_equal(self._latest[0].theta, theta):
            return self._latest[0]
        total, gradient = self.blocks.sum(_loss_and_gradient, self.loss, theta)
        return self.point(theta.copy(), float(total) / self.weight, gradient / self.weight)

    def point(self, theta: Floats, loss: float, gradient: Floats) -> Point:
        """The point at which the mean loss and its gradient are these."""
        gradient = gradient + self.l2 * theta
        gradient *= self.free
        value, norm = loss + self.penalty(theta), self._gradient_norm(theta, gradient)
        self._latest[:] = [Point(theta, value, loss, gradient, norm)]
        return self._latest[0]

    def _gradient_norm(self, theta: Floats, gradient: Floats) -> float:
        centre, scale = self._standardizing
        gradient = gradient - gradient[:, :1] * centre
        if self.has_l1:
            gradient = smallest_subgradient(gradient, theta, self.l1)
        gradient *= scale
        return float(np.abs(gradient, out=gradient).max())

    @cached_property
    def _standardizing(self) -> tuple[Floats, Floats]:
        return np.append(0.0, self.mean), self.free / np.append(1.0, self.deviation)

    def moves_a_row(self, theta: Floats, step: Floats, limit: float) -> bool:
        """Whether a step from theta changes any row's log-odds by more than the limit."""
        return bool(self.blocks.sum(_moves_a_row, self.loss, theta, step, limit))

    def with_alpha(self, alpha: float) -> "Objective":
        """Another strength of a penalized objective, at no pass over the data."""
        other = replace(self, problem=replace(self.problem, alpha=alpha))
        other.curvature.extend(self.curvature)
        for point in self._latest:
            other.point(point.theta, point.loss, point.gradient - self.l2 * point.theta)
        return other

    def without(self, columns: Integers) -> "Objective":
        """With these columns' coefficients held."""
        free = self.free.copy()
        free[:, 1 + columns] = False
        return replace(self, free=free)

    def restricted(self, columns: Integers) -> "Objective":
        """On these columns alone, which are copied into memory if they are small."""
        change = partial(select_columns, columns=columns)
        dense = int((columns < self.survey.dense_width).sum())
        entries = dense + self.survey.row_entries - self.survey.dense_width
        blocks: Blocks = Changed(self.blocks, change)
        small = entries * self.blocks.rows <= GATHERED_ENTRIES
        if small and dense <= GATHERED_SHARE * self.survey.row_entries:
            pieces = self.blocks.map(change)
            entries = sum(piece.matrix.entries for piece in pieces) / self.blocks.rows
            blocks = LocalBlocks(pieces)
        kept = np.append(0, 1 + columns)
        found = self.survey.select(columns, entries)
        return Objective(self.problem, blocks, found, self.free[:, kept], self.unit[kept])


def smallest_subgradient(gradient: Floats, theta: Floats, l1: Floats) -> Floats:
    """Given the gradient of the smooth part. It is zero exactly at the optimum."""
    return gradient + np.where(theta == 0, -gradient.clip(-l1, l1), l1 * np.sign(theta))


def _free(problem: Problem, found: Survey) -> Flags:
    classes, present = problem.classes, found.class_weights > 0
    free = np.ones((1 if classes == 2 else classes, 1 + len(found.mean)), bool)
    free[:, 0] = problem.fit_intercept
    # Beside an intercept a constant column adds nothing, and its best coefficient is zero.
    free[:, 1:] = (found.variance > 0) | ((found.mean != 0) & (not problem.fit_intercept))
    if problem.fit_intercept:
        free[~present if classes > 2 else ~present.all()] = False
    if classes > 2 and problem.alpha == 0:
        reference = problem.reference_class
        free[reference if present[reference] else present.argmax()] = False
    return free


def _loss_and_gradient(block: Block, loss: Loss, theta: Floats) -> tuple[float, Floats]:
    losses, residuals = loss.losses_and_residuals(block.scores(theta), block.labels)
    return block.weighted(losses).sum(), block.matrix.transposed_times(block.weighted(residuals))


def _moves_a_row(block: Block, loss: Loss, theta: Floats, step: Floats, limit: float) -> bool:
    moves = block.moves(step)
    moves = np.abs(moves[0]) if len(moves) == 1 else np.ptp(moves, axis=0)
    if block.weights is not None:
        moves *= block.weights > 0
    far = np.flatnonzero(moves > limit)
    if not len(far):
        return False
    rows = block.take(far)
    margins = np.abs(loss.margins(rows.scores(theta), rows.labels))
    changes = np.abs(loss.margins(rows.moves(step), rows.labels))
    return bool((changes > limit * np.maximum(margins / SATURATED_MARGIN, 1)).any())
