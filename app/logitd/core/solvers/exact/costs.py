"""Rough costs of the ways to get curvature, in passes over the data.

They choose among methods that all reach the optimum, so an error here costs only time. Work is
counted in reads of one dense number, by the rules below.
"""

import math

from logitd.core.design.blocks import SLICE_ENTRIES
from logitd.core.design.columns import spans
from logitd.core.design.matrix import is_stackable
from logitd.core.objective.hessian import LARGEST_HESSIAN
from logitd.core.objective.objective import CHUNK_SCORES, Objective
from logitd.core.solvers.exact.preconditioners.schur import SchurPartition

BLAS = 1 / 25  # A multiplication inside a product of dense matrices.
INDEXED = 5  # One by a code or a sparse entry, or the writing of a large matrix's entry.
SPARSE_PAIR = 30  # One inside a product of sparse matrices.
OVERHEAD = 200_000  # The interpreter's part in any pass.


def hessian_cost(objective: Objective, rows: int | None = None) -> float:
    """Of forming it from so many rows, or all, and factoring it. Infinite if it is too large."""
    stats, (k, width) = objective.stats, objective.free.shape
    rows = rows or objective.blocks.rows
    if k * width > LARGEST_HESSIAN:
        return math.inf
    if k > 1 and is_stackable(width - 1, stats.row_entries):
        forming = rows * _gram_row(k * width)
    else:
        pair = INDEXED if stats.layout.sparse is None else SPARSE_PAIR
        row = _gram_row(stats.dense_width, stats.row_entries - stats.dense_width, pair)
        forming = max(math.comb(k, 2), 1) * rows * (row + _results_row(objective, width**2))
    return (forming + rows * _pass_row(objective) / 2 + _cholesky(k * width)) / _pass(objective)


def schur_cost(objective: Objective, partition: SchurPartition) -> float:
    """Of one class's block. Infinite if it would be no better than the diagonal."""
    stats, kept, eliminated = objective.stats, len(partition.kept), len(partition.eliminated)
    if kept + bool(eliminated) < 2:
        return math.inf
    features = spans(stats.layout.levels, stats.dense_width)
    coded = sum(span.start in partition.kept for span in features) + bool(eliminated)
    row = _gram_row(int((partition.kept < stats.dense_width).sum()), coded)
    row += _results_row(objective, (kept + 1) * (kept + eliminated))
    # Many classes make the slices short, and each class's block of each slice is a call.
    row += OVERHEAD * len(objective.free) / CHUNK_SCORES
    factoring = _cholesky(kept) + 2 * BLAS * kept**2 * eliminated
    return float(objective.blocks.rows * row + factoring) / _pass(objective)


def two_level_cost(objective: Objective, directions: int) -> float:
    stats, (k, width) = objective.stats, objective.free.shape
    size, indexed = k * (1 + directions), stats.row_entries - stats.dense_width
    projecting = directions * (6 * BLAS * stats.dense_width + INDEXED * indexed)
    row = 1.5 * _pass_row(objective) + projecting + _gram_row(size)
    factoring = directions**2 * width + _cholesky(size)
    return float(objective.blocks.rows * row + factoring) / _pass(objective)


def _pass(objective: Objective) -> float:
    return OVERHEAD + objective.blocks.rows * _pass_row(objective) + 40 * objective.free.size


def _pass_row(objective: Objective) -> float:
    """Dense numbers are read once for all scores. A score's loss costs two indexed numbers."""
    k, dense = len(objective.free), objective.stats.dense_width
    return dense * (1 + k) / 2 + k * INDEXED * (objective.stats.row_entries - dense + 2)


def _gram_row(dense: int, indexed: float = 0, pair: float = INDEXED) -> float:
    return dense * (2 + BLAS * dense + INDEXED * indexed) + pair * indexed * (indexed + 1) / 2


def _results_row(objective: Objective, entries: int) -> float:
    """Each slice of rows writes a whole result."""
    return INDEXED * entries * (objective.stats.row_entries + 1) / SLICE_ENTRIES


def _cholesky(size: int) -> float:
    return size**2 * (BLAS * size / 2 + 2 * INDEXED)
