"""Typed columns: what training and prediction both turn their cells into."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from logitd.core.arrays import Flags, Floats, Rows
from logitd.model.levels import Levels
from logitd.model.words import Words
from logitd.schemas.datasets import ColumnType, Spelling
from logitd.tables.cells import cell_text, missing_numbers, read_number
from logitd.tables.columns import moments, numbers
from logitd.tables.dates import read_moment

Values = Floats | Levels | Words
"""One column. Numbers and dates are floats, with NaN for missing."""


@dataclass(frozen=True)
class Plan:
    """How to read one column."""

    name: str
    type: ColumnType
    spelling: Spelling


@dataclass(frozen=True)
class Frame:
    rows: int
    columns: dict[str, Any]
    """Each column's `Values`, of the kind that its plan names."""

    def take(self, rows: Rows) -> "Frame":
        count = len(range(self.rows)[rows]) if isinstance(rows, slice) else len(rows)
        return Frame(count, {name: values[rows] for name, values in self.columns.items()})

    def missing(self) -> Flags:
        """The rows that lack a value in any column."""
        result = np.zeros(self.rows, bool)
        for values in self.columns.values():
            result |= is_missing(values)
        return result


def is_missing(values: Values) -> Flags:
    return np.isnan(values) if isinstance(values, np.ndarray) else values.missing


def read_frame(batch: pa.RecordBatch, plans: Sequence[Plan], first_row: int = 0) -> Frame:
    """`first_row` is the number of rows before the batch, for refusals."""
    columns = {
        plan.name: _READERS[plan.type].array(
            batch.column(plan.name), plan.spelling, plan.name, first_row
        )
        for plan in plans
    }
    return Frame(batch.num_rows, columns)


def frame_of_cells(cells: Mapping[str, Sequence[Any]], plans: Sequence[Plan]) -> Frame:
    """The same for columns of Python values, as JSON gives them."""
    columns = {
        plan.name: _READERS[plan.type].cells(cells[plan.name], plan.spelling, plan.name)
        for plan in plans
    }
    return Frame(len(cells[plans[0].name]), columns)


def _number_cells(cells: Sequence[Any], spelling: Spelling, column: str) -> Floats:
    try:
        if set(map(type, cells)) <= {float, int}:
            values = np.fromiter(cells, np.float64, len(cells))
        else:
            values = np.array([c if type(c) in (float, int) else np.nan for c in cells], float)
    except OverflowError:
        values = np.full(len(cells), np.nan)
    usual = np.isfinite(values)
    for marker in missing_numbers(spelling.na_values):
        usual &= values != marker
    if not usual.all():
        rows = np.flatnonzero(~usual).tolist()
        rest = [read_number(cells[row], spelling, column, row + 1) for row in rows]
        values[rows] = np.array(rest, float)
    return values


def _moment_cells(cells: Sequence[Any], spelling: Spelling, column: str) -> Floats:
    if set(map(type, cells)) <= {str, type(None)}:
        return moments(pa.array(cells, pa.string()), spelling, column, 0)
    return np.array(
        [read_moment(c, spelling, column, row) for row, c in enumerate(cells, 1)], float
    )


def _word_cells(cells: Sequence[Any], spelling: Spelling, column: str, first_row: int = 0) -> Words:
    numbered = enumerate(cells, first_row + 1)
    return Words.of(cell_text(cell, spelling, column, row) for row, cell in numbered)


def _word_array(array: pa.Array, spelling: Spelling, column: str, first_row: int) -> Words:
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    return _word_cells(array.to_pylist(), spelling, column, first_row)


class _Reader(NamedTuple):
    array: Callable[[pa.Array, Spelling, str, int], Values]
    cells: Callable[[Sequence[Any], Spelling, str], Values]


_READERS: dict[ColumnType, _Reader] = {
    "numeric": _Reader(numbers, _number_cells),
    "categorical": _Reader(Levels.of_array, Levels.of_cells),
    "text": _Reader(_word_array, _word_cells),
    "date": _Reader(moments, _moment_cells),
}
