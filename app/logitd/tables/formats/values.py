"""Columns of Python values, from formats whose cells have types of their own."""

import re
from collections.abc import Sequence
from contextlib import suppress
from types import NoneType

import msgspec
import pyarrow as pa

from logitd.tables.cells.cells import scalar_text

# A field's metadata has this key if the column holds lists or objects, with the first such row.
NESTED = b"nested"

_LIKE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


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
