"""Tests that some entries of theta are zero, for many such sets at once.

Work is in the coordinates u of theta + root @ u, where the information at the optimum is the
identity. The squared length of the shortest u that zeroes a set is its Wald statistic, and that u
is close to the fit without the set. From there, a few passes of L-BFGS serve all the refits.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from logitd.core.arrays import Flags, Floats, Integers
from logitd.core.curve import Curve
from logitd.core.design.blocks import Block
from logitd.core.families.family import Family
from logitd.core.objective.objective import Objective
from logitd.core.problem import Controls
from logitd.core.solvers.exact.solver import exact
from logitd.core.threads import map_threads

MOST_PASSES = 25
# A refit ends when it expects to lower the deviance by this share of its statistic, or of 1.
TOLERANCE = 1e-7
# Below this share of its own, an estimate has no variance apart from the others in its set.
LEAST_PIVOT = 1e-7
THREAD_SCORES = 2**16


class NestedModels:
    """`sets` is [sets, k, 1 + p]. Each marks at least one entry, and only free ones."""

    def __init__(self, objective: Objective, theta: Floats, root: Floats, sets: Flags) -> None:
        self._objective, self._theta, self._root = objective, theta, root
        # An empty set comes last. Under separation, the whole model's loss can still fall a little.
        self._sets = np.concatenate([sets, np.zeros_like(sets[:1])])
        estimates = theta[objective.free]
        self._starts = np.zeros((len(self._sets), root.shape[1]))
        self._is_singular = np.zeros(len(sets), bool)
        bases = []
        for at, held in enumerate(sets[:, objective.free]):
            sizes = np.linalg.norm(root[held], axis=1).clip(min=1e-300)
            basis, pivots, turn = np.linalg.svd(root[held].T / sizes, full_matrices=False)
            self._is_singular[at] = pivots[-1] < LEAST_PIVOT
            self._starts[at] = -basis @ (turn @ (estimates[held] / sizes) / pivots.clip(1e-100))
            bases.append(basis)
        self._basis = np.hstack(bases)
        owners = np.repeat(np.arange(len(sets)), [basis.shape[1] for basis in bases])
        self._own = owners == np.arange(len(self._sets))[:, None]

    def wald(self) -> Floats:
        """NaN for a set whose covariance is singular, as with fewer clusters than estimates."""
        return np.where(self._is_singular, np.nan, np.square(self._starts[:-1]).sum(axis=1))

    def starts(self) -> Floats:
        """[sets, k, 1 + p]: a guess at each fit."""
        return self._thetas(self._starts, np.arange(len(self._sets)))[:-1]

    def likelihood_ratios(self, log_likelihood: float) -> Floats:
        """`root` must be that of the inverse information. NaN where a refit failed."""
        with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
            losses = self._refit(-log_likelihood)
            for at in np.flatnonzero(np.isnan(losses[:-1])):
                losses[at] = self._refit_alone(self._sets[at])
        return np.asarray(2 * (losses[:-1] - np.fmin(losses[-1], -log_likelihood)).clip(min=0))

    def _refit(self, least: float) -> Floats:
        """The summed losses; NaN for a fit that is too far from the optimum for this method."""
        results = np.full(len(self._sets), np.nan)
        active, points = np.arange(len(results)), self._starts
        losses, gradients = self._evaluate(points, active)
        history: list[list[Floats]] = []
        lengths = np.ones(len(active))
        for _ in range(MOST_PASSES):
            steps = -_inverse_hessian_times(gradients, history)
            gains = -np.vecdot(steps, gradients) / 2
            slack = np.maximum(gains, np.vecdot(gradients, gradients) / 2)
            done = slack < TOLERANCE * np.maximum(losses - least, 0.5)
            results[active[done]] = (losses - gains)[done]
            if not (kept := ~done & np.isfinite(losses)).any():
                break
            state = active, points, losses, gradients, lengths, steps
            active, points, losses, gradients, lengths, steps = (each[kept] for each in state)
            history = [[each[kept] for each in pair] for pair in history]

            steps *= lengths[:, None]
            new_losses, new_gradients = self._evaluate(points + steps, active)
            changes = np.nan_to_num(new_gradients - gradients)
            curvatures = np.vecdot(steps, changes)
            history.append([steps, changes, np.where(curvatures > 0, 1 / curvatures, 0.0)])
            better = new_losses < losses
            points = np.where(better[:, None], points + steps, points)
            gradients = np.where(better[:, None], new_gradients, gradients)
            losses, lengths = np.where(better, new_losses, losses), np.where(better, 1, lengths / 4)
        return results

    def _refit_alone(self, held: Flags) -> float:
        objective = replace(self._objective, free=self._objective.free & ~held)
        if not objective.free.any():
            return objective.evaluate(objective.zeros()).loss * objective.weight
        solution = exact(objective, Controls(), objective.zeros(), Curve())
        return -solution.log_likelihood if solution.converged or solution.separation else np.nan

    def _thetas(self, points: Floats, active: Integers) -> Floats:
        thetas = np.repeat(self._theta[None], len(points), axis=0)
        thetas[:, self._objective.free] += points @ self._root.T
        thetas[self._sets[active]] = 0.0
        return thetas

    def _evaluate(self, points: Floats, active: Integers) -> tuple[Floats, Floats]:
        """Summed losses, and their gradients along the directions that keep each set at zero."""
        objective, thetas = self._objective, self._thetas(points, active)
        losses, gradients = objective.blocks.sum(_of_all_thetas, objective.family, thetas)
        gradients = gradients[:, objective.free] @ self._root
        return losses, gradients - (gradients @ self._basis * self._own[active]) @ self._basis.T


def _inverse_hessian_times(gradients: Floats, history: list[list[Floats]]) -> Floats:
    """The two-loop recursion, for each row."""
    result, shares = gradients.copy(), []
    for steps, changes, inverses in reversed(history):
        shares.append(np.vecdot(steps, result) * inverses)
        result -= shares[-1][:, None] * changes
    for steps, changes, inverses in history:
        result += (shares.pop() - np.vecdot(changes, result) * inverses)[:, None] * steps
    return result


def _of_all_thetas(block: Block, family: Family, thetas: Floats) -> tuple[Floats, Floats]:
    """A table that is small enough for refits is one block, so threads share the thetas."""
    shares = np.array_split(thetas, min(len(thetas), 1 + block.rows * len(thetas) // THREAD_SCORES))
    losses, gradients = zip(
        *map_threads(partial(_losses_and_gradients, block, family), shares), strict=True
    )
    return np.concatenate(losses), np.concatenate(gradients)


def _losses_and_gradients(block: Block, family: Family, thetas: Floats) -> tuple[Floats, Floats]:
    count, k, size = thetas.shape
    scores = block.moves(thetas.swapaxes(0, 1).reshape(-1, size)).reshape(k, count, -1)
    if block.offset is not None:
        scores[0] += block.offset
    labels = np.tile(block.labels, count)
    losses, residuals = family.losses_and_residuals(scores.reshape(k, -1), labels)
    gradients = block.matrix.transposed_times(block.weighted(residuals.reshape(k * count, -1)))
    summed = block.weighted(losses.reshape(count, -1)).sum(axis=1)
    return summed, gradients.reshape(k, count, size).swapaxes(0, 1)
