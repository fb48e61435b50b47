"""Whole columns, read by the rules for one cell.

Arrow converts the cells that are written in the usual way. Every other distinct cell goes to the
one-cell function, which also words any refusal. `first_row` is the number of rows before the array.
"""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from logitd.schemas.datasets import Spelling
from logitd.tables.cells import missing_numbers, read_number
from logitd.tables.dates import read_moment

Floats = NDArray[np.float64]
CellReader = Callable[[object, Spelling, str, int], float | None]

_ISO_DAY = r"[12]\d{3}-\d\d-\d\d"
_ISO_TIME = r"[T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?"
_ISO_FORMS = (
    (rf"^{_ISO_DAY}({_ISO_TIME})?$", pa.timestamp("us")),
    (rf"^{_ISO_DAY}{_ISO_TIME}(Z|[+-]\d\d:\d\d)$", pa.timestamp("us", "UTC")),
)


def numbers(array: pa.Array, spelling: Spelling, column: str, first_row: int) -> Floats:
    """The cells as numbers, with NaN for missing. The result may be a read-only view."""
    if pa.types.is_floating(array.type) or pa.types.is_integer(array.type):
        values = floats(array.cast(pa.float64(), safe=False))
        if np.isinf(values).any():
            index = int(np.isinf(values).argmax())
            read_number(float(values[index]), spelling, column, first_row + index + 1)
    else:
        cells = texts(array)
        values = _usual_numbers(cells, spelling)
        _read_the_rest(values, cells, read_number, spelling, column, first_row)
    if markers := missing_numbers(spelling.na_values):
        return np.where(np.isin(values, list(markers)), np.nan, values)
    return values


def moments(array: pa.Array, spelling: Spelling, column: str, first_row: int) -> Floats:
    """The cells as seconds since 1970 in UTC, with NaN for missing."""
    values = np.full(len(array), np.nan)
    if is_text(array):
        array = texts(array)
        for pattern, timestamp in _ISO_FORMS:
            _read_iso(values, _matching(array, pattern, spelling), timestamp)
    _read_the_rest(values, array, read_moment, spelling, column, first_row)
    return values


def distinct(array: pa.Array) -> tuple[NDArray[np.int32], list[Any]]:
    """The distinct cells, and each row's index among them. Null is the cell None."""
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


def _usual_numbers(cells: pa.Array, spelling: Spelling) -> Floats:
    """The numbers that need no judgement, with NaN for every other cell."""
    whole = r"\d{1,99}"
    if spelling.thousands:
        whole += rf"|[1-9]\d{{0,2}}({re.escape(spelling.thousands)}\d{{3}}){{1,9}}"
    marks = "".join({spelling.decimal, "."} - {spelling.thousands})
    exponent = "" if spelling.thousands else r"([eE][+-]?\d\d?)?"
    currency = "[$€£]?" if spelling.decimal == "." else "€?"
    pattern = rf"^ *{currency}-?({whole})([{marks}]\d{{1,99}})?{exponent} *$"
    usual = pc.utf8_trim(_matching(cells, pattern, spelling), " $€£")
    if spelling.thousands:
        usual = pc.replace_substring(usual, spelling.thousands, "")
    if spelling.decimal == ",":
        usual = pc.replace_substring(usual, ",", ".")
    return np.array(floats(usual.cast(pa.float64())))


def _matching(cells: pa.Array, pattern: str, spelling: Spelling) -> pa.Array:
    """The cells that match and are no missing marker; null for the others."""
    keep = pc.match_substring_regex(cells, pattern)
    if spelling.na_values:
        markers = pa.array(spelling.na_values, pa.string())
        keep = pc.and_not(keep, pc.is_in(pc.ascii_trim_whitespace(cells), markers))
    return pc.if_else(keep, cells, pa.scalar(None, pa.string()))


def _read_iso(values: Floats, cells: pa.Array, timestamp: pa.DataType) -> None:
    try:
        stamps = cells.drop_null().cast(timestamp)
    except pa.ArrowInvalid:
        return  # One is no real date, and reading them singly will name it.
    seconds, microseconds = np.divmod(stamps.cast(pa.int64()).to_numpy(), 1_000_000)
    values[flags(cells.is_valid())] = seconds + microseconds / 1e6


def _read_the_rest(
    values: Floats,
    cells: pa.Array,
    read: CellReader,
    spelling: Spelling,
    column: str,
    first_row: int,
) -> None:
    """Fill in the values that are still NaN, reading each distinct cell once."""
    rows = np.flatnonzero(np.isnan(values))
    if rows.size == 0:
        return
    codes, rest = distinct(cells.take(rows))
    first_seen = first_row + 1 + rows[np.unique(codes, return_index=True)[1]]
    results = [
        read(cell, spelling, column, row)
        for cell, row in zip(rest, first_seen.tolist(), strict=True)
    ]
    values[rows] = np.array(results, dtype=np.float64)[codes]
