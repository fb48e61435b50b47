"""Columns of numbers or text, from formats whose cells have types of their own."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from types import NoneType

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from logitd.tables.cells.cells import scalar_text
from logitd.tables.formats.file import Piece, rows_in_a_piece

# A field's metadata has this key if the column holds lists or objects, with the first such row.
NESTED = b"nested"

_LIKE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
_POWERS_OF_TEN = 10.0 ** np.arange(23)


def row_pieces(names: Sequence[str], rows: Iterator[Sequence[object]]) -> Iterator[Piece]:
    """The last is never short, so that it has rows to compare a table's closing ones with."""
    size, held = rows_in_a_piece(len(names)), list[Sequence[object]]()
    while held := held + list(islice(rows, size + size // 2 - len(held))):
        end = size if len(held) == size + size // 2 else len(held)
        yield partial(_row_batch, names, held[:end])
        held = held[end:]


def _row_batch(names: Sequence[str], rows: list[Sequence[object]]) -> pa.RecordBatch:
    return value_batch(names, list(zip(*rows, strict=True)))


def value_batch(names: Sequence[str], columns: Sequence[Sequence[object]]) -> pa.RecordBatch:
    pairs = [value_column(name, values) for name, values in zip(names, columns, strict=True)]
    schema = pa.schema([field for field, _ in pairs])
    return pa.RecordBatch.from_arrays([array for _, array in pairs], schema=schema)


def value_column(name: str, values: Sequence[object]) -> tuple[pa.Field, pa.Array]:
    kinds = set(map(type, values)) - {NoneType}
    if kinds <= {float, int}:
        with suppress(pa.ArrowInvalid, OverflowError):  # A whole number that a float cannot hold.
            return pa.field(name, pa.float64()), pa.array(values, pa.float64())
    metadata = None
    if kinds & {list, dict}:
        first = next(row for row, value in enumerate(values, 1) if isinstance(value, list | dict))
        metadata = {NESTED: str(first)}
    texts = values if kinds == {str} else [value_text(value) for value in values]
    return pa.field(name, pa.string(), metadata=metadata), pa.array(texts, pa.string())


def value_text(value: object) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, int | float):
        text = scalar_text(value)
        # Among text, 1.234 could be taken for a thousand and more. 1.2340 cannot.
        return text + "0" if _LIKE_THOUSANDS.fullmatch(text) else text
    if isinstance(value, list | dict):
        return msgspec.json.encode(value, enc_hook=str).decode()
    return str(value)


def widened(singles: pa.Array) -> pa.Array:
    """Float32 as float64, where 0.1 is 0.1 again: any six digits survive being held so."""
    exact = singles.to_numpy(zero_copy_only=False)
    with np.errstate(all="ignore"):
        places = np.nan_to_num(5 - np.floor(np.log10(np.abs(exact)))).clip(0, 22)
        scale = _POWERS_OF_TEN[places.astype(np.intp)]
        short = np.rint(exact * scale) / scale
        return pa.array(np.where(short.astype(np.float32) == exact, short, exact), from_pandas=True)


def period_texts(counts: pa.Array, unit: str, epoch: str = "1970-01-01") -> pa.Array:
    """Dates as text, from counts of quarters (`Q`) or of one of NumPy's units of time."""
    coded = pc.dictionary_encode(counts)
    steps = coded.dictionary.to_numpy()
    steps, base = (steps * 3, "M") if unit == "Q" else (steps, unit)
    with np.errstate(invalid="ignore"):
        moments = np.datetime64(epoch).astype(f"M8[{base}]") + np.floor(steps).astype(f"m8[{base}]")
    texts = np.datetime_as_string(moments, "m" if unit == "h" else None).tolist()
    if unit == "Q":
        texts = [re.sub(r"-(..)$", lambda end: f"Q{int(end[1]) // 3 + 1}", text) for text in texts]
    return pa.array(texts, pa.string()).take(coded.indices)
