"""A batch of cells as it is stored: plain numbers as float64, the rest as dictionary-coded text."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from logitd.schemas.datasets import DecimalMark
from logitd.tables.cells.cells import CODE
from logitd.tables.cells.columns import (
    Floats,
    bytes_of,
    cast_numbers,
    first_cells,
    floats,
    has_byte,
    without_markers,
)
from logitd.tables.formats.values import value_text
from logitd.tables.profiling.spans import Span, merged, span_of

# Under the other decimal mark this is no number, as 1.234 would be.
_SETTLING = re.compile(r" *[+-]?(?![1-9]\d{0,2}[.,]\d{3}\s*$)\d*[.,]\d+.*")
_FEW = 100


@dataclass(frozen=True)
class Numbers:
    """What a stored run of numbers no longer shows of its text."""

    span: Span
    markers: frozenset[str] = frozenset()
    # The decimal marks that cells were read with, and whether one of them allows no other reading.
    marks: frozenset[DecimalMark] = frozenset()
    settled: bool = False
    # The distinct cells, where a few with a decimal mark repeat: they may yet prove to be codes.
    cells: pa.Array | None = None


def pack_column(
    cells: pa.Array, na_values: tuple[str, ...], as_text: bool, most_distinct: int
) -> tuple[pa.Array, Numbers | None]:
    if cells.null_count == len(cells):
        return pa.nulls(len(cells), pa.float64()), Numbers(Span())
    if pa.types.is_floating(cells.type):
        values = without_markers(floats(cells), na_values)
        if not as_text and (span := span_of(values, most_distinct)).finite:
            return pa.array(values), Numbers(span)
        coded = pc.dictionary_encode(pa.array(values, mask=np.isnan(values)))
        texts = pa.array(map(value_text, coded.dictionary.to_pylist()), pa.string())
        cells = texts.take(coded.indices)
    elif not as_text and (packed := _pack_numerals(cells, na_values, most_distinct)):
        return packed
    return pc.dictionary_encode(cells), None


def merged_numbers(first: Numbers | None, second: Numbers | None, most: int) -> Numbers | None:
    if first is None or second is None:
        return first or second
    span = merged([first.span, second.span], most)
    cells = [part.cells for part in (first, second) if part.cells is not None]
    return Numbers(
        span=span,
        markers=first.markers | second.markers,
        marks=first.marks | second.marks,
        settled=first.settled or second.settled,
        cells=pc.unique(pa.concat_arrays(cells)) if cells and span.values is not None else None,
    )


def _pack_numerals(
    cells: pa.Array, na_values: tuple[str, ...], most_distinct: int
) -> tuple[pa.Array, Numbers] | None:
    probe = first_cells(cells)
    settling = next(filter(_SETTLING.fullmatch, probe), "")
    mark: DecimalMark = "," if "," in settling else "."
    cast = cast_numbers(cells, mark, na_values, probe)
    if cast is None:
        return None
    values = without_markers(cast.values, na_values)
    span = span_of(values, most_distinct)
    if _has_codes(cast.cells, values, span) or _has_padded_decimals(cast.cells, probe, span):
        return None
    marked = settling or has_byte(cast.cells, ".")
    marks = frozenset([mark] if marked else [])
    few = marked and span.values is not None and len(span.values) <= max(_FEW, span.present / 2)
    distinct = pc.unique(cast.cells).drop_null() if few else None
    return pa.array(values), Numbers(span, cast.markers, marks, bool(settling), distinct)


def _has_padded_decimals(cells: pa.Array, probe: list[str], span: Span) -> bool:
    """As in 007.1. The least value then has fewer digits than any cell, which is seldom so."""
    if span.low < 0 or span.wholes == span.present:
        return False
    width = min((len(cell.partition(".")[0]) for cell in probe if cell[:1].isdigit()), default=2)
    suspect = width > 1 and span.low < 10 ** (width - 1)
    return bool(suspect and pc.any(pc.match_substring_regex(cells, "^0[0-9]")).as_py())


def _has_codes(cells: pa.Array, values: Floats, span: Span) -> bool:
    """Whether a cell such as 007 would be spoilt. The bytes spare most columns the regex."""
    if span.wholes == 0:
        return False
    if span.wholes < span.present / 8:
        cells = cells.take(np.flatnonzero(values == np.floor(values)))
    offsets, data = bytes_of(cells)
    starts, ends = offsets[:-1], offsets[1:]
    zero_first = data.take(starts, mode="clip") == ord("0")
    zeros = starts[zero_first & (ends - starts > 1)]
    suspect = (
        (data.take(zeros + 1) != ord(".")).any()
        or (data == ord("E")).any()
        or max(-span.low, span.high) >= 1e15
    )
    return bool(suspect and pc.any(pc.match_substring_regex(cells, f"^(?:{CODE})$")).as_py())
