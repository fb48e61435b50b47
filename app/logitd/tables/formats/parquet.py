"""Parquet, a batch of rows at a time."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from logitd.schemas.datasets import Source
from logitd.tables.cells.cells import EXACT_INTEGERS
from logitd.tables.formats.file import (
    MOST_ORDERED,
    PIECE_BYTES,
    Contents,
    File,
    Piece,
    rows_in_a_piece,
    unreadable,
)
from logitd.tables.formats.header import unique_names
from logitd.tables.formats.values import period_texts, value_column, widened

_TICKS_A_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
# A pandas Period counts these from 1970. NumPy's names for them follow.
_PERIODS = {"M": "M", "Q-DEC": "Q", "D": "D", "h": "h", "H": "h", "min": "m", "T": "m", "s": "s"}


def read(file: File) -> Contents:
    with _refusing():
        metadata = pq.read_metadata(file.seekable())
        file.check_columns(metadata.num_columns)
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        size = sum(group.total_byte_size for group in groups)
        file.check_unpacked(max(size, 8 * metadata.num_rows * metadata.num_columns))
        schema = metadata.schema.to_arrow_schema()
        names = unique_names(schema.names)
        categorical = _categorical(file, metadata, schema)
    usual = max(rows_in_a_piece(len(names)), file.ample_rows(len(names)))
    rows = min(usual, 4 * PIECE_BYTES * metadata.num_rows // max(size, 1))
    pieces = _pieces(file, metadata, names, max(rows, 1))
    piece_bytes = max(8 * rows * len(names), 1)
    return Contents(Source(format="parquet"), names, pieces, piece_bytes, categorical)


def _categorical(file: File, metadata: pq.FileMetaData, schema: pa.Schema) -> dict[str, list[str]]:
    """Categories of text are dictionaries. Those of numbers show only in what pandas notes."""
    names = {field.name for field in schema if pa.types.is_dictionary(field.type)}
    with suppress(ValueError, TypeError, LookupError):
        noted = schema.pandas_metadata["columns"]
        names |= {each["field_name"] for each in noted if each["pandas_type"] == "categorical"}
    levels: dict[str, list[str]] = {name: [] for name in names}
    # Other writers list a dictionary's values as the rows first have them.
    factors = not {b"pandas", b"r"}.isdisjoint(schema.metadata or ())
    coded = (field for field in schema if pa.types.is_dictionary(field.type))
    if ordered := [field.name for field in coded if factors or field.type.ordered]:
        parquet = pq.ParquetFile(file.seekable(), metadata=metadata, buffer_size=2**16)
        for batch in islice(parquet.iter_batches(1, columns=ordered, use_threads=False), 1):
            for name, cells in zip(batch.schema.names, batch.columns, strict=True):
                if pa.types.is_dictionary(cells.type) and len(cells.dictionary) <= MOST_ORDERED:
                    levels[name] = list(map(str, cells.dictionary.to_pylist()))
    return levels


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except (pa.ArrowException, OSError, ValueError, OverflowError):
        raise unreadable("The Parquet file is damaged or cut short. Send it again.") from None


def _pieces(file: File, metadata: pq.FileMetaData, names: list[str], rows: int) -> Iterator[Piece]:
    # Text stays coded until it has been measured: one long value may stand for every row.
    leaves, flat = map(metadata.schema.column, range(metadata.num_columns)), set(names)
    coded = [at for at, leaf in enumerate(leaves) if leaf.path in flat and _can_code(metadata, at)]
    unpacked = 0
    with (
        _refusing(),
        pq.ParquetFile(
            file.seekable(),
            metadata=metadata,
            read_dictionary=coded,
            buffer_size=2**16,
            pre_buffer=False,
            coerce_int96_timestamp_unit="us",  # Nanoseconds reach only from 1677 to 2262.
        ) as parquet,
    ):
        for batch in _joined(parquet.iter_batches(rows, use_threads=False), rows):
            size = sum(map(_unpacked_size, batch.columns))
            file.check_unpacked(unpacked := unpacked + size)
            step = max(batch.num_rows // (1 + size // (4 * PIECE_BYTES)), 1)
            for at in range(0, batch.num_rows, step):
                yield partial(_convert, file, names, batch.slice(at, step))


def _can_code(metadata: pq.FileMetaData, column: int) -> bool:
    """Arrow cannot read text as a dictionary from the delta encodings."""
    if metadata.schema.column(column).physical_type != "BYTE_ARRAY":
        return False
    chunks = (metadata.row_group(at).column(column) for at in range(metadata.num_row_groups))
    return not any(name.startswith("DELTA") for chunk in chunks for name in chunk.encodings)


def _joined(batches: Iterator[pa.RecordBatch], rows: int) -> Iterator[pa.RecordBatch]:
    """A batch with coded text ends with its row group, and those may be tiny."""
    held, count = [], 0
    for batch in batches:
        held.append(batch)
        if (count := count + batch.num_rows) >= rows / 2:
            yield batch if len(held) == 1 else pa.concat_batches(held)
            held, count = [], 0
    if held:
        yield pa.concat_batches(held)


def _unpacked_size(array: pa.Array) -> int:
    if not pa.types.is_dictionary(array.type):
        return int(array.nbytes)
    return int(pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0)


def _convert(file: File, names: list[str], batch: pa.RecordBatch) -> pa.RecordBatch:
    fields, arrays = [], []
    with _refusing():
        for name, stored, array in zip(names, batch.schema, batch.columns, strict=True):
            if name not in file.undecoded:
                array = _decoded(stored, array)
            if pa.types.is_nested(array.type) or isinstance(array.type, pa.BaseExtensionType):
                field, array = value_column(name, _python_values(array))
            else:
                array = _plain(array)
                field = pa.field(name, array.type)
            fields.append(field)
            arrays.append(array)
    return pa.RecordBatch.from_arrays(arrays, schema=pa.schema(fields))


def _decoded(field: pa.Field, array: pa.Array) -> pa.Array:
    if frequency := _period_frequency(field):
        return _period_starts(array.view(pa.int64()), frequency)
    return widened(array) if pa.types.is_float32(array.type) else array


def _period_frequency(field: pa.Field) -> str | None:
    """Arrow knows the type only in a process where pandas has declared it."""
    noted = field.metadata or {}
    if noted.get(b"ARROW:extension:name") == b"pandas.period":
        return str(json.loads(noted[b"ARROW:extension:metadata"])["freq"])
    return getattr(field.type, "freq", None)


def _period_starts(counts: pa.Array, frequency: str) -> pa.Array:
    unit, _, last = frequency.partition("-")
    if unit in ("Y", "A"):
        return pc.add(counts, 1970)
    if unit == "W":  # Week 0 ends on one of the seven days from 28 December 1969.
        first_day = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"].index(last) - 10
        return period_texts(pc.add(pc.multiply(counts, 7), first_day), "D")
    if known := _PERIODS.get(frequency) or _PERIODS.get(f"{unit}-DEC"):
        return period_texts(counts, known)
    return counts


def _python_values(array: pa.Array) -> list[object]:
    try:
        return list(array.to_pylist())
    except (ValueError, OverflowError):  # Python's times have no nanoseconds, and end with 9999.
        return [[str(cell.type)] if cell.is_valid else None for cell in array]


def _plain(array: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    kind = array.type
    if pa.types.is_duration(kind):
        ticks = array.cast(pa.int64()).cast(pa.float64(), safe=False)
        return pc.divide(ticks, _TICKS_A_SECOND[kind.unit])
    if pa.types.is_integer(kind):
        exact = all(abs(end or 0) < EXACT_INTEGERS for end in pc.min_max(array).as_py().values())
        return array.cast(pa.float64() if exact else pa.string())
    if pa.types.is_floating(kind) or pa.types.is_null(kind):
        return array.cast(pa.float64())
    if pa.types.is_decimal(kind):
        # By way of text, which rounds as a CSV cell does.
        texts = array.cast(pa.string())
        return texts if kind.scale <= 0 else texts.cast(pa.float64())
    if pa.types.is_timestamp(kind):
        # Arrow holds zoned times in UTC, which is also what a time without a zone is taken for.
        unit = "us" if kind.unit == "ns" else kind.unit
        array = array.cast(pa.timestamp(unit), safe=False)
    try:
        texts = array.cast(pa.string())
    except pa.ArrowInvalid:  # Bytes that are no text, such as a hash.
        return pa.array(
            [cell and cell.hex() for cell in array.cast(pa.binary()).to_pylist()], "str"
        )
    texts.validate(full=True)
    return texts
