"""The first pass over the data: class totals, column moments, and a safe basis to work in."""

from dataclasses import dataclass, replace

import numpy as np

from logitd.core.arrays import Flags, Floats, Integers
from logitd.core.design.blocks import Block, Blocks, Largest
from logitd.core.design.matrix import Matrix
from logitd.core.design.views import Changed
from logitd.core.problem import Problem

# A column whose variance is a smaller share of its mean square loses too many digits in X'X.
LEAST_VARIANCE_SHARE = 1e-4
# L2 on its standardized value adds more curvature than that loses, so a year needs no shift.
LEAST_RIDGE_SHARE = 1e-7
ROUNDING = 1e-13
SAFE_SQUARES = (1e-60, 1e60)


@dataclass(frozen=True)
class Basis:
    """Solvers work on the columns (x - shift) / scale. For most columns that is x itself."""

    shift: Floats
    scale: Floats

    def __call__(self, block: Block) -> Block:
        d = block.matrix.dense.shape[1]
        dense = block.matrix.dense - self.shift[:d]
        if block.weights is not None:
            dense[block.weights == 0] = 0.0  # Rows that do not count had no say in the scale.
        dense /= self.scale[:d]
        return replace(block, matrix=replace(block.matrix, dense=dense))

    def apply(self, blocks: Blocks) -> Blocks:
        return Changed(blocks, self) if self.shift.any() or (self.scale != 1).any() else blocks

    def to_user(self, theta: Floats) -> Floats:
        result: Floats = theta / np.append(1.0, self.scale)
        result[:, 0] -= result[:, 1:] @ self.shift
        return result

    def from_user(self, theta: Floats) -> Floats:
        result: Floats = theta * np.append(1.0, self.scale)
        result[:, 0] += theta[:, 1:] @ self.shift
        return result


@dataclass(frozen=True)
class Survey:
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

    @property
    def mean_square(self) -> Floats:
        return self.variance + np.square(self.mean)

    @property
    def dense_width(self) -> int:
        return int(self.layout.dense.shape[1])

    def select(self, columns: Integers, row_entries: float) -> "Survey":
        """Of these columns, once they are in the basis."""
        return replace(
            self,
            basis=Basis(np.zeros(len(columns)), np.ones(len(columns))),
            mean=self.mean[columns],
            variance=self.variance[columns],
            layout=self.layout.select(columns),
            row_entries=row_entries,
        )


def survey(problem: Problem) -> Survey:
    """One pass, or three if a column is far from zero or of an extreme size."""
    blocks, classes = problem.blocks, problem.classes
    plain = _measure(blocks, classes, None)
    awkward = _awkward(plain, _least_shares(problem, plain.dense_width))
    if not awkward.any():
        return plain
    negated_low, high = blocks.sum(_ranges, np.flatnonzero(awkward)).value
    low = -negated_low
    shift, scale = np.zeros_like(plain.mean), np.ones_like(plain.mean)
    columns = np.flatnonzero(awkward)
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


def _least_shares(problem: Problem, width: int) -> Floats | float:
    if problem.standardized is None or problem.alpha == 0 or problem.l1_ratio > 0:
        return LEAST_VARIANCE_SHARE
    share = min(max(LEAST_RIDGE_SHARE, ROUNDING / problem.alpha), LEAST_VARIANCE_SHARE)
    return np.where(problem.standardized[:width], share, LEAST_VARIANCE_SHARE)


def _awkward(found: Survey, least_share: Floats | float) -> Flags:
    d = found.dense_width
    with np.errstate(over="ignore", invalid="ignore"):
        squares = found.mean_square[:d]
        safe = (squares > SAFE_SQUARES[0]) & (squares < SAFE_SQUARES[1])
        return ~(safe & (found.variance[:d] > least_share * squares))


def _measure(blocks: Blocks, classes: int, basis: Basis | None) -> Survey:
    seen = blocks if basis is None else basis.apply(blocks)
    class_weights, sums, squares, entries, first = seen.sum(_moments, classes)
    with np.errstate(over="ignore", invalid="ignore"):
        mean, mean_square = sums / class_weights.sum(), squares / class_weights.sum()
        variance = mean_square - np.square(mean)
        variance[variance < ROUNDING * mean_square] = 0.0
    return Survey(
        basis or Basis(np.zeros_like(mean), np.ones_like(mean)),
        class_weights,
        mean,
        variance,
        first.block.matrix,
        entries / blocks.rows,
        first.block.offset is not None,
        first.block.weights is not None,
    )


@dataclass(frozen=True)
class _First:
    block: Block

    def __add__(self, other: "_First") -> "_First":
        return self


def _moments(block: Block, classes: int) -> tuple[Floats, Floats, Floats, int, _First]:
    weights = block.weighted(np.ones(block.rows))
    with np.errstate(over="ignore", invalid="ignore"):
        sums, squares = block.matrix.moments(weights[None])
    class_weights = np.bincount(block.labels, weights, classes).astype(float)
    empty = _First(block.take(np.empty(0, np.intp)))
    return class_weights, sums[0, 1:], squares[0, 1:], block.matrix.entries, empty


def _ranges(block: Block, columns: Integers) -> Largest:
    values = block.matrix.dense[:, columns]
    if block.weights is not None:
        values = values[block.weights > 0]
    return Largest(
        np.stack([-values.min(axis=0, initial=np.inf), values.max(axis=0, initial=-np.inf)])
    )
