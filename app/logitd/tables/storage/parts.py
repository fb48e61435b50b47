"""A batch of cells as it is stored: plain numbers as float64, the rest as dictionary-coded text."""

import re
from dataclasses import dataclass, replace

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
from logitd.tables.profiling.codes import PADDED, options_of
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
    # Few distinct values may yet prove to be levels. These are the fractions that were written as
    # 3.10 and as 3.1, and the cells of parts whose commas may separate choices.
    padded: frozenset[float] = frozenset()
    unpadded: frozenset[float] = frozenset()
    lists: frozenset[str] = frozenset()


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
    numbers = Numbers(
        span=span,
        markers=first.markers | second.markers,
        marks=first.marks | second.marks,
        settled=first.settled or second.settled,
    )
    if span.values is None:
        return numbers
    return replace(
        numbers,
        padded=first.padded | second.padded,
        unpadded=first.unpadded | second.unpadded,
        lists=first.lists | second.lists,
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
    if _has_codes(cast.cells, values, span) or _has_padding(cast.cells, values, probe, span):
        return None
    marked = settling or has_byte(cast.cells, ".")
    marks = frozenset([mark] if marked else [])
    numbers = Numbers(span, cast.markers, marks, bool(settling))
    if marked and span.values is not None and len(span.values) <= max(_FEW, span.present / 2):
        if mark == ".":
            padded, unpadded = _by_trailing_zero(cast.cells, values, span.values)
            numbers = replace(numbers, padded=padded, unpadded=unpadded)
        elif all(options_of(cell) for cell in probe if "," in cell):
            numbers = replace(numbers, lists=frozenset(pc.unique(cast.cells).drop_null().tolist()))
    return pa.array(values), numbers


def _by_trailing_zero(
    cells: pa.Array, values: Floats, distinct: Floats
) -> tuple[frozenset[float], frozenset[float]]:
    """The fractions that are written with a closing zero, and those that are written without."""
    offsets, data = bytes_of(cells)
    zero_last = data.take(offsets[1:] - 1, mode="clip") == ord("0")
    padded = _fractions(values[zero_last])
    return padded, _fractions(values[~zero_last] if padded else distinct)


def _fractions(values: Floats) -> frozenset[float]:
    distinct = np.unique(values)
    return frozenset(distinct[distinct > np.floor(distinct)].tolist())


def _has_padding(cells: pa.Array, values: Floats, probe: list[str], span: Span) -> bool:
    """As in 007.1. Only values with fewer digits than the first cells have need a look."""
    if span.low < 0 or span.wholes == span.present:
        return False
    if any(map(PADDED.match, probe)):
        return True
    width = min((len(cell.partition(".")[0]) for cell in probe if cell[:1].isdigit()), default=2)
    least = 10 ** (min(width, 16) - 1)
    if width < 2 or span.low >= least:
        return False
    small = cells.take(np.flatnonzero(values < least)[:_FEW])
    return any(map(PADDED.match, small.to_pylist()))


def _has_codes(cells: pa.Array, values: Floats, span: Span) -> bool:
    """Whether a cell such as 007 would be spoilt. No column of codes has one such as -0.5."""
    mostly_fractions = span.wholes < span.present / 8
    if span.wholes == 0 or (mostly_fractions and span.low < 0 and span.low % 1):
        return False
    if mostly_fractions:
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
