"""Cheap stand-ins for the inverse Hessian, for solvers that only multiply by it."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from logitd.core.arrays import Flags, Floats
from logitd.core.blocks import Block
from logitd.core.losses import Loss
from logitd.core.matrix import Matrix
from logitd.core.objective import Objective


@dataclass(frozen=True)
class Diagonal:
    """The Hessian's diagonal, once each column is centred with the rows' curvature as weights.

    Centring takes out the one large eigenvalue that columns share through the intercept.
    """

    centre: Floats
    diagonal: Floats

    @staticmethod
    def of(objective: Objective, sums: Floats, squares: Floats) -> "Diagonal":
        """From `curvature_moments`."""
        centre = np.where(objective.free[:, :1], sums / np.maximum(sums[:, :1], 1e-300), 0.0)
        centre[:, 0] = 0.0
        spread = np.maximum(squares - centre * sums, 1e-10 * squares)
        return Diagonal(centre, np.maximum(spread / objective.weight + objective.l2, 1e-300))

    def solve(self, vector: Floats, free: Flags) -> Floats:
        result = self.scale(vector - self.centre * vector[:, :1], free)
        result[:, 0] -= np.einsum("kp,kp->k", self.centre, result)
        return result

    def scale(self, centred: Floats, free: Flags) -> Floats:
        centred /= self.diagonal
        centred *= free
        return centred


@dataclass(frozen=True)
class Head:
    """The correlations of the dense columns, which every class is taken to share."""

    vectors: Floats
    inverse_values: Floats
    """[k, d]: the classes differ in how much curvature they have beside the penalty."""

    @staticmethod
    def of(objective: Objective, theta: Floats) -> "Head":
        gram, class_totals = objective.blocks.sum(_dense_gram, objective.loss, theta)
        inner, l2 = gram[1:, 1:], objective.l2[1 : len(gram)]
        floor = 1e-12 * inner.diagonal() / objective.weight + 1e-300
        if objective.problem.fit_intercept:
            inner -= np.outer(gram[0, 1:], gram[0, 1:] / max(gram[0, 0], 1e-300))
        unit = 1 / np.sqrt(l2 + floor)
        values, vectors = eigh(inner / objective.weight * unit * unit[:, None], driver="evd")
        shares = class_totals / max(class_totals.sum(), 1e-300)
        return Head(vectors * unit[:, None], 1 / (np.outer(shares, values.clip(min=0)) + 1))


@dataclass(frozen=True)
class Whitened(Diagonal):
    """The diagonal, but with the dense columns decorrelated."""

    head: Head

    def scale(self, centred: Floats, free: Flags) -> Floats:
        dense = slice(1, 1 + len(self.head.vectors))
        rotated = (centred[:, dense] * free[:, dense]) @ self.head.vectors
        centred /= self.diagonal
        centred[:, dense] = (rotated * self.head.inverse_values) @ self.head.vectors.T
        centred *= free
        return centred


def curvature_moments(block: Block, loss: Loss, theta: Floats) -> tuple[Floats, Floats]:
    """[k, 1 + p] each: the sums of the columns and of their squares, weighted by curvature."""
    variances = block.weighted(loss.variances(block.scores(theta)))
    sums = block.matrix.transposed_times(variances)
    return sums, block.matrix.squares_times(variances, sums)


def _dense_gram(block: Block, loss: Loss, theta: Floats) -> tuple[Floats, Floats]:
    variances = block.weighted(loss.variances(block.scores(theta)))
    return Matrix.of(block.matrix.dense).gram(variances.sum(axis=0)), variances.sum(axis=1)
