"""Text as TF-IDF: each term's count times its rarity, with every row scaled to length one.

Terms outside the vocabulary are passed over, so a text with none in it adds nothing to the score.
"""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from logitd.core.arrays import Csr, Floats, Integers
from logitd.model.base import require
from logitd.model.columns.frame import ColumnSpec
from logitd.model.columns.vocabulary import TermCounts, choose_vocabulary, count_terms
from logitd.model.columns.words import Words, terms_of
from logitd.model.features.base import CellReader, Feature, RowWarnings, Variable, WarnedRows
from logitd.schemas.datasets import CellFormat
from logitd.tables.cells.cells import cell_text

# Past the logarithm of any ratio of two floats.
LARGEST_IDF = 2_000


class Text(Feature, frozen=True, tag="text"):
    vocabulary: tuple[str, ...]
    idf: tuple[float, ...]
    saw_missing: bool

    def __post_init__(self) -> None:
        require(len(self.idf) == len(self.vocabulary), "idf does not match the vocabulary")
        require(len(set(self.vocabulary)) == len(self.vocabulary), "a term is given twice")
        require(np.all((self._idf >= 1) & (self._idf <= LARGEST_IDF)), "an idf is out of range")

    summarize = staticmethod(count_terms)

    @staticmethod
    def read_array(array: pa.Array, spelling: CellFormat, column: str, first_row: int) -> Words:
        if pa.types.is_dictionary(array.type):
            array = array.dictionary_decode()
        return Text.read_cells(array.to_pylist(), spelling, column, first_row)

    @staticmethod
    def read_cells(
        cells: Sequence[Any], spelling: CellFormat, column: str, first_row: int = 0
    ) -> Words:
        numbered = enumerate(cells, first_row + 1)
        return Words.of(cell_text(cell, spelling, column, row) for row, cell in numbered)

    @classmethod
    def fit(
        cls, spec: ColumnSpec, parts: Sequence[TermCounts], _: str | None, row_weight: float, /
    ) -> Self:
        terms, idf = choose_vocabulary(parts, row_weight)
        return cls(spec, tuple(terms), tuple(idf.tolist()), any(part.saw_missing for part in parts))

    def variables(self) -> list[Variable]:
        return [Variable(self.spec.name, "word", levels=self.vocabulary)]

    def evaluate(self, values: Words, warnings: WarnedRows | None) -> list[Any]:
        if warnings is not None and not self.saw_missing:
            warnings["imputed", self.spec.name] = values.missing
        return [self._tf_idf(values)]

    def cell_reader(self) -> CellReader:
        name, spelling, idf = self.spec.name, self.spec.spelling, self.idf
        index = {term: position for position, term in enumerate(self.vocabulary)}

        def read(cell: object, warnings: RowWarnings) -> tuple[list[tuple[int, float]], bool]:
            text = cell_text(cell, spelling, name)
            if text is None and not self.saw_missing:
                warnings.append(("imputed", name))
            counts = Counter(index[term] for term in terms_of(text or "") if term in index)
            entries = [(at, counts[at] * idf[at]) for at in sorted(counts)]
            squares = 0.0
            for _, value in entries:
                squares += value * value
            length = math.sqrt(squares)
            return [(at, value / length) for at, value in entries], text is None

        return read

    def average(self) -> list[Any]:
        return [sparse.csr_array((1, len(self.vocabulary)))]

    def _tf_idf(self, values: Words) -> Csr:
        counts = values.counts
        known = pc.index_in(values.terms, self._vocabulary).fill_null(-1).to_numpy()
        columns = known.take(counts.indices)
        kept = np.flatnonzero(columns >= 0)
        columns = columns[kept]
        ends = np.searchsorted(kept, counts.indptr).astype(counts.indptr.dtype)
        matrix = sparse.csr_array(
            (counts.data[kept] * self._idf[columns], columns, ends), (len(ends) - 1, len(self.idf))
        )
        # Sums then run in the vocabulary's order, whatever else the batch holds.
        matrix.sort_indices()
        rows = row_of_each_entry(matrix)
        matrix.data /= np.sqrt(np.bincount(rows, matrix.data * matrix.data))[rows]
        return matrix

    @cached_property
    def _vocabulary(self) -> pa.Array:
        return pa.array(self.vocabulary, pa.large_string())

    @cached_property
    def _idf(self) -> Floats:
        return np.array(self.idf, float)


def row_of_each_entry(matrix: Csr) -> Integers:
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
