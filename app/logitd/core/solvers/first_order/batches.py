"""Mini-batches, reshuffled each epoch.

An update is a few microseconds of arithmetic, so its cost is the number of NumPy calls. Rows are
therefore fetched a pool at a time, and a narrow pool is written out once as a plain array.
"""

from collections.abc import Iterator
from itertools import repeat
from typing import NamedTuple

import numpy as np
from scipy import sparse

from logitd.core.arrays import Floats, Integers
from logitd.core.design.blocks import Block
from logitd.core.design.columns import CodedColumns
from logitd.core.design.matrix import Matrix
from logitd.core.objective.objective import Objective
from logitd.core.solvers.first_order.coordinates import Coordinates

POOL_ENTRIES = 2**22
# Batches are gathered from a pool several at a time, but no more than stay in the cache.
CACHED_ENTRIES = 2**16
# Past this many columns for each stored number of a row, products with the zeros cost too much.
PLAIN_COLUMNS_PER_ENTRY = 32


class _Plain(NamedTuple):
    columns: Floats

    @staticmethod
    def of(matrix: Matrix, coordinates: Coordinates) -> "_Plain":
        return _Plain(coordinates.columns(matrix))

    def split(self, rows: Integers) -> Iterator["_Plain"]:
        return map(_Plain, self.columns.take(rows, axis=0))

    def scores(self, weights: Floats) -> Floats:
        return weights.dot(self.columns.T)  # type: ignore[no-any-return]

    def gradient(self, residuals: Floats) -> Floats:
        return residuals.dot(self.columns)  # type: ignore[no-any-return]


class _Compact(NamedTuple):
    """The arrays of a CSR matrix whose first column is the intercept's, so that no row is empty.
    Making SciPy's own object would take longer than a batch's arithmetic."""

    values: Floats
    columns: Integers
    ends: Integers
    coordinates: Coordinates

    @staticmethod
    def of(matrix: Matrix, coordinates: Coordinates) -> "_Compact":
        parts = [np.ones((matrix.rows, 1)), matrix.dense]
        if matrix.levels:
            parts.append(CodedColumns(matrix.codes, matrix.levels).to_csr())
        if matrix.sparse is not None:
            parts.append(matrix.sparse)
        whole = sparse.hstack(list(map(sparse.csr_array, parts)), "csr")
        return _Compact(whole.data, whole.indices, whole.indptr, coordinates)

    def split(self, rows: Integers) -> Iterator["_Compact"]:
        for starts, stops in zip(self.ends[rows], self.ends[rows + 1], strict=True):
            lengths = stops - starts
            ends = np.append(0, lengths.cumsum())
            taken = np.arange(ends[-1]) + (starts - ends[:-1]).repeat(lengths)
            yield _Compact(self.values[taken], self.columns.take(taken), ends, self.coordinates)

    def scores(self, weights: Floats) -> Floats:
        products = self.coordinates.theta(weights).take(self.columns, axis=1) * self.values
        return np.add.reduceat(products, self.ends[:-1], axis=1)

    def gradient(self, residuals: Floats) -> Floats:
        products = residuals.repeat(np.diff(self.ends), axis=1) * self.values
        width = len(self.coordinates.centre)
        sums = [np.bincount(self.columns, of_class, width) for of_class in products]
        return self.coordinates.gradient(np.array(sums))


class MiniBatch(NamedTuple):
    design: _Plain | _Compact
    labels: Integers
    shares: Floats
    """Each row's part in the mean gradient. It does not depend on the row's neighbours, or a
    batch of one would lose its weight."""
    offset: Floats | None

    def split(self, rows: Integers) -> Iterator["MiniBatch"]:
        """A batch for each row of `rows`, [batches, size]."""
        offsets = repeat(None) if self.offset is None else self.offset[rows]
        return map(
            MiniBatch, self.design.split(rows), self.labels[rows], self.shares[rows], offsets
        )

    def scores(self, weights: Floats) -> Floats:
        scores = self.design.scores(weights)
        if self.offset is not None:
            scores[0] += self.offset
        return scores


class MiniBatches:
    """The rows of an objective in batches of `size`, which is less than their number."""

    def __init__(self, objective: Objective, coordinates: Coordinates, size: int) -> None:
        self._blocks = objective.blocks
        self._coordinates = coordinates
        self._size = size
        rows = self._blocks.rows
        self._share = rows / objective.weight / size

        sample = self._blocks.take(np.arange(0, rows, 1 + rows // 256)).matrix
        stored = 1 + sample.entries / sample.rows
        self._plain = sample.width < PLAIN_COLUMNS_PER_ENTRY * stored
        row_entries = 1 + sample.width if self._plain else stored
        self._pool_rows = size * max(1, int(POOL_ENTRIES / row_entries / size))
        self._gathered = max(1, int(min(CACHED_ENTRIES / row_entries, rows) / size))
        fits = rows <= self._pool_rows
        self._whole = self._pool(self._blocks.take(np.arange(rows))) if fits else None

    def shuffled(self, seed: int) -> Iterator[MiniBatch]:
        """Without end. The same seed gives the same batches."""
        if self._whole is not None:
            for drawn in shuffled_rows(self._blocks.rows, self._size * self._gathered, seed):
                yield from self._split(self._whole, drawn)
        for drawn in shuffled_rows(self._blocks.rows, self._pool_rows, seed):
            rising, places = np.unique(drawn, return_inverse=True)
            yield from self._split(self._pool(self._blocks.take(rising)), places)

    def _split(self, pool: MiniBatch, rows: Integers) -> Iterator[MiniBatch]:
        batches = rows.reshape(-1, self._size)
        for start in range(0, len(batches), self._gathered):
            yield from pool.split(batches[start : start + self._gathered])

    def _pool(self, block: Block) -> MiniBatch:
        return MiniBatch(
            (_Plain if self._plain else _Compact).of(block.matrix, self._coordinates),
            block.labels,
            block.weighted(np.full(block.rows, self._share)),
            block.offset,
        )


def shuffled_rows(rows: int, size: int, seed: int) -> Iterator[Integers]:
    """Row numbers, `size` at a time. An epoch's last few are made up from the next epoch, since a
    short batch would be a noisy one."""
    generator = np.random.default_rng(seed)
    waiting = np.empty(0, np.intp)
    while True:
        waiting = np.concatenate([waiting, generator.permutation(rows)])
        full = len(waiting) - len(waiting) % size
        yield from waiting[:full].reshape(-1, size)
        waiting = waiting[full:]
