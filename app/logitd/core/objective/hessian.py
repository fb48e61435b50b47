"""The Hessian of the objective as a matrix, for problems narrow enough to hold one.

Its rows and columns follow a flattened theta: class by class, each with its intercept first.
"""

from functools import reduce
from itertools import combinations
from operator import iadd
from typing import Any

import numpy as np
from scipy.linalg import lapack

from logitd.core.arrays import Flags, Floats
from logitd.core.design.blocks import Block
from logitd.core.design.matrix import Matrix
from logitd.core.objective.losses import Loss
from logitd.core.objective.objective import Objective

LARGEST_HESSIAN = 3000
STACKED_ENTRIES = 2**18
# Products of smaller probabilities are subnormal numbers, which are slow.
LEAST_PROBABILITY = 1e-100
LEAST_SINGLE = 1e-12
SINGLE_SIZE = 64
# As a share of the diagonal, single precision is wrong by about 1e-6.
SINGLE_MARGIN = 1e-3
# A step that meets a smaller share of the expected curvature shows only rounding.
LEAST_LEARNED = 1e-8


def hessian(objective: Objective, theta: Floats) -> Floats:
    """Of the mean loss, for every entry of theta, free or not.

    Single precision halves the work. It is kept only if its rounding cannot matter to a step.
    """
    found = objective.survey
    wide = found.dense_width == len(found.mean) and theta.size >= SINGLE_SIZE
    if wide and objective.penalized and "ill-conditioned" not in objective.lessons:
        with np.errstate(over="ignore", invalid="ignore"):
            matrix = objective.blocks.sum(block_hessian, objective.loss, theta, True)
        if _outweighs_rounding(matrix, objective):
            return matrix / objective.weight
        objective.lessons.add("ill-conditioned")
    matrix = objective.blocks.sum(block_hessian, objective.loss, theta)
    matrix /= objective.weight
    return matrix


def _outweighs_rounding(matrix: Floats, objective: Objective) -> bool:
    """Whether every direction has far more curvature than single precision could add or remove."""
    free = objective.free.copy()
    if len(free) > 1:  # A shift of all classes has exactly none, in any precision.
        free[free.any(axis=1).argmax()] = False
    kept = np.flatnonzero(free)
    lowered = matrix.take(kept, axis=0).take(kept, axis=1)
    # A far-out row that the fit is sure of would gain curvature from LEAST_SINGLE alone.
    squares = objective.weight * np.append(1.0, objective.survey.mean_square)
    least = np.tile(1e6 * LEAST_SINGLE * squares + LEAST_SINGLE, len(free))[kept]
    if not (np.isfinite(matrix).all() and (lowered.diagonal() > least).all()):
        return False
    lowered.ravel()[:: len(kept) + 1] *= 1 - SINGLE_MARGIN
    return not lapack.dpotrf(lowered.T, lower=1, clean=0, overwrite_a=1)[1]


def block_hessian(block: Block, loss: Loss, theta: Floats, single: bool = False) -> Floats:
    """Of the summed loss."""
    curvature = loss.curvature(block.scores(theta))
    if single:
        curvature = as_single(curvature)
    if len(theta) == 1:
        return block.matrix.gram(block.weighted(curvature[0]).astype(curvature.dtype, copy=False))
    return pair_gram(block, np.maximum(curvature, LEAST_PROBABILITY))


def as_single(weights: Floats) -> Any:
    return np.maximum(weights, LEAST_SINGLE, dtype=np.float32)


def pair_gram(block: Block, shares: Floats) -> Floats:
    """The sum over rows and pairs of classes of share_a share_b (e_a - e_b)(e_a - e_b)' ⊗ x x'.

    With probabilities as shares this is the softmax Hessian, in a form that never takes 1 - p.
    Products have the precision of the shares.
    """
    matrix, k, size = block.matrix, len(shares), 1 + block.matrix.width
    if block.weights is not None:
        shares = shares * np.sqrt(block.weights).astype(shares.dtype)
    if is_stackable(matrix.width, matrix.entries / block.rows):
        result = _stacked_gram(matrix, shares).reshape(k, size, k, size)
    else:
        result = np.empty((k, size, k, size))
        for a, b in combinations(range(k), 2):
            result[a, :, b] = result[b, :, a] = matrix.gram(shares[a] * shares[b])
    own = np.arange(k)
    result[own, :, own] = 0.0
    totals = result.sum(axis=2)
    np.negative(result, out=result)
    result[own, :, own] = totals
    return result.reshape(k * size, k * size)


def is_stackable(width: int, row_entries: float) -> bool:
    """Whether one product of written-out columns beats a product for each pair of classes."""
    return width <= max(64, 8 * row_entries)


def _stacked_gram(matrix: Matrix, shares: Floats) -> Floats:
    size = len(shares) * (1 + matrix.width)
    rows = max(STACKED_ENTRIES // size, 2 * size)

    def of_part(start: int) -> Floats:
        part = matrix.take(slice(start, start + rows))
        columns = np.ones((1 + part.width, part.rows), shares.dtype)
        columns[1:] = part.to_dense().T
        stacked = (shares[:, None, start : start + rows] * columns).reshape(size, -1)
        return np.asarray(stacked @ stacked.T, float)

    total: Floats = reduce(iadd, map(of_part, range(0, matrix.rows, rows)))
    return total


class Factor:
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
        if len(self._kept):
            solved = lapack.dpotrs(self._factor, vectors[:, self._kept].T, lower=1)[0]
            result[:, self._kept] = solved.T
        return result


class Explicit:
    """The curvature of the objective, held as a matrix."""

    def __init__(self, objective: Objective, of_loss: Floats) -> None:
        self._matrix = matrix = of_loss.copy()
        matrix.ravel()[:: len(matrix) + 1] += (objective.l2 * objective.free).ravel()
        if len(objective.free) > 1 and objective.penalized:
            # Raising every intercept alike changes nothing. Curvature there keeps steps out of it.
            intercepts = np.flatnonzero(objective.free[:, 0]) * objective.free.shape[1]
            if len(intercepts):
                matrix[np.ix_(intercepts, intercepts)] += matrix.diagonal()[intercepts].min()

    def times(self, vector: Floats) -> Floats:
        return (self._matrix @ vector.ravel()).reshape(vector.shape)

    def factor(self, free: Flags, damping: float = 0.0) -> Factor:
        return Factor(self._matrix, free, damping)

    def solve(self, vector: Floats, free: Flags, damping: float = 0.0) -> Floats:
        return self.factor(free, damping).solve(vector)

    def learn(self, step: Floats, change: Floats) -> None:
        """The BFGS update, after which this step gives this change of the gradient."""
        expected = self.times(step)
        seen, assumed = np.vdot(step, change), np.vdot(step, expected)
        if seen > LEAST_LEARNED * assumed > 0:
            both = np.stack([change.ravel() / seen**0.5, expected.ravel() / assumed**0.5])
            self._matrix += (both.T * [1, -1]) @ both
