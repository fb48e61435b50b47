"""The first pass over the data: class totals, column moments, and a safe basis to work in."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from logitd.core.arrays import Flags, Floats, Integers, read_only
from logitd.core.design.blocks import Block, Blocks, Largest, LocalBlocks
from logitd.core.design.matrix import Matrix
from logitd.core.design.views import Transformed
from logitd.core.problem import FitProblem

# A column whose variance is a smaller share of its mean square loses too many digits in X'X.
LEAST_VARIANCE_SHARE = 1e-4
# L2 on its standardized value adds more curvature than that loses, so a year needs no shift.
LEAST_RIDGE_SHARE = 1e-7
ROUNDING = 1e-13
SAFE_SQUARES = (1e-60, 1e60)
# A copy in the basis halves each pass over the powers of a nearly constant column.
COPIED_ENTRIES = 2**21


@dataclass(frozen=True)
class Basis:
    """Solvers work on the columns (x - shift) / scale. For most columns that is x itself."""

    shift: Floats
    scale: Floats

    def __post_init__(self) -> None:
        read_only(self.shift)
        read_only(self.scale)

    def __call__(self, block: Block) -> Block:
        d = block.matrix.dense.shape[1]
        dense = block.matrix.dense - self.shift[:d]
        if block.weights is not None:
            dense[block.weights == 0] = 0.0  # Rows that do not count had no say in the scale.
        dense /= self.scale[:d]
        return replace(block, matrix=replace(block.matrix, dense=dense))

    def apply(self, blocks: Blocks) -> Blocks:
        if not self.shift.any() and (self.scale == 1).all():
            return blocks
        if 0 < blocks.rows * len(self.shift) <= COPIED_ENTRIES:
            return LocalBlocks(blocks.map(self))
        return Transformed(blocks, self)

    def to_user(self, theta: Floats) -> Floats:
        result: Floats = theta / np.append(1.0, self.scale)
        result[:, 0] -= result[:, 1:] @ self.shift
        return result

    def from_user(self, theta: Floats) -> Floats:
        result: Floats = theta * np.append(1.0, self.scale)
        result[:, 0] += theta[:, 1:] @ self.shift
        return result


@dataclass(frozen=True)
class ColumnStats:
    """Moments are weighted, and of the columns in `basis`."""

    basis: Basis
    class_weights: Floats
    mean: Floats
    variance: Floats
    """Exactly 0 for a constant column."""
    layout: Matrix
    """A matrix with these columns and no rows."""
    row_entries: float
    """How many numbers are stored for an average row."""
    has_offset: bool
    has_weights: bool

    def __post_init__(self) -> None:
        for array in (self.class_weights, self.mean, self.variance):
            read_only(array)

    @cached_property
    def deviation(self) -> Floats:
        """1 for a constant column."""
        return read_only(np.where(self.variance > 0, np.sqrt(self.variance), 1.0))

    @property
    def mean_square(self) -> Floats:
        return self.variance + np.square(self.mean)

    @property
    def dense_width(self) -> int:
        return int(self.layout.dense.shape[1])

    def select(self, columns: Integers, row_entries: float) -> "ColumnStats":
        """Of these columns, once they are in the basis."""
        return replace(
            self,
            basis=Basis(np.zeros(len(columns)), np.ones(len(columns))),
            mean=self.mean[columns],
            variance=self.variance[columns],
            layout=self.layout.select(columns),
            row_entries=row_entries,
        )


def column_stats(problem: FitProblem) -> ColumnStats:
    """One pass, or three if a column is far from zero or of an extreme size."""
    blocks, classes = problem.blocks, problem.family.classes
    plain = _measure(blocks, classes, None)
    badly_scaled = _badly_scaled(problem, plain)
    if not badly_scaled.any():
        return plain
    negated_low, high = blocks.sum(_ranges, np.flatnonzero(badly_scaled)).value
    low = -negated_low
    shift, scale = np.zeros_like(plain.mean), np.ones_like(plain.mean)
    columns = np.flatnonzero(badly_scaled)
    mean = np.nan_to_num(plain.mean[columns]).clip(low, high)
    # One huge cell drags the mean away from all the others, so only distant columns are moved.
    distant = high / 2 - low / 2 < np.minimum(np.abs(low), np.abs(high))
    distant |= plain.variance[columns] < LEAST_VARIANCE_SHARE * np.square(mean.clip(-1e100, 1e100))
    shift[columns] = np.where(distant, mean, 0.0)
    size = np.maximum(np.abs(high - shift[columns]), np.abs(low - shift[columns]))
    scale[columns] = np.where(size > 0, size, 1.0)
    if not shift.any() and (scale == 1).all():
        return plain
    centred = _measure(blocks, classes, Basis(shift, scale))
    if problem.fit_intercept:
        return centred
    # With no intercept to absorb it, the shift served only to measure the variance.
    return replace(
        centred,
        basis=Basis(np.zeros_like(shift), scale),
        mean=centred.mean + shift / scale,
    )


def _badly_scaled(problem: FitProblem, stats: ColumnStats) -> Flags:
    """Of the dense columns."""
    d, penalty = stats.dense_width, replace(problem.penalty, unit=np.ones(1 + len(stats.mean)))
    with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
        ridge = penalty.diagonal[1:] * problem.standardized * penalty.is_smooth
        least_share = (ROUNDING / ridge[:d]).clip(LEAST_RIDGE_SHARE, LEAST_VARIANCE_SHARE)
        squares = stats.mean_square[:d]
        safe = (squares > SAFE_SQUARES[0]) & (squares < SAFE_SQUARES[1])
        return np.asarray(~(safe & (stats.variance[:d] > least_share * squares)))


def _measure(blocks: Blocks, classes: int, basis: Basis | None) -> ColumnStats:
    seen = blocks if basis is None else basis.apply(blocks)
    class_weights, sums, squares, entries = seen.sum(_moments, classes)
    empty = blocks.take(np.arange(0))
    with np.errstate(over="ignore", invalid="ignore"):
        mean, mean_square = sums / class_weights.sum(), squares / class_weights.sum()
        variance = mean_square - np.square(mean)
        variance[variance < ROUNDING * mean_square] = 0.0
    return ColumnStats(
        basis or Basis(np.zeros_like(mean), np.ones_like(mean)),
        class_weights,
        mean,
        variance,
        empty.matrix,
        entries / blocks.rows,
        empty.offset is not None,
        empty.weights is not None,
    )


def _moments(block: Block, classes: int) -> tuple[Floats, Floats, Floats, int]:
    weights = block.weighted(np.ones(block.rows))
    with np.errstate(over="ignore", invalid="ignore"):
        sums, squares = block.matrix.moments(weights[None])
    class_weights = np.bincount(block.labels, weights, classes).astype(float)
    return class_weights, sums[0, 1:], squares[0, 1:], block.matrix.entries


def _ranges(block: Block, columns: Integers) -> Largest:
    values = block.matrix.dense[:, columns]
    if block.weights is not None:
        values = values[block.weights > 0]
    return Largest(
        np.stack([-values.min(axis=0, initial=np.inf), values.max(axis=0, initial=-np.inf)])
    )
