"""The distinct cells of a text column, with their counts, in bounded memory."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from logitd.tables.cells.cells import PADDING
from logitd.tables.cells.columns import bytes_of, flags, floats, one_of

MAX_CELLS = 500_000
MAX_BYTES = 64 * 2**20
_MOST_VARIANTS = 1_000

Counts = NDArray[np.int64]


@dataclass(frozen=True)
class Shape:
    """Cells that differ only in their digits, and so are all numbers or all not."""

    example: str
    cells: int
    rows: int


@dataclass(frozen=True)
class CellCounts:
    cells: pa.Array
    counts: Counts
    # False if there were too many cells, and these are from a sample of the parts.
    complete: bool

    def __len__(self) -> int:
        return len(self.counts)

    @cached_property
    def rows(self) -> int:
        return int(self.counts.sum())

    @property
    def longest(self) -> int:
        return int(pc.max(pc.utf8_length(self.cells)).as_py())

    @cached_property
    def caseless_count(self) -> int:
        lower = pc.utf8_lower(self.cells)
        # Ids are many, and mostly in one case.
        if lower.equals(self.cells) or pc.utf8_upper(self.cells).equals(self.cells):
            return len(self)
        return len(pc.unique(lower))

    def case_variants(self) -> list[list[tuple[str, int]]]:
        """Groups of cells that differ only in case, each with its commonest first."""
        if self.caseless_count == len(self):
            return []
        codes = pc.dictionary_encode(pc.utf8_lower(self.cells)).indices.to_numpy()
        places = np.flatnonzero(np.bincount(codes)[codes] > 1)
        places = places[np.lexsort((-self.counts[places], codes[places]))]
        groups = np.split(places, np.flatnonzero(np.diff(codes[places])) + 1)
        return [self._pairs(group[:_MOST_VARIANTS]) for group in groups[:_MOST_VARIANTS]]

    def has_match(self, pattern: str) -> bool:
        return bool(pc.any(pc.match_substring_regex(self.cells, pattern)).as_py())

    def commonest(self, most: int) -> list[tuple[str, int]]:
        return self._pairs(np.argsort(-self.counts, kind="stable")[:most])

    def spread(self, most: int) -> list[tuple[str, int]]:
        return self._pairs(np.arange(0, len(self), -(-len(self) // most) or 1))

    def among(self, words: Collection[str]) -> list[str]:
        """The cells that are one of some lower-case words, in any case."""
        cells: list[str] = self.cells.filter(one_of(pc.ascii_lower(self.cells), words)).to_pylist()
        return cells

    def without(self, cells: Collection[str]) -> "CellCounts":
        if not cells:
            return self
        keep = pc.invert(one_of(self.cells, cells))
        if not keep.false_count:
            return self
        return CellCounts(self.cells.filter(keep), self.counts[flags(keep)], self.complete)

    def shapes(self, most: int) -> list[Shape]:
        """The commonest shapes. A zero that leads a run of digits is part of the shape."""
        offsets, data = bytes_of(self.cells)
        digit = (data >= ord("0")) & (data <= ord("9"))
        leading = np.ones(len(data), bool)
        leading[1:] = ~digit[:-1]
        leading[offsets[:-1]] = True
        masked = np.where(digit & ~(leading & (data == ord("0"))), np.uint8(ord("1")), data)
        shapes = pa.StringArray.from_buffers(len(self), pa.py_buffer(offsets), pa.py_buffer(masked))
        codes = pc.dictionary_encode(shapes).indices.to_numpy()
        cells, rows = np.bincount(codes), np.bincount(codes, self.counts).astype(np.int64)
        examples = np.empty(len(cells), np.int64)
        examples[codes] = np.arange(len(codes))
        top = np.argsort(-rows, kind="stable")[:most]
        texts = self.cells.take(examples[top]).to_pylist()
        return list(map(Shape, texts, cells[top].tolist(), rows[top].tolist()))

    def _pairs(self, places: NDArray[np.intp]) -> list[tuple[str, int]]:
        cells = self.cells.take(places).to_pylist()
        return list(zip(cells, self.counts[places].tolist(), strict=True))


def count_cells(arrays: Sequence[pa.DictionaryArray]) -> CellCounts:
    """Of the trimmed cells that are not empty."""
    found: list[tuple[pa.Array, Counts]] = []
    # In a sorted file, the first parts alone would be a poor sample.
    order = np.argsort(np.arange(len(arrays)) * 0.618 % 1)
    for done, index in enumerate(order, 1):
        found.append(counted_cells(arrays[index]))
        if done == len(arrays) or sum(len(c) for c, _ in found[1:]) >= len(found[0][0]):
            found = [_merge(found)]
            if len(found[0][0]) > MAX_CELLS or found[0][0].nbytes > MAX_BYTES:
                break
    return CellCounts(*found[0], complete=done == len(arrays)).without([""])


def counted_cells(array: pa.DictionaryArray) -> tuple[pa.Array, Counts]:
    codes = array.indices.drop_null().to_numpy()
    counts = np.bincount(codes, minlength=len(array.dictionary))
    return pc.utf8_trim(array.dictionary, PADDING), counts


def wholes_as_text(array: pa.Array) -> pa.DictionaryArray:
    """Stored whole numbers, in the form that stored text has."""
    values = floats(array)
    missing = np.isnan(values)
    coded = pc.dictionary_encode(pa.array(np.where(missing, 0, values).astype(int), mask=missing))
    return pa.DictionaryArray.from_arrays(coded.indices, coded.dictionary.cast(pa.string()))


def _merge(found: list[tuple[pa.Array, Counts]]) -> tuple[pa.Array, Counts]:
    coded = pc.dictionary_encode(pa.concat_arrays([cells for cells, _ in found]))
    counts = np.concatenate([counts for _, counts in found])
    return coded.dictionary, np.bincount(coded.indices.to_numpy(), counts).astype(np.int64)
