"""The three ways that columns are stored, each with the same products.

With n rows, p columns and k stacked vectors: coefficients are [k, p] and row values [k, n].
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from scipy import sparse

from logitd.core.arrays import Floats, Integers

Csr = Any  # scipy.sparse.csr_array, which has no type hints.

# Beyond this, one sparse product is faster than a count for each vector.
MANY_VECTORS = 16
ROWS_PER_BIN = 8
WIDE_COLUMNS = 500
# NumPy keeps the interpreter lock during a product with up to this many results, however long.
LOCKED_RESULTS = 500
THREADED_ENTRIES = 2**18


class Columns(Protocol):
    @property
    def width(self) -> int: ...

    def times(self, coefficients: Floats) -> Floats:
        """X b for each b."""

    def transposed_times(self, values: Floats) -> Floats:
        """X' v for each v."""

    def gram(self, weights: Floats) -> Floats:
        """X' diag(weights) X, for weights that are not negative."""

    def cross(self, weights: Floats, later: "Columns") -> Floats:
        """X' diag(weights) Y."""

    def to_csr(self) -> Csr: ...


@dataclass(frozen=True)
class DenseColumns:
    values: Floats

    @property
    def width(self) -> int:
        return int(self.values.shape[1])

    def times(self, coefficients: Floats) -> Floats:
        if self.width > WIDE_COLUMNS:  # L1 leaves most coefficients at zero.
            used = np.flatnonzero(coefficients.any(axis=0))
            if len(used) < self.width / 5:
                few: Floats = coefficients[:, used] @ self.values.T[used]
                return few
        return coefficients @ self.values.T

    def transposed_times(self, values: Floats) -> Floats:
        runs = 1 + LOCKED_RESULTS // max(len(values) * self.width, 1)
        if runs == 1 or self.values.size < THREADED_ENTRIES:
            return values @ self.values
        # A result for each of several runs of rows makes enough of them to let other threads work.
        end = len(self.values) // runs * runs
        by_run = values[:, :end].reshape(len(values), runs, -1).swapaxes(0, 1)
        totals: Floats = (by_run @ self.values[:end].reshape(runs, -1, self.width)).sum(axis=0)
        return totals + values[:, end:] @ self.values[end:]

    def squares_times(self, values: Floats) -> Floats:
        by_column = self.values.strides[0] == self.values.itemsize
        if by_column and len(values) == 1 and (values == 1).all():  # No squares need be stored.
            # Unlike `vecdot`, this lets other threads work meanwhile.
            totals: Floats = np.einsum("ij,ij->j", self.values, self.values)
            return totals[None]
        return values @ np.square(self.values)

    def gram(self, weights: Floats) -> Floats:
        # BLAS does half the work when both factors are the same array.
        scaled = self.values * np.sqrt(weights)[:, None]
        return scaled.T @ scaled

    def cross(self, weights: Floats, later: Columns) -> Floats:
        return later.transposed_times(self.values.T * weights)

    def to_csr(self) -> Csr:
        return sparse.csr_array(self.values)


