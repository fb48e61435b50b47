"""The three ways that columns are stored, each with the same products.

With n rows, p columns and k stacked vectors, coefficients b are [k, p] and row values v are [k, n].
Weights w are [n], and not negative.

    times               X b                 squared_times       the same with X's entries squared
    transposed_times    X' v                transposed_squares  likewise
    gram                X' diag(w) X        cross               X' diag(w) Y, for a later kind Y
"""

import math
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from scipy import sparse

from logitd.core.arrays import Csr, Floats, Integers, sparse_view
from logitd.core.design.merged_codes import merge_codes

ROWS_PER_BIN = 4
MOST_BINS = 4000
MOST_PAIRED_BINS = 800


@dataclass(frozen=True)
class DenseColumns:
    values: Floats

    @property
    def width(self) -> int:
        return int(self.values.shape[1])

    def times(self, coefficients: Floats) -> Floats:
        return coefficients @ self.values.T

    def transposed_times(self, values: Floats) -> Floats:
        return values @ self.values

    def squared_times(self, coefficients: Floats) -> Floats:
        used = np.flatnonzero(coefficients.any(axis=0))
        squares = self.values.T[used]
        squares *= squares
        result: Floats = coefficients[:, used] @ squares
        return result

    def transposed_squares(self, values: Floats) -> Floats:
        if not (len(values) == 1 and (values == 1).all()):
            return values @ np.square(self.values)
        # Storing no squares takes a sixth off a fit to a long table of numbers.
        return np.asarray(np.einsum("ij,ij->j", self.values, self.values)[None])

    def gram(self, weights: Floats) -> Floats:
        """In the precision of the weights."""
        scaled = np.multiply(self.values, np.sqrt(weights)[:, None], dtype=weights.dtype)
        # BLAS does half the work when both factors are the same array.
        result: Floats = scaled.T @ scaled
        return result

    def cross(self, weights: Floats, later: "Columns") -> Floats:
        return later.transposed_times(self.values.T * weights)


@dataclass(frozen=True)
class CodedColumns:
    """Indicators: row i has a one in column `codes[f, i]` of feature f, or none if that is -1."""

    codes: Integers
    levels: tuple[int, ...]
    _kept: list["SparseColumns"] = field(default_factory=list, init=False, repr=False)

    @property
    def width(self) -> int:
        return sum(self.levels)

    def times(self, coefficients: Floats) -> Floats:
        bins, columns = self._factors()
        return bins.times(columns.times(coefficients))

    def transposed_times(self, values: Floats) -> Floats:
        bins, columns = self._factors()
        return columns.transposed_times(bins.transposed_times(values))

    squared_times = times

    def gram(self, weights: Floats) -> Floats:
        # Each pair of features takes a count of the rows, and merging leaves far fewer pairs.
        # That takes a third off a fit to a long survey of 25 questions.
        codes, sizes, columns = merge_codes(self.codes, self.levels, math.isqrt(len(weights)))
        if len(sizes) > 0.7 * len(self.levels) or sum(sizes) > MOST_PAIRED_BINS:
            return self.cross(weights, self)
        merged = CodedColumns(np.array(codes), sizes)
        result: Floats = columns.T @ (columns.T @ merged.cross(weights, merged)).T
        return result

    def cross(self, weights: Floats, later: "Columns") -> Floats:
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

    def _factors(self) -> list["SparseColumns"]:
        if self._kept:
            return self._kept
        most_bins = min(self.codes.shape[1] // ROWS_PER_BIN, MOST_BINS)
        found = merge_codes(self.codes, self.levels, most_bins)
        factors = [SparseColumns(found.bins()), SparseColumns(found.columns)]
        if self.codes.flags.writeable:  # Else they are mapped from a file, for want of memory.
            self._kept[:] = factors
        return factors

    def _spans(self) -> list[slice]:
        return spans(self.levels)


@dataclass(frozen=True)
class SparseColumns:
    values: Csr

    @property
    def width(self) -> int:
        return int(self.values.shape[1])

    def times(self, coefficients: Floats) -> Floats:
        result: Floats = (self.values @ coefficients.T).T
        return result

    def transposed_times(self, values: Floats) -> Floats:
        result: Floats = (self._transposed @ values.T).T
        return result

    def squared_times(self, coefficients: Floats) -> Floats:
        return self._squared().times(coefficients)

    def transposed_squares(self, values: Floats) -> Floats:
        return self._squared().transposed_times(values)

    def gram(self, weights: Floats) -> Floats:
        return self.cross(weights, self)

    def cross(self, weights: Floats, later: "Columns") -> Floats:
        assert not isinstance(later, DenseColumns)
        weighted = sparse.diags_array(weights) @ self.values
        result: Floats = (weighted.T @ later.to_csr()).toarray()
        return result

    def to_csr(self) -> Csr:
        return self.values

    @cached_property
    def _transposed(self) -> Any:
        x = self.values
        return sparse_view(sparse.csc_array, x.shape[::-1], x.data, x.indices, x.indptr)

    def _squared(self) -> "SparseColumns":
        x = self.values
        return SparseColumns(sparse_view(sparse.csr_array, x.shape, x.data**2, x.indices, x.indptr))


Columns = DenseColumns | CodedColumns | SparseColumns


def spans(widths: tuple[int, ...], start: int = 0) -> list[slice]:
    """Where each of several runs lies when they are laid end to end."""
    return [slice(*ends) for ends in pairwise(accumulate(widths, initial=start))]
