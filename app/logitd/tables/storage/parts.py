"""A batch of cells as it is stored: plain numbers as float64, the rest as dictionary-coded text."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from logitd.schemas.datasets import DecimalMark
from logitd.tables.cells.cells import CODE, PLAIN_NUMBER
from logitd.tables.cells.columns import (
    Cast,
    Floats,
    bytes_of,
    cast_numbers,
    cast_plain,
    first_cells,
    floats,
    has_byte,
    without_markers,
)
from logitd.tables.formats.values import value_text
from logitd.tables.profiling.codes import PADDED, options_of
from logitd.tables.profiling.spans import Span, merged, span_of, spans_of

# Under the other decimal mark this is no number, as 1.234 would be.
_SETTLING = re.compile(r" *[+-]?(?![1-9]\d{0,2}[.,]\d{3}\s*$)\d*[.,]\d+.*")
_FEW = 100
# So many cells stay in the processor's cache.
_GROUP_CELLS = 2**16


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


Stored = tuple[pa.Array, Numbers | None]


def pack_columns(
    columns: Sequence[pa.Array],
    na_values: tuple[str, ...],
    as_text: Sequence[bool],
    most_distinct: Sequence[int],
) -> list[Stored]:
    """Short columns of plain numbers go together. One by one, 5,000 x 5,000 takes 70% longer."""
    probes = {
        at: probe
        for at, cells in enumerate(columns)
        if not as_text[at] and (probe := _plain_start(cells))
    }
    packed: dict[int, Stored] = {}
    for most in {most_distinct[at] for at in probes}:
        places = [at for at in probes if most_distinct[at] == most]
        size = _GROUP_CELLS // len(columns[0])
        for group in (places[start : start + size] for start in range(0, len(places), size)):
            found = _pack_together([(columns[at], probes[at]) for at in group], na_values, most)
            packed.update(zip(group, found, strict=False))
    return [
        packed.get(at) or pack_column(cells, na_values, as_text[at], most_distinct[at])
        for at, cells in enumerate(columns)
    ]


def pack_column(
    cells: pa.Array, na_values: tuple[str, ...], as_text: bool, most_distinct: int
) -> Stored:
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


def _plain_start(cells: pa.Array) -> list[str]:
    """The first cells of a short column, if they are plain numbers."""
    if len(cells) > _GROUP_CELLS // 8 or not pa.types.is_string(cells.type):
        return []
    probe = first_cells(cells)
    return probe if all(map(PLAIN_NUMBER.fullmatch, probe)) else []


def _pack_together(
    probed: list[tuple[pa.Array, list[str]]], na_values: tuple[str, ...], most_distinct: int
) -> Iterator[Stored]:
    """Nothing, if some cell is no plain number."""
    if (values := cast_plain(pa.concat_arrays([cells for cells, _ in probed]), ".")) is None:
        return
    matrix = without_markers(values, na_values).reshape(len(probed), -1)
    spans = spans_of(matrix, most_distinct)
    for (cells, probe), row, span in zip(probed, matrix, spans, strict=True):
        packed = _as_numbers(Cast(row, cells, frozenset()), span, probe)
        yield packed or (pc.dictionary_encode(cells), None)


def _pack_numerals(
    cells: pa.Array, na_values: tuple[str, ...], most_distinct: int
) -> Stored | None:
    probe = first_cells(cells)
    if (cast := cast_numbers(cells, _mark(probe)[0], na_values, probe)) is None:
        return None
    cast = replace(cast, values=without_markers(cast.values, na_values))
    return _as_numbers(cast, span_of(cast.values, most_distinct), probe)


def _mark(probe: list[str]) -> tuple[DecimalMark, bool]:
    """The decimal mark, and whether a cell settles it."""
    settling = next(filter(_SETTLING.fullmatch, probe), "")
    return "," if "," in settling else ".", bool(settling)


def _as_numbers(cast: Cast, span: Span, probe: list[str]) -> Stored | None:
    """None if the cells may be codes."""
    values, (mark, settled) = cast.values, _mark(probe)
    if _has_codes(cast.cells, values, span) or _has_padding(cast.cells, values, probe, span):
        return None
    marked = settled or has_byte(cast.cells, ".")
    marks = frozenset([mark] if marked else [])
    numbers = Numbers(span, cast.markers, marks, settled)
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
