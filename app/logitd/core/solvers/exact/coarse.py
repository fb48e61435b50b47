"""A preconditioner for softmax on many columns.

Most of the curvature lies along a few directions of the columns, and there it differs most from
one pair of classes to the next. Along those the Hessian is taken whole; elsewhere, its diagonal.
"""

from dataclasses import dataclass

import numpy as np

from logitd.core.arrays import Flags, Floats
from logitd.core.design.blocks import Block
from logitd.core.design.matrix import Matrix
from logitd.core.objective.hessian import Factor, as_single, pair_gram
from logitd.core.objective.losses import Loss
from logitd.core.objective.objective import Objective
from logitd.core.solvers.exact.preconditioners import Diagonal

COARSE_SIZE = 420


def direction_count(objective: Objective) -> int:
    k, width = objective.free.shape
    return min(COARSE_SIZE // k - 1, width // 4, 48)


@dataclass(frozen=True)
class Coarse:
    plain: Diagonal
    """One row, which all classes share."""
    directions: Floats
    """[r, 1 + p], on centred columns and orthonormal under the diagonal; the intercept's first."""
    factor: Factor

    @staticmethod
    def build(objective: Objective, theta: Floats, earlier: "Coarse | None") -> "Coarse":
        """The directions improve from one build to the next, by a step of power iteration."""
        loss, (k, width) = objective.loss, theta.shape
        plain = Diagonal.of(objective, *objective.blocks.sum(_shared_moments, loss, theta))
        if earlier is None:
            noise = np.random.default_rng(0).standard_normal((direction_count(objective), width))
            directions = _orthonormal(objective, plain, noise)
        else:
            directions = earlier.directions
        for _ in range(1 if earlier else 2):
            pulled = objective.blocks.sum(_pull, loss, theta, _uncentred(plain, directions[1:]))
            pulled -= plain.centre * pulled[:, :1]
            directions = _orthonormal(objective, plain, pulled / np.sqrt(plain.diagonal))

        uncentred = _uncentred(plain, directions)
        matrix = objective.blocks.sum(_hessian_along, loss, theta, uncentred[1:])
        scale = np.tile(np.append(uncentred[0, 0], np.ones(len(directions) - 1)), k)
        matrix *= np.outer(scale, scale) / objective.weight
        matrix += np.kron(np.eye(k), (directions * objective.l2) @ directions.T)
        free = np.repeat(objective.free.any(axis=1, keepdims=True), len(directions), axis=1)
        free[:, 0] = objective.free[:, 0]
        return Coarse(plain, directions, Factor(matrix, free, 1e-8))

    def solve(self, vector: Floats, free: Flags) -> Floats:
        centred = (vector - self.plain.centre * vector[:, :1]) * free
        along = centred @ self.directions.T
        result = (self.factor.solve(along) - along) @ self.directions
        result += centred / self.plain.diagonal
        return _uncentred(self.plain, result * free)


def _orthonormal(objective: Objective, plain: Diagonal, scaled: Floats) -> Floats:
    used = np.flatnonzero(objective.free[:, 1:].any(axis=0)) + 1
    basis = np.linalg.qr(scaled[:, used].T)[0].T
    directions = np.zeros((1 + len(basis), scaled.shape[1]))
    directions[0, 0], directions[1:, used] = 1.0, basis
    directions /= np.sqrt(plain.diagonal)
    return directions


def _uncentred(plain: Diagonal, vectors: Floats) -> Floats:
    result = vectors.copy()
    result[:, 0] -= vectors @ plain.centre[0]
    return result


def _shared_variance(block: Block, loss: Loss, theta: Floats) -> Floats:
    return block.weighted(loss.variances(block.scores(theta)).mean(axis=0, keepdims=True))


def _shared_moments(block: Block, loss: Loss, theta: Floats) -> tuple[Floats, Floats]:
    return block.matrix.moments(_shared_variance(block, loss, theta))


def _pull(block: Block, loss: Loss, theta: Floats, directions: Floats) -> Floats:
    moves = block.moves(directions)
    return block.matrix.transposed_times(moves * _shared_variance(block, loss, theta))


def _hessian_along(block: Block, loss: Loss, theta: Floats, directions: Floats) -> Floats:
    reduced = Block(Matrix.of(block.moves(directions).T), block.labels, block.weights)
    return pair_gram(reduced, as_single(loss.probabilities(block.scores(theta))))
