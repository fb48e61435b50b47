"""The Hessian of the objective as a matrix, for problems narrow enough to hold one.

Its rows and columns follow a flattened theta: class by class, each with its intercept first.
"""

from typing import Any

import numpy as np
from scipy.linalg import lapack

from logitd.core.arrays import Flags, Floats
from logitd.core.design.blocks import Block
from logitd.core.families.family import Family
from logitd.core.objective.bfgs import BfgsUpdates
from logitd.core.objective.objective import Objective

LARGEST_HESSIAN = 3000
LEAST_SINGLE = 1e-12
SINGLE_SIZE = 64
# As a share of the diagonal, single precision is wrong by about 1e-6.
SINGLE_MARGIN = 1e-3
# A step that meets a smaller share of the expected curvature shows only rounding.
LEAST_CURVATURE = 1e-8


class Hessians:
    """Takes a solver's Hessians of the mean loss, for every entry of theta, free or not.

    Single precision takes a fifth off a fit to many dense columns. It is used until its rounding
    could matter to a step.
    """

    def __init__(self) -> None:
        self._single = True
        self.kept: tuple[Floats, Floats] | None = None
        """A Hessian with its theta, for a later stage or fit to start from."""

    def at(self, objective: Objective, theta: Floats) -> Floats:
        stats, family = objective.stats, objective.family
        wide = stats.dense_width == len(stats.mean) and theta.size >= SINGLE_SIZE
        if wide and objective.penalized and self._single:
            matrix = objective.blocks.sum(block_hessian, family, theta, True)
            self._single = _outweighs_rounding(matrix, objective)
            if self._single:
                return matrix / objective.weight
        return objective.blocks.sum(block_hessian, family, theta) / objective.weight

    def keep(self, objective: Objective, theta: Floats) -> Floats:
        self.kept = self.at(objective, theta), theta
        return self.kept[0]


def _outweighs_rounding(matrix: Floats, objective: Objective) -> bool:
    """Whether every direction has far more curvature than single precision could add or remove."""
    free = objective.free.copy()
    if objective.family.shift_invariant:  # That shift has exactly none, in any precision.
        free[free.any(axis=1).argmax()] = False
    kept = np.flatnonzero(free)
    lowered = matrix.take(kept, axis=0).take(kept, axis=1)
    # A far-out row that the fit is sure of would gain curvature from LEAST_SINGLE alone.
    squares = objective.weight * np.append(1.0, objective.stats.mean_square)
    least = np.tile(1e6 * LEAST_SINGLE * squares + LEAST_SINGLE, len(free))[kept]
    if not (np.isfinite(matrix).all() and (lowered.diagonal() > least).all()):
        return False
    lowered.ravel()[:: len(kept) + 1] *= 1 - SINGLE_MARGIN
    return not lapack.dpotrf(lowered.T, lower=1, clean=0, overwrite_a=1)[1]


def block_hessian(block: Block, family: Family, theta: Floats, single: bool = False) -> Floats:
    """Of the summed loss."""
    curvature = family.curvature(block.scores(theta), block.labels)
    curvature = as_single(curvature) if single else curvature
    return family.hessian(block.matrix, curvature, block.weights)


def as_single(weights: Floats) -> Any:
    return np.maximum(weights, LEAST_SINGLE, dtype=np.float32)


class Cholesky:
    """A Cholesky factor of the free part of a matrix.

    Where rounding leaves the matrix short of positive definite, its diagonal is raised by the
    least share that mends it.
    """

    def __init__(self, matrix: Floats, free: Flags, damping: float = 0.0) -> None:
        self._kept = np.flatnonzero(free)
        if len(self._kept) < len(matrix):
            matrix = matrix.take(self._kept, axis=0).take(self._kept, axis=1)
        diagonal = np.maximum(matrix.diagonal(), 1e-300)
        while True:
            damped = matrix.copy()
            damped.ravel()[:: len(damped) + 1] = diagonal * (1 + damping)
            self._factor, failed = lapack.dpotrf(damped.T, lower=1, clean=0, overwrite_a=1)
            if not failed or damping > len(matrix):
                break
            damping = max(100 * damping, 1e-14)

    def solve(self, vector: Floats) -> Floats:
        """In the shape of theta, and 0 where that is not free."""
        return self.solve_each(vector.reshape(1, -1)).reshape(vector.shape)

    def solve_each(self, vectors: Floats) -> Floats:
        """The same for each row of an array."""
        result = np.zeros(vectors.shape)
        result[:, self._kept] = self.solve_free(vectors[:, self._kept].T).T
        return result

    def solve_free(self, columns: Floats) -> Floats:
        """For a vector, or each column of an array, that has the free entries alone."""
        return lapack.dpotrs(self._factor, columns, lower=1)[0] if len(columns) else columns


class DenseHessian:
    """The curvature of the objective, held as a matrix."""

    def __init__(self, objective: Objective, of_loss: Floats) -> None:
        free, width = objective.free, objective.free.shape[1]
        self.matrix = matrix = of_loss.copy()
        for start in range(0, free.size, width):
            objective.penalty.add_curvature(matrix[start : start + width, start : start + width])
        if objective.family.shift_invariant and objective.penalized and free[:, 0].any():
            # Raising every intercept alike changes nothing. Curvature there keeps steps out of it.
            intercepts = np.flatnonzero(free[:, 0]) * width
            matrix[np.ix_(intercepts, intercepts)] += matrix.diagonal()[intercepts].min()
        # With no kinks the free entries never change, so one factor serves through all updates.
        self._factor = Cholesky(matrix, free) if objective.penalty.is_smooth else None
        self._updates = BfgsUpdates()

    def times(self, vector: Floats) -> Floats:
        return (self.matrix @ vector.ravel()).reshape(vector.shape)

    def solve(self, vector: Floats) -> Floats:
        """Only where the penalty has no kink."""
        assert self._factor is not None
        return self._updates.solve(vector.copy(), self._factor.solve)

    def update(self, step: Floats, change: Floats) -> None:
        """The BFGS update, after which this step gives this change of the gradient."""
        expected = self.times(step)
        seen, assumed = np.vdot(step, change), np.vdot(step, expected)
        if not seen > LEAST_CURVATURE * assumed > 0:
            return
        if self._factor is None:
            both = np.stack([change.ravel() / seen**0.5, expected.ravel() / assumed**0.5])
            self.matrix += (both.T * [1, -1]) @ both
        else:
            self._updates.add(step, change)
