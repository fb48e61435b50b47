"""Whole columns, read by the rules for one cell.

Arrow converts the cells that are written in the usual way. Every other distinct cell goes to the
one-cell function, which also words any refusal. `first_row` is the number of rows before the array.
"""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from logitd.schemas.datasets import CellFormat, DecimalMark
from logitd.tables.cells.cells import MISSING_LEVELS, PLAIN_NUMBER, missing_numbers, read_number
from logitd.tables.cells.date_columns import usual_clocks, usual_moments
from logitd.tables.cells.dates import DAY, SERIAL_OF_1970, SERIALS, read_moment
from logitd.tables.cells.numerals import CLOCK

Floats = NDArray[np.float64]
CellReader = Callable[[object, CellFormat, str, int], float | None]

_NO_TEXT = pa.nulls(1, pa.string())[0]


@dataclass(frozen=True)
class Cast:
    values: Floats
    # The cells that were cast, trimmed, and the missing markers that were taken out of them.
    cells: pa.Array
    markers: frozenset[str]


def numbers(array: pa.Array, cell_format: CellFormat, column: str, first_row: int) -> Floats:
    """The cells as numbers, with NaN for missing. The result may be a read-only view."""
    if pa.types.is_floating(array.type) or pa.types.is_integer(array.type):
        values = floats(array.cast(pa.float64(), safe=False))
        if np.isinf(values).any():
            index = int(np.isinf(values).argmax())
            read_number(float(values[index]), cell_format, column, first_row + index + 1)
    else:
        values = _by_distinct_cell(array, lambda cells: _usual_numbers(cells, cell_format))
        values = _read_the_rest(values, array, read_number, cell_format, column, first_row)
    return without_markers(values, cell_format.na_values)


def numbers_of_cells(cells: Sequence[Any], cell_format: CellFormat, column: str) -> Floats:
    """The same for Python values, as JSON gives them."""
    try:
        if set(map(type, cells)) <= {float, int}:
            values = np.fromiter(cells, np.float64, len(cells))
        else:
            values = np.array([c if type(c) in (float, int) else np.nan for c in cells], float)
    except OverflowError:
        values = np.full(len(cells), np.nan)
    usual = np.isfinite(values)
    if not usual.all():
        rows = np.flatnonzero(~usual).tolist()
        rest = [read_number(cells[row], cell_format, column, row + 1) for row in rows]
        values[rows] = np.array(rest, float)
    return without_markers(values, cell_format.na_values)


def moments(array: pa.Array, cell_format: CellFormat, column: str, first_row: int) -> Floats:
    """The cells as seconds since 1970 in UTC, with NaN for missing."""
    if is_text(array):
        values = _by_distinct_cell(array, lambda cells: _usual_moments(cells, cell_format))
    else:
        serials = numbers(array, cell_format, column, first_row)
        usual = (serials >= SERIALS.start) & (serials < SERIALS.stop) & cell_format.numeric
        values = np.round((np.where(usual, serials, np.nan) - SERIAL_OF_1970) * DAY)
    return _read_the_rest(values, array, read_moment, cell_format, column, first_row)


def cast_numbers(
    cells: pa.Array, mark: DecimalMark, na_values: tuple[str, ...], probe: list[str]
) -> Cast | None:
    """By Arrow's cast, if every cell is a plain number or a usual marker.

    A cast that fails is slow, so `probe` gives a few of the cells to look at first.
    """
    odd = [cell for cell in probe if not PLAIN_NUMBER.fullmatch(cell.replace(mark, "."))]
    if not odd and (values := cast_plain(cells, mark)) is not None:
        return Cast(values, cells, frozenset())
    for cell in map(str.strip, odd):
        marker = not cell or cell in na_values or cell.lower() in MISSING_LEVELS
        if not marker and not PLAIN_NUMBER.fullmatch(cell.replace(mark, ".")):
            return None
    cells = pc.ascii_trim_whitespace(cells)
    missing = one_of(pc.ascii_lower(cells), MISSING_LEVELS)
    markers = frozenset(pc.unique(cells.filter(missing)).to_pylist())
    missing = pc.or_(missing, one_of(cells, ("", *na_values)))
    cells = pc.if_else(missing, _NO_TEXT, cells)
    return None if (values := cast_plain(cells, mark)) is None else Cast(values, cells, markers)


def first_cells(cells: pa.Array) -> list[str]:
    return [cell for cell in cells.slice(0, 12).to_pylist() if cell is not None]


def without_markers(values: Floats, na_values: tuple[str, ...]) -> Floats:
    markers = missing_numbers(na_values)
    return np.where(np.isin(values, list(markers)), np.nan, values) if markers else values


def distinct(array: pa.Array) -> tuple[NDArray[np.int32], list[Any]]:
    """The distinct cells, and each row's index among them. Null and NaN are the cell None."""
    if pa.types.is_floating(array.type):
        array = pa.array(values := floats(array), mask=np.isnan(values))
    encoded = array if pa.types.is_dictionary(array.type) else pc.dictionary_encode(array)
    cells, codes = encoded.dictionary.to_pylist(), encoded.indices
    if codes.null_count:
        codes = codes.fill_null(len(cells))
        cells.append(None)
    return codes.to_numpy(), cells


def texts(array: pa.Array) -> pa.Array:
    return array.cast(pa.string())


