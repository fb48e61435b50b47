"""Stored tables as one, matched by column name. Their parts stay where they are.

A model reads a column by one cell format. Where a table has another, its numbers and dates are
read by its own, and passed on in a form that every format reads alike.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from logitd.schemas.datasets import CellFormat, ColumnProfile, ColumnType
from logitd.tables.cells.columns import moments, numbers
from logitd.tables.profiling.stacked import is_blank, stacked_profile
from logitd.tables.storage.table import Converter, Table


def stack(tables: Mapping[str, Table], types: Mapping[str, ColumnType]) -> Table:
    """`tables` are by their ids. The folder of the result is that of the last."""
    *earlier, last = tables.values()
    if not earlier:
        return last
    profile = stacked_profile({id: table.profile for id, table in tables.items()}, types)
    parts, rows = [], 0
    for table in tables.values():
        own = {column.name: column for column in table.profile.columns}
        converters = {
            column.name: converter
            for column in profile.columns
            if (converter := _converter(own.get(column.name), column, types))
        }
        for part in table.parts:
            parts.append(replace(part, first_row=rows + part.first_row, converters=converters))
        rows += table.profile.rows
    return Table(last.folder, profile, tuple(parts))


def _converter(
    own: ColumnProfile | None, stacked: ColumnProfile, types: Mapping[str, ColumnType]
) -> Converter | None:
    if own is None or is_blank(own):
        return _as_blank
    if own.spelling == stacked.spelling or own.problem:
        return None
    kind = types.get(own.name, stacked.type)
    if kind == "date":
        return partial(_as_iso_dates, own.spelling)
    if kind == "numeric" or (own.type == "numeric" and not own.spelling.verbatim):
        return partial(_as_numbers, own.spelling)
    return None


def _as_blank(batch: pa.RecordBatch, name: str, first_row: int) -> pa.Array:
    return pa.nulls(batch.num_rows, pa.float64())


def _as_numbers(spelling: CellFormat, batch: pa.RecordBatch, name: str, first_row: int) -> pa.Array:
    return pa.array(numbers(batch.column(name), spelling, name, first_row), from_pandas=True)


def _as_iso_dates(
    spelling: CellFormat, batch: pa.RecordBatch, name: str, first_row: int
) -> pa.Array:
    seconds = moments(batch.column(name), spelling, name, first_row)
    stamps = pa.array(np.round(seconds * 1e6), from_pandas=True).cast(pa.int64(), safe=False)
    coded = stamps.cast(pa.timestamp("us")).dictionary_encode()
    return pa.DictionaryArray.from_arrays(coded.indices, coded.dictionary.cast(pa.string()))
