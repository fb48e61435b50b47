"""A preconditioner for categories of many levels, by the Schur complement of the largest."""

from dataclasses import dataclass

import numpy as np

from logitd.core.arrays import Flags, Floats, Integers
from logitd.core.design.blocks import Block
from logitd.core.design.column_stats import ColumnStats
from logitd.core.design.columns import spans
from logitd.core.families.family import Family
from logitd.core.objective.hessian import Cholesky
from logitd.core.objective.objective import Objective
from logitd.core.solvers.exact.preconditioners.diagonal import (
    TINY,
    DiagonalPreconditioner,
    row_variances,
)

MOST_KEPT_DENSE = 2048
MOST_KEPT = 400
CROSS_ENTRIES = 2**21


@dataclass(frozen=True)
class SchurPartition:
    """Which columns a `SchurPreconditioner` treats exactly."""

    kept: Integers
    """The dense columns and the smaller coded features."""
    eliminated: Integers
    """The levels of the largest coded feature, no two of which share a row."""

    @staticmethod
    def of(stats: ColumnStats) -> "SchurPartition":
        features = sorted(
            (np.arange(s.start, s.stop) for s in spans(stats.layout.levels, stats.dense_width)),
            key=len,
        )
        eliminated = features.pop() if features else np.arange(0)
        kept = np.arange(stats.dense_width if stats.dense_width <= MOST_KEPT_DENSE else 0)
        room = CROSS_ENTRIES // max(len(eliminated), 1)
        for feature in features:
            if len(kept) + len(feature) <= min(MOST_KEPT, room):
                kept = np.append(kept, feature)
        return SchurPartition(np.sort(kept), eliminated if len(kept) <= room else np.arange(0))


@dataclass(frozen=True)
class _Elimination:
    """Solves [A B; B' D] with D diagonal, by factoring the Schur complement A - B D^-1 B'."""

    factor: Cholesky
    cross: Floats
    inverse: Floats

    def solve(self, vectors: Floats) -> Floats:
        kept, eliminated = np.split(vectors, [len(self.cross)], axis=1)
        eliminated = eliminated * self.inverse
        kept = self.factor.solve_each(kept - eliminated @ self.cross.T)
        return np.concatenate([kept, eliminated - kept @ self.cross * self.inverse], axis=1)


@dataclass(frozen=True)
class SchurPreconditioner(DiagonalPreconditioner):
    """Each class's own block of the Hessian for the columns of a partition; else the diagonal.

    It makes a fit to a category with thousands of levels about four times as fast. Shared, it
    holds one block for all classes, scaled to fit the diagonal of each. That is cheap enough to be
    built early, and so shows the gain between nearly equal columns, which a diagonal hides.
    """

    entries: Integers
    blocks: list[_Elimination]
    scale: Floats

    @staticmethod
    def build(
        objective: Objective, theta: Floats, partition: SchurPartition, shared: bool
    ) -> "SchurPreconditioner":
        plain = DiagonalPreconditioner.at(objective, theta)
        entries = np.concatenate([[0], 1 + partition.kept, 1 + partition.eliminated])
        kept, eliminated = np.split(entries, [1 + len(partition.kept)])
        blocks = []
        parts = objective.blocks.sum(_grams, objective.family, theta, partition, shared)
        free, l2 = np.logical_or.reduce(objective.free), objective.penalty.diagonal
        penalty = objective.penalty.select(kept)
        for gram, cross in parts:
            gram, cross = gram / objective.weight, cross / objective.weight
            inverse = free[eliminated] / np.maximum(cross[0] + l2[eliminated], TINY)
            gram -= (cross * inverse) @ cross.T
            penalty.add_curvature(gram)
            np.einsum("ii->i", gram)[:] += 1e-10 * plain.diagonal[0, kept] / objective.weight
            blocks.append(_Elimination(Cholesky(gram, free[kept], 1e-10), cross, inverse))
        own = plain.diagonal[:, entries]
        scale = np.sqrt(own.mean(axis=0) / own) if shared else np.ones(1)
        plain.centre[:, entries] = 0.0
        return SchurPreconditioner(plain.centre, plain.diagonal, entries, blocks, scale)

    def _solve_centred(self, vector: Floats, free: Flags) -> Floats:
        result = vector / self.diagonal
        parts = np.split(vector[:, self.entries] * self.scale, len(self.blocks))
        solved = [block.solve(part) for block, part in zip(self.blocks, parts, strict=True)]
        result[:, self.entries] = np.concatenate(solved) * self.scale
        return result


def _grams(
    block: Block, family: Family, theta: Floats, partition: SchurPartition, shared: bool
) -> tuple[tuple[Floats, Floats], ...]:
    kept, eliminated = map(block.matrix.select, (partition.kept, partition.eliminated))
    rows = row_variances(block, family, theta, shared)
    return tuple((kept.gram(weights), kept.cross(weights, eliminated)) for weights in rows)
