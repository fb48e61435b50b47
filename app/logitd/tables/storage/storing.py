"""One pass over a file, which writes its parts and notes what the profile needs."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from logitd.schemas.base import Notice
from logitd.schemas.datasets import Source
from logitd.tables.cells.cells import quoted, trimmed
from logitd.tables.cells.columns import floats, texts
from logitd.tables.formats.file import PIECE_BYTES, File, unreadable
from logitd.tables.formats.values import NESTED
from logitd.tables.pieces import map_pieces
from logitd.tables.rows.body import find_body
from logitd.tables.rows.ends import judged
from logitd.tables.rows.groups import subtotals, too_long_for_subtotals
from logitd.tables.rows.skipping import open_skipping
from logitd.tables.storage.parts import Numbers, merged_numbers, pack_columns
from logitd.tables.storage.table import (
    MAX_PREVIEW_ROWS,
    PREVIEW_FILE,
    Part,
    number_parts,
    write_batch,
)

# Each thread holds a few copies of a piece, so large pieces get fewer threads.
_THREADS = 8
_BYTES_AT_ONCE = _THREADS * PIECE_BYTES
_PREVIEW_CELLS = 500_000
_SHOWN_ROWS = 5
# Subtotals are looked for in about this much of the end of a file.
_SUBTOTAL_BYTES = 64 * 2**20


@dataclass
class StoredColumn:
    """What the parts so far hold in one column."""

    declared: list[str] | None = None
    """Unless None, the file declares its cells to be levels, in this order if it has one."""
    numbers: Numbers | None = None
    has_text: bool = False
    nested_row: int | None = None


@dataclass(frozen=True)
class StoredParts:
    source: Source
    parts: tuple[Part, ...]
    columns: dict[str, StoredColumn]

    @property
    def rows(self) -> int:
        return sum(part.rows for part in self.parts)


@dataclass(frozen=True)
class _Written:
    name: str
    rows: int
    blank_rows: int
    total_rows: int
    skipped_rows: int
    # The first of the rows that were left out.
    shown: list[str]
    schema: pa.Schema
    numbers: list[Numbers | None]
    # The first rows as they were read, unless the preview is known to be full.
    head: pa.RecordBatch | None
    hints_at_subtotals: bool


def most_distinct(file: File) -> int:
    return max(file.limits.max_classes, 1_000)


def store_parts(file: File, folder: Path, as_text: frozenset[str]) -> StoredParts:
    contents = open_skipping(file)
    source, most = contents.source, most_distinct(file)
    columns = {name: StoredColumn(contents.categorical.get(name)) for name in contents.names}
    kept_text = [name in as_text or name in contents.categorical for name in columns]
    na_values = tuple(map(trimmed, file.options.na_values or ()))
    preview_rows = min(MAX_PREVIEW_ROWS, _PREVIEW_CELLS // max(len(columns), 1) + 1)
    part_rows: dict[str, int] = {}
    preview: list[pa.RecordBatch] = []
    rows, skipped, shown = 0, 0, list[str]()

    def write(read: pa.RecordBatch, number: int, last: bool) -> tuple[_Written, int]:
        body = find_body(read, contents, file.options, number == 0, last)
        batch = body.rows()
        counted = [most if _counting(column) else 0 for column in columns.values()]
        packed = pack_columns(batch.columns, na_values, kept_text, counted)
        name = f"part-{number:05}.arrow"
        if batch.num_rows:
            arrays = [array for array, _ in packed]
            write_batch(folder / name, pa.RecordBatch.from_arrays(arrays, contents.names))
        head = batch.slice(0, preview_rows) if rows < preview_rows else None
        numbers = [numbers for _, numbers in packed]
        left_out = body.blank_rows, len(body.totals), len(body.skipped), body.shown(_SHOWN_ROWS)
        written = _Written(
            name, batch.num_rows, *left_out, read.schema, numbers, head, body.hints_at_subtotals
        )
        return written, batch.num_rows

    threads = min(max(_BYTES_AT_ONCE // contents.piece_bytes, 2), _THREADS)
    for written in map_pieces(write, contents.pieces, file.limits, threads):
        source.blank_rows += written.blank_rows
        source.total_rows += written.total_rows
        skipped += written.skipped_rows
        shown = (shown + written.shown)[:_SHOWN_ROWS]
        if written.rows == 0:
            continue
        # In a typed format, a column may turn from numbers to text. The preview ends there.
        if written.head is not None and sum(map(len, preview)) == rows < preview_rows:
            head = written.head.slice(0, preview_rows - rows)
            preview += [head] if not preview or head.schema == preview[0].schema else []
        for column, field, found in zip(
            columns.values(), written.schema, written.numbers, strict=True
        ):
            column.has_text |= found is None
            column.numbers = merged_numbers(column.numbers, found, most)
            if field.metadata and column.nested_row is None:
                column.nested_row = rows + int(field.metadata[NESTED])
        part_rows[written.name] = written.rows
        rows += written.rows
    if rows == 0:
        raise unreadable("The table has no rows of data. Send a header and at least one row.")
    parts = number_parts(folder, part_rows)
    if written.hints_at_subtotals:
        searched = max(_SUBTOTAL_BYTES // contents.piece_bytes, 2)
        _refuse_subtotals(parts[-searched:], judged(contents.names))
    source.blank_rows -= source.skipped_rows  # Those that `skip_rows` lists arrived emptied.
    source.skipped_rows += skipped
    if shown:
        detail = (
            f"Rows that are no data were left out, {source.total_rows + skipped:,} in all: "
            f"{'; '.join(map(quoted, shown))}. If they are data, set `skip_rows` to 0."
        )
        file.warn(Notice(code="rows_skipped", detail=detail))
    write_batch(folder / PREVIEW_FILE, _as_written(pa.concat_batches(preview), source))
    return StoredParts(source, parts, columns)


def _refuse_subtotals(parts: tuple[Part, ...], names: list[str]) -> None:
    """Those of groups so long that the last piece alone does not show them."""
    batches = [part.read(names) for part in parts]
    batch = pa.record_batch([_joined([each[name] for each in batches]) for name in names], names)
    if len(found := subtotals(batch, np.arange(len(batch)))):
        raise too_long_for_subtotals(parts[0].first_row + int(found[0]) + 1)


def _joined(stored: list[pa.Array]) -> pa.Array:
    """A column's parts as one array of the kind that was read, with null for a gap."""
    arrays = [
        pa.array(floats(each), from_pandas=True) if each.type == pa.float64() else texts(each)
        for each in stored
    ]
    mixed = len({each.type for each in arrays}) > 1
    return pa.concat_arrays(list(map(texts, arrays)) if mixed else arrays)


def _counting(column: StoredColumn) -> bool:
    """Once a column is known to have too many distinct values, later parts need not count."""
    return column.numbers is None or column.numbers.span.values is not None


def _as_written(batch: pa.RecordBatch, source: Source) -> pa.RecordBatch:
    """Delimited text has empty cells, and no nulls."""
    if source.delimiter is None:
        return batch
    filled = [cells.fill_null("") if cells.null_count else cells for cells in batch.columns]
    return pa.RecordBatch.from_arrays(filled, batch.schema.names)
