"""A preconditioner for softmax on many columns.

Most of the curvature lies along a few directions of the columns, and there it differs most from
one pair of classes to the next. Along those the Hessian is taken whole; elsewhere, its diagonal.
That takes a quarter off a fit to images of digits.
"""

from dataclasses import dataclass

import numpy as np

from logitd.core.arrays import Flags, Floats
from logitd.core.design.blocks import Block
from logitd.core.design.matrix import Matrix
from logitd.core.families.family import Family
from logitd.core.objective.hessian import Cholesky, as_single
from logitd.core.objective.objective import Objective
from logitd.core.solvers.exact.preconditioners.diagonal import DiagonalPreconditioner, row_variances

COARSE_SIZE = 420


def direction_count(objective: Objective) -> int:
    k, width = objective.free.shape
    return min(COARSE_SIZE // k - 1, width // 4, 48)


@dataclass(frozen=True)
class TwoLevelPreconditioner:
    plain: DiagonalPreconditioner
    """One row, which all classes share."""
    directions: Floats
    """[r, 1 + p], on centred columns and orthonormal under the diagonal; the intercept's first."""
    factor: Cholesky

    @staticmethod
    def build(
        objective: Objective, theta: Floats, earlier: "TwoLevelPreconditioner | None"
    ) -> "TwoLevelPreconditioner":
        """The directions improve from one build to the next, by a step of power iteration."""
        family, (k, width) = objective.family, theta.shape
        plain = DiagonalPreconditioner.at(objective, theta, shared=True)
        if earlier is None:
            noise = np.random.default_rng(0).standard_normal((direction_count(objective), width))
            directions = _orthonormal(objective, plain, noise)
        else:
            directions = earlier.directions
        for _ in range(1 if earlier else 2):
            products = objective.blocks.sum(
                _shared_product, family, theta, _uncentred(plain, directions[1:])
            )
            products -= plain.centre * products[:, :1]
            directions = _orthonormal(objective, plain, products / np.sqrt(plain.diagonal))

        uncentred = _uncentred(plain, directions)
        matrix = objective.blocks.sum(_hessian_along, family, theta, uncentred[1:])
        scale = np.tile(np.append(uncentred[0, 0], np.ones(len(directions) - 1)), k)
        matrix *= np.outer(scale, scale) / objective.weight
        matrix += np.kron(np.eye(k), objective.penalty.curvature_times(directions) @ directions.T)
        free = np.repeat(objective.free.any(axis=1, keepdims=True), len(directions), axis=1)
        free[:, 0] = objective.free[:, 0]
        return TwoLevelPreconditioner(plain, directions, Cholesky(matrix, free, 1e-8))

    def solve(self, vector: Floats, free: Flags) -> Floats:
        centred = (vector - self.plain.centre * vector[:, :1]) * free
        along = centred @ self.directions.T
        result = (self.factor.solve(along) - along) @ self.directions
        result += centred / self.plain.diagonal
        return _uncentred(self.plain, result * free)


def _orthonormal(objective: Objective, plain: DiagonalPreconditioner, scaled: Floats) -> Floats:
    used = np.flatnonzero(objective.free[:, 1:].any(axis=0)) + 1
    basis = np.linalg.qr(scaled[:, used].T)[0].T
    directions = np.zeros((1 + len(basis), scaled.shape[1]))
    directions[0, 0], directions[1:, used] = 1.0, basis
    directions /= np.sqrt(plain.diagonal)
    return directions


def _uncentred(plain: DiagonalPreconditioner, vectors: Floats) -> Floats:
    result = vectors.copy()
    result[:, 0] -= vectors @ plain.centre[0]
    return result


def _shared_product(block: Block, family: Family, theta: Floats, directions: Floats) -> Floats:
    moves = block.moves(directions)
    return block.matrix.transposed_times(moves * row_variances(block, family, theta, shared=True))


def _hessian_along(block: Block, family: Family, theta: Floats, directions: Floats) -> Floats:
    curvature = as_single(family.curvature(block.scores(theta), block.labels))
    return family.hessian(Matrix.of(block.moves(directions).T), curvature, block.weights)