@dataclass(frozen=True)
class CodedColumns:
    """Indicators: row i has a one in column `codes[f, i]` of feature f, or none if that is -1."""

    codes: Integers
    levels: tuple[int, ...]

    @property
    def width(self) -> int:
        return sum(self.levels)

    def times(self, coefficients: Floats) -> Floats:
        result = np.zeros((len(coefficients), self.codes.shape[1]))
        nothing = np.zeros((len(coefficients), 1))
        start = 0
        for codes, count in zip(self.codes, self.levels, strict=True):
            table = np.concatenate([coefficients[:, start : start + count], nothing], axis=1)
            result += table.take(codes, axis=1)
            start += count
        return result

    def transposed_times(self, values: Floats) -> Floats:
        if len(values) > MANY_VECTORS:
            return SparseColumns(self.to_csr()).transposed_times(values)
        totals = []
        for bins, sizes in self._joint_bins():
            table = np.array([np.bincount(bins, row, math.prod(sizes)) for row in values])
            for size in sizes:
                table = table.reshape(len(values), size, -1)
                totals.append(table.sum(axis=2)[:, 1:])
                table = table.sum(axis=1)
        return np.concatenate(totals, axis=1)

    def gram(self, weights: Floats) -> Floats:
        return self.cross(weights, self)

    def cross(self, weights: Floats, later: Columns) -> Floats:
        if not isinstance(later, CodedColumns):
            return SparseColumns(self.to_csr()).cross(weights, later)
        result = np.empty((self.width, later.width))
        theirs = list(zip(later._bins(), later._spans(), strict=True))
        for f, (bins, rows) in enumerate(zip(self._bins(), self._spans(), strict=True)):
            height = self.levels[f] + 1
            for g in range(f if later is self else 0, len(theirs)):
                their_bins, columns = theirs[g]
                pairs = np.bincount(
                    their_bins * height + bins, weights, height * (later.levels[g] + 1)
                )
                table = pairs.reshape(-1, height)[1:, 1:]
                result[rows, columns] = table.T
                if later is self:
                    result[columns, rows] = table
        return result

    def to_csr(self) -> Csr:
        present = self.codes.T >= 0
        columns = (self.codes.T + [span.start for span in self._spans()])[present]
        ends = np.concatenate([[0], present.sum(axis=1).cumsum()])
        return sparse.csr_array((np.ones(len(columns)), columns, ends), (len(present), self.width))

    def _bins(self) -> Integers:
        """The codes as `bincount` takes them: bin 0 collects the rows with no column."""
        bins: Integers = np.add(self.codes, 1, dtype=np.intp)
        return bins

    def _joint_bins(self) -> Iterator[tuple[Integers, list[int]]]:
        """Neighbouring features as one, with the size of each: one count then serves them all."""
        room = self.codes.shape[1] // ROWS_PER_BIN
        bins, sizes = self.codes[0] + 1, [self.levels[0] + 1]
        for codes, count in zip(self.codes[1:], self.levels[1:], strict=True):
            if math.prod(sizes) * (count + 1) > room:
                yield bins, sizes
                bins, sizes = codes + 1, [count + 1]
            else:
                bins = bins * (count + 1) + codes + 1
                sizes.append(count + 1)
        yield bins, sizes

    def _spans(self) -> list[slice]:
        return spans(self.levels)


@dataclass(frozen=True)
class SparseColumns:
    values: Csr

    @property
    def width(self) -> int:
        return int(self.values.shape[1])

    def times(self, coefficients: Floats) -> Floats:
        return np.ascontiguousarray((self.values @ coefficients.T).T)

    def transposed_times(self, values: Floats) -> Floats:
        return np.ascontiguousarray((_transposed(self.values, self.values.data) @ values.T).T)

    def squares_times(self, values: Floats) -> Floats:
        return np.ascontiguousarray((_transposed(self.values, self.values.data**2) @ values.T).T)

    def gram(self, weights: Floats) -> Floats:
        return self.cross(weights, self)

    def cross(self, weights: Floats, later: Columns) -> Floats:
        weighted = sparse.diags_array(weights) @ self.values
        result: Floats = (weighted.T @ later.to_csr()).toarray()
        return result

    def to_csr(self) -> Csr:
        return self.values


def squared_entries(matrix: Csr) -> Csr:
    return view(sparse.csr_array, matrix.shape, matrix.data**2, matrix.indices, matrix.indptr)


def view(kind: Any, shape: tuple[int, int], data: Floats, indices: Integers, ends: Integers) -> Any:
    """A sparse array on these very arrays. Its constructor would copy a part of a larger one."""
    result = kind(shape)
    result.data, result.indices, result.indptr = data, indices, ends
    return result


def _transposed(matrix: Csr, data: Floats) -> Any:
    return view(sparse.csc_array, matrix.shape[::-1], data, matrix.indices, matrix.indptr)


def spans(widths: tuple[int, ...], start: int = 0) -> list[slice]:
    """Where each of several runs lies when they are laid end to end."""
    result = []
    for width in widths:
        result.append(slice(start, start + width))
        start += width
    return result
