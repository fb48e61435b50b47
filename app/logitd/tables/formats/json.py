"""JSON, which is held whole, and JSON Lines, which is streamed.

Rows may leave keys out, so each is read twice: once for the names of all columns.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
from msgspec import Raw

from logitd.errors import Refusal
from logitd.schemas.datasets import Source
from logitd.schemas.limits import Limits
from logitd.tables.formats.file import (
    PIECE_BYTES,
    Contents,
    File,
    Piece,
    rows_in_a_piece,
    unreadable,
)
from logitd.tables.formats.header import column_names, unique_names
from logitd.tables.formats.text.decoding import text_blocks
from logitd.tables.formats.values import value_batch

TARGET = "y"

_FEW_CELLS = 5_000_000

_SHAPES = (
    'Send an array of objects, one object a line, {"rows": [objects]}, or '
    '{"X": [arrays], "y": [labels]}. From pandas, use `to_json(orient="records")`.'
)
_NO_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))
_DEPTH_STEPS = np.zeros(256, np.int8)
_DEPTH_STEPS[list(b"[{]}")] = 1, 1, -1, -1

_KEYS = msgspec.json.Decoder(dict[str, Raw])


class _Document(msgspec.Struct):
    rows: list[Raw] | None = None
    X: list[Raw] | None = None
    y: list[Any] | None = None


def read(file: File) -> Contents:
    source = Source(format="json")
    data = bytearray()
    for block in text_blocks(file, PIECE_BYTES, source):
        data += block
        _check_size(len(data), file.limits)
    check_depth(data, file.limits)
    try:
        document = msgspec.json.decode(data, type=list[Raw] | _Document)
    except msgspec.DecodeError as error:
        raise _invalid(error) from None
    if isinstance(document, list):
        of_arrays = bool(document) and bytes(document[0]).startswith(b"[")
        document = _Document(X=document) if of_arrays else _Document(rows=document)
    if document.rows is not None and (document.X is not None or document.y is not None):
        raise Refusal("invalid_parameter", "Send either `rows`, or `X` and `y`; not both.")
    if document.X is not None:
        return _read_arrays(file, source, document.X, document.y)
    if document.rows is None:
        raise unreadable(f"The JSON holds no table. {_SHAPES}")
    keys = _keys(file, iter(document.rows))
    return Contents(source, unique_names(keys), _object_pieces(keys, document.rows))


def read_lines(file: File) -> Contents:
    source = Source(format="jsonl")
    keys = _keys(file, chain.from_iterable(_lines(file, source)))
    pieces = chain.from_iterable(_object_pieces(keys, rows) for rows in _lines(file, source))
    return Contents(source, unique_names(keys), pieces)


def check_depth(data: bytes | bytearray, limits: Limits) -> None:
    """Refuse deep nesting before a decoder recurses into it."""
    if b"\\" in data:
        data = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = np.frombuffer(data.translate(None, _NO_STRUCTURE).replace(b'""', b""), np.uint8)
    outside_text = ~np.logical_xor.accumulate(marks == ord('"'))
    depths = np.cumsum(_DEPTH_STEPS[marks] * outside_text, dtype=np.int32)
    if depths.max(initial=0) > limits.max_json_depth:
        detail = (
            f"The JSON nests more than {limits.max_json_depth} levels deep, which is the limit. "
            "Flatten it, or raise LOGITD_MAX_JSON_DEPTH."
        )
        raise Refusal("limit_exceeded", detail)


def _check_size(size: int, limits: Limits) -> None:
    if size > limits.max_json_size:
        detail = (
            f"One JSON value may have {limits.max_json_size:,} bytes. Send the rows as CSV, "
            "Parquet or JSON Lines, or raise LOGITD_MAX_JSON_SIZE."
        )
        raise Refusal("too_large", detail)


def _check_cells(rows: int, columns: int, size: int, limits: Limits) -> None:
    """A key that one row has costs a cell in every row, so few bytes could make a vast table."""
    if rows * columns > max(limits.max_cells_per_byte * size, _FEW_CELLS):
        detail = (
            f"The rows share few of their {columns:,} keys, so {size:,} bytes would make "
            f"{rows * columns:,} cells. If the keys are values, send them in one column, as levels "
            "or text. Otherwise raise LOGITD_MAX_CELLS_PER_BYTE."
        )
        raise Refusal("limit_exceeded", detail)


def _lines(file: File, source: Source) -> Iterator[list[bytes]]:
    rest = b""
    for block in chain(text_blocks(file, PIECE_BYTES, source), [b"\n"]):
        data = rest + block
        end = max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
        whole, rest = data[:end], data[end:]
        _check_size(len(rest), file.limits)
        check_depth(whole, file.limits)
        yield [line for line in whole.splitlines() if line.strip()]


def _keys(file: File, rows: Iterator[Raw | bytes]) -> list[str]:
    keys: dict[str, object] = {}
    count = size = 0
    for count, row in enumerate(rows, 1):
        try:
            keys |= _KEYS.decode(row)
        except (msgspec.DecodeError, RecursionError) as error:
            raise _invalid(error, count) from None
        file.check_columns(len(keys))
        size += len(row)
    _check_cells(count, len(keys), size, file.limits)
    file.check_unpacked(8 * count * len(keys))
    return list(keys)


def _object_pieces(keys: list[str], rows: Sequence[Raw | bytes]) -> Iterator[Piece]:
    step = rows_in_a_piece(len(keys))
    return (partial(_objects, keys, rows[at : at + step]) for at in range(0, len(rows), step))


def _objects(keys: list[str], rows: Sequence[Raw | bytes]) -> pa.RecordBatch:
    objects = _decode(rows)
    return value_batch(unique_names(keys), [[row.get(key) for row in objects] for key in keys])


def _read_arrays(file: File, source: Source, rows: list[Raw], labels: list[Any] | None) -> Contents:
    if labels is not None and len(labels) != len(rows):
        detail = f"`X` has {len(rows):,} rows and `y` has {len(labels):,}. Give one label a row."
        raise Refusal("invalid_parameter", detail)
    first = _decode(rows[:1])
    width = len(first[0]) if first and isinstance(first[0], list) else 0
    file.check_columns(width)
    names = column_names(None, width) + ([] if labels is None else [TARGET])
    step = rows_in_a_piece(width)

    def piece(at: int) -> pa.RecordBatch:
        arrays = _decode(rows[at : at + step])
        for row, array in enumerate(arrays, 1):
            if not isinstance(array, list) or len(array) != width:
                length = f" of {width:,} values, like the first" if width else ""
                raise unreadable(f"Row {at + row:,} of `X` is not an array{length}.", row)
        columns: list[Sequence[object]] = list(zip(*arrays, strict=True))
        return value_batch(names, columns + ([] if labels is None else [labels[at : at + step]]))

    return Contents(source, names, (partial(piece, at) for at in range(0, len(rows), step)))


def _decode(rows: Sequence[Raw | bytes]) -> list[Any]:
    values: list[Any] = []
    try:
        values.extend(map(msgspec.json.decode, rows))
    except (msgspec.DecodeError, RecursionError) as error:
        raise unreadable(f"{error}. Send finite numbers, or null.", len(values) + 1) from None
    return values


def _invalid(error: Exception, row: int | None = None) -> Refusal:
    where = "The JSON" if row is None else f"Row {row:,} of the JSON"
    if isinstance(error, msgspec.ValidationError):
        return unreadable(f"{where} has another shape: {error}. {_SHAPES}", row)
    advice = "Write strict JSON, where a missing value is null and never NaN."
    return unreadable(f"{where} is not valid: {error}. {advice}", row)
