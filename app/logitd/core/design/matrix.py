"""The design matrix: dense, coded and sparse columns side by side, in that order."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse as sp

from logitd.core.arrays import Csr, Floats, Integers, Rows, sparse_view
from logitd.core.design.columns import CodedColumns, Columns, DenseColumns, SparseColumns, spans

# Up to here, writing indicators out costs less than the calls that each sparse product takes.
SMALL_ENTRIES = 2**17
STACKED_ENTRIES = 2**18


@dataclass(frozen=True)
class Matrix:
    """n rows and p columns of finite numbers. The intercept is not one of them."""

    dense: Floats
    """[n, d], in either memory order. d may be 0."""
    codes: Integers
    """[features, n]: which of a feature's indicator columns is one; -1 for none."""
    levels: tuple[int, ...]
    """How many indicator columns each coded feature has."""
    sparse: Csr | None = None

    @staticmethod
    def of(dense: Floats, sparse: Csr | None = None) -> "Matrix":
        """A matrix with no coded features."""
        return Matrix(dense, np.empty((0, len(dense)), np.int32), (), sparse)

    @staticmethod
    def stack(matrices: Sequence["Matrix"]) -> "Matrix":
        first = matrices[0]
        return Matrix(
            np.concatenate([matrix.dense for matrix in matrices]),
            np.concatenate([matrix.codes for matrix in matrices], axis=1),
            first.levels,
            None if first.sparse is None else sp.vstack([m.sparse for m in matrices], "csr"),
        )

    @property
    def rows(self) -> int:
        return len(self.dense)

    @property
    def width(self) -> int:
        return self._groups[-1][1].stop  # type: ignore[no-any-return]

    @property
    def entries(self) -> int:
        """How many numbers are stored."""
        return self.dense.size + self.codes.size + (0 if self.sparse is None else self.sparse.nnz)

    def times(self, coefficients: Floats) -> Floats:
        """X b for each row b of [k, p], as [k, n]."""
        (first, span), *others = self._groups
        result = np.ascontiguousarray(first.times(coefficients[:, span]))
        for group, span in others:
            result += group.times(coefficients[:, span])
        return result

    def transposed_times(self, values: Floats) -> Floats:
        """[1 X]' v for each row v of [k, n], as [k, 1 + p]: the intercept comes first."""
        parts = [group.transposed_times(values) for group, _ in self._groups]
        result = np.empty((len(values), 1 + self.width))
        return np.concatenate([values.sum(axis=1, keepdims=True), *parts], axis=1, out=result)

    def squared_times(self, coefficients: Floats) -> Floats:
        """`times`, with every entry squared."""
        result = np.zeros((len(coefficients), self.rows))
        for group, span in self._groups:
            if coefficients[:, span].any():
                result += group.squared_times(coefficients[:, span])
        return result

    def moments(self, values: Floats) -> tuple[Floats, Floats]:
        """`transposed_times`, and the same with every entry squared."""
        # The squares come first: they bring the rows into cache while other threads can work.
        found = [
            (group.transposed_squares(values), span)
            for group, span in self._groups
            if not isinstance(group, CodedColumns)
        ]
        sums = self.transposed_times(values)
        squares = sums.copy()  # An indicator is its own square.
        for totals, span in found:
            squares[:, 1:][:, span] = totals
        return sums, squares

    def gram(self, weights: Floats) -> Floats:
        """[1 X]' diag(weights) [1 X], as [1 + p, 1 + p], for weights that are not negative."""
        result = np.empty((1 + self.width, 1 + self.width))
        result[0] = result[:, 0] = self.transposed_times(weights[None])[0]
        inner = result[1:, 1:]
        for index, (group, rows) in enumerate(self._groups):
            inner[rows, rows] = group.gram(weights)
            for later, columns in self._groups[index + 1 :]:
                inner[rows, columns] = group.cross(weights, later)
                inner[columns, rows] = inner[rows, columns].T
        return result

    def stacked_gram(self, scales: Floats) -> Floats:
        """The Gram matrix of k copies of [1 X] side by side, with rows scaled by [k, n]."""
        size = len(scales) * (1 + self.width)
        rows, total = max(STACKED_ENTRIES // size, 2 * size), np.zeros((size, size))
        for start in range(0, self.rows, rows):
            chunk = self.take(slice(start, start + rows))
            columns = np.ones((1 + chunk.width, chunk.rows), scales.dtype)
            columns[1:] = chunk.to_dense().T
            stacked = (scales[:, None, start : start + rows] * columns).reshape(size, -1)
            total += stacked @ stacked.T
        return total

    def cross(self, weights: Floats, coded: "Matrix") -> Floats:
        """[1 X]' diag(weights) Y, as [1 + p, q], for a Y that has only coded columns."""
        if not coded.width:
            return np.empty((1 + self.width, 0))
        other = CodedColumns(coded.codes, coded.levels)
        parts = [group.cross(weights, other) for group, _ in self._groups if group.width]
        return np.concatenate([other.transposed_times(weights[None]), *parts])

    def take(self, rows: Rows) -> "Matrix":
        sparse = None if self.sparse is None else _sparse_rows(self.sparse, rows)
        return Matrix(_dense_rows(self.dense, rows), self.codes[:, rows], self.levels, sparse)

    def select(self, columns: Integers) -> "Matrix":
        """Only these columns, which are given in rising order."""
        d = self.dense.shape[1]
        codes, levels = [], []
        for feature, span in zip(self.codes, spans(self.levels, d), strict=True):
            kept = columns[(columns >= span.start) & (columns < span.stop)] - span.start
            if len(kept):
                renumbered = np.full(span.stop - span.start + 1, -1, np.int32)
                renumbered[kept] = np.arange(len(kept))
                codes.append(renumbered[feature])
                levels.append(len(kept))
        first = columns[columns < d]
        last = columns[columns >= d + sum(self.levels)] - d - sum(self.levels)
        return Matrix(
            self.dense if len(first) == d else self.dense[:, first],
            np.array(codes, np.int32).reshape(len(codes), self.rows),
            tuple(levels),
            None if self.sparse is None or not len(last) else self.sparse[:, last],
        )

    def to_dense(self) -> Floats:
        """[n, p], not to be written to. For narrow matrices only."""
        if not self.levels and self.sparse is None:
            return self.dense
        columns = [self.dense.T]
        for codes, count in zip(self.codes, self.levels, strict=True):
            columns.append(codes == np.arange(count)[:, None])
        if self.sparse is not None:
            columns.append(self.sparse.T.toarray())
        return np.concatenate(columns).T

    @cached_property
    def _groups(self) -> list[tuple[Columns, slice]]:
        width = self.dense.shape[1] + sum(self.levels)
        few = self.rows * width <= SMALL_ENTRIES and sum(self.levels) <= 8 * len(self.levels)
        if few and self.levels and self.sparse is None:
            return [(DenseColumns(self.to_dense()), slice(0, width))]
        groups: list[Columns] = [DenseColumns(self.dense), CodedColumns(self.codes, self.levels)]
        if self.sparse is not None:
            groups.append(SparseColumns(self.sparse))
        groups = [group for group in groups if group.width] or groups[:1]
        return list(zip(groups, spans(tuple(group.width for group in groups)), strict=True))


def is_stackable(width: int, row_entries: float) -> bool:
    """Whether `stacked_gram`, which writes columns out, beats a `gram` for each pair of copies."""
    return width <= max(64, 8 * row_entries)


def _dense_rows(values: Floats, rows: Rows) -> Floats:
    """Column by column if they are stored so. `take` would first copy any other array whole."""
    if isinstance(rows, slice) or not values.flags.f_contiguous:
        return values[rows]
    return values.T.take(rows, axis=1).T


def _sparse_rows(matrix: Csr, rows: Rows) -> Csr:
    if not isinstance(rows, slice) or rows.step is not None:
        return matrix[rows]
    start, stop, _ = rows.indices(matrix.shape[0])
    ends = matrix.indptr[start : stop + 1]
    entries, shape = slice(ends[0], ends[-1]), (stop - start, matrix.shape[1])
    parts = matrix.data[entries], matrix.indices[entries], ends - ends[0]
    return sparse_view(sp.csr_array, shape, *parts)