def is_text(array: pa.Array) -> bool:
    return bool(pa.types.is_string(array.type) or pa.types.is_dictionary(array.type))


def floats(array: pa.Array) -> Floats:
    values: Floats = array.to_numpy(zero_copy_only=False)
    return values


def flags(array: pa.Array) -> NDArray[np.bool_]:
    values: NDArray[np.bool_] = array.fill_null(False).to_numpy(zero_copy_only=False)
    return values


def one_of(cells: pa.Array, words: Collection[str]) -> pa.Array:
    return pc.is_in(cells, _word_array(frozenset(words)))


@lru_cache(maxsize=64)
def _word_array(words: frozenset[str]) -> pa.Array:
    return pa.array(list(words), pa.string())


def bytes_of(cells: pa.Array) -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
    """Where each string starts, from 0, and the bytes of them all."""
    _, places, data = cells.buffers()
    offsets = np.frombuffer(places, np.int32, len(cells) + 1, 4 * cells.offset)
    start, end = int(offsets[0]), int(offsets[-1])
    return offsets - start if start else offsets, np.frombuffer(data or b"", np.uint8)[start:end]


def has_byte(cells: pa.Array, mark: str) -> bool:
    return bool((bytes_of(cells)[1] == ord(mark)).any())


def cast_plain(cells: pa.Array, mark: DecimalMark) -> Floats | None:
    """None unless every cell is null or a plain, finite number."""
    if mark == ",":
        if has_byte(cells, "."):
            return None
        cells = pc.replace_substring(cells, ",", ".")
    try:
        values = floats(cells.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None
    finite = np.count_nonzero(np.isfinite(values))
    return values if finite + cells.null_count == len(cells) else None


def _by_distinct_cell(array: pa.Array, read: Callable[[pa.Array], Floats]) -> Floats:
    if not pa.types.is_dictionary(array.type):
        return read(texts(array))
    values: Floats = np.append(read(texts(array.dictionary)), np.nan)
    codes: NDArray[np.int32] = array.indices.fill_null(len(array.dictionary)).to_numpy()
    return values.take(codes)


def _usual_numbers(cells: pa.Array, cell_format: CellFormat) -> Floats:
    """The numbers that need no judgement, with NaN for every other cell."""
    if cell_format.unit == CLOCK:
        return usual_clocks(_unmarked(cells, cell_format))
    if cell_format.unit:
        suffix = rf"(\d) ?{re.escape(cell_format.unit)}$"
        cells = pc.replace_substring_regex(_unmarked(cells, cell_format), suffix, r"\1")
    if has_byte(cells, "("):
        loss = r"^\((\$?)(\d[\d.,]*)\)$"
        cells = pc.replace_substring_regex(_unmarked(cells, cell_format), loss, r"\1-\2")
    if not (cell_format.thousands and has_byte(cells, cell_format.thousands)) and (
        cast := cast_numbers(cells, cell_format.decimal, cell_format.na_values, first_cells(cells))
    ):
        return cast.values
    whole = r"\d{1,99}"
    group = re.escape(cell_format.thousands or " ")
    whole += rf"|[1-9]\d{{0,2}}({group}\d{{3}}){{1,9}}"
    marks = "".join({cell_format.decimal, "."} - {cell_format.thousands})
    exponent = "" if cell_format.thousands else r"([eE][+-]?\d\d?)?"
    currency = "[$€£]?" if cell_format.decimal == "." else "€?"
    number = rf"-?({whole})([{marks}]\d{{1,99}})?"
    pattern = rf"^ *{currency}{number}({exponent}| ?%| ?€) *$"
    usual = pc.if_else(pc.match_substring_regex(cells, pattern), cells, _NO_TEXT)
    usual = pc.utf8_trim(_unmarked(usual, cell_format), " $€£")
    for old, new in ((cell_format.thousands, ""), (",", "."), (" ", ""), ("%", "e-2")):
        if old and has_byte(usual, old):
            usual = pc.replace_substring(usual, old, new)
    return floats(usual.cast(pa.float64()))


def _usual_moments(cells: pa.Array, cell_format: CellFormat) -> Floats:
    return usual_moments(_unmarked(pc.ascii_trim_whitespace(cells), cell_format), cell_format)


def _unmarked(cells: pa.Array, cell_format: CellFormat) -> pa.Array:
    """With null for each missing marker."""
    if not cell_format.na_values:
        return cells
    marked = one_of(pc.ascii_trim_whitespace(cells), cell_format.na_values)
    return pc.if_else(marked, _NO_TEXT, cells)


def _read_the_rest(
    values: Floats,
    cells: pa.Array,
    read: CellReader,
    cell_format: CellFormat,
    column: str,
    first_row: int,
) -> Floats:
    """With the values that are still NaN filled in, by reading each distinct cell once."""
    unread = np.isnan(values)
    if np.count_nonzero(unread) == cells.null_count:
        return values
    rows = np.flatnonzero(unread)
    rest = cells.take(rows)
    codes, unusual = distinct(texts(rest) if pa.types.is_dictionary(rest.type) else rest)
    first_seen = first_row + 1 + rows[np.unique(codes, return_index=True)[1]]
    results = [
        read(cell, cell_format, column, row)
        for cell, row in zip(unusual, first_seen.tolist(), strict=True)
    ]
    values = values.copy()
    values[rows] = np.array(results, dtype=np.float64)[codes]
    return values
