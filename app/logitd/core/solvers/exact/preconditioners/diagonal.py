"""The diagonal preconditioner, which the others build on."""

from dataclasses import dataclass

import numpy as np

from logitd.core.arrays import Flags, Floats
from logitd.core.design.blocks import Block
from logitd.core.families.family import Family
from logitd.core.objective.objective import Objective

TINY = 1e-300


@dataclass(frozen=True)
class DiagonalPreconditioner:
    """The Hessian's diagonal, once each column is centred with the rows' curvature as weights.

    Centring takes out the one large eigenvalue that columns share through the intercept.
    """

    centre: Floats
    diagonal: Floats

    @staticmethod
    def at(objective: Objective, theta: Floats, shared: bool = False) -> "DiagonalPreconditioner":
        sums, squares = objective.blocks.sum(_curvature_moments, objective.family, theta, shared)
        return DiagonalPreconditioner.of(objective, sums, squares)

    @staticmethod
    def at_base_rates(objective: Objective) -> "DiagonalPreconditioner":
        """All rows of a class then have one curvature, so this takes no pass."""
        family, weights = objective.family, objective.stats.class_weights
        scores = family.intercepts(weights, True)[:, None].repeat(family.classes, axis=1)
        variances = family.variances(scores, np.arange(family.classes)) @ weights[:, None]
        variances = np.maximum(variances, 1e-12 * objective.weight)
        mean = np.append(1.0, objective.stats.mean)
        squares = np.append(1.0, objective.stats.mean_square)
        return DiagonalPreconditioner.of(objective, variances * mean, variances * squares)

    @staticmethod
    def of(objective: Objective, sums: Floats, squares: Floats) -> "DiagonalPreconditioner":
        centre = sums / np.maximum(sums[:, :1], TINY) * objective.fit_intercept
        centre[:, 0] = 0.0
        spread = np.maximum(squares - centre * sums, 1e-10 * squares)
        diagonal = spread / objective.weight + objective.penalty.diagonal
        return DiagonalPreconditioner(centre, np.maximum(diagonal, TINY))

    def solve(self, vector: Floats, free: Flags) -> Floats:
        centred = self.centre * -vector[:, :1]
        centred += vector
        centred *= free
        result = self._solve_centred(centred, free)
        result *= free
        result[:, 0] -= np.vecdot(self.centre, result)
        return result

    def _solve_centred(self, vector: Floats, free: Flags) -> Floats:
        return vector / self.diagonal


def row_variances(block: Block, family: Family, theta: Floats, shared: bool = False) -> Floats:
    """Weighted, [k, n]; or their mean, [1, n], if that is to be `shared` by all classes."""
    variances = block.weighted(family.variances(block.scores(theta), block.labels))
    return variances.mean(axis=0, keepdims=True) if shared else variances


def _curvature_moments(
    block: Block, family: Family, theta: Floats, shared: bool
) -> tuple[Floats, Floats]:
    return block.matrix.moments(row_variances(block, family, theta, shared))
