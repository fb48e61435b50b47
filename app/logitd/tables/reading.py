"""A file as a stored, profiled table, or as a stream of batches."""

from collections.abc import Generator
from pathlib import Path

import pyarrow as pa

from logitd.schemas.datasets import Profile, ReadOptions
from logitd.schemas.limits import Limits
from logitd.tables.formats.detect import open_contents
from logitd.tables.formats.file import File
from logitd.tables.pieces import map_pieces
from logitd.tables.profiling.counts import count_cells
from logitd.tables.profiling.identifiers import may_be_identifier
from logitd.tables.profiling.kinds import classify, classify_numbers
from logitd.tables.profiling.profile import Column, Context, agreed, profile_column
from logitd.tables.rows import without_totals
from logitd.tables.storage.storing import Stored, Tally, most_distinct, store_parts
from logitd.tables.storage.table import Table, write_index

# Whoever takes the batches has more work to do than their parsing, and needs the memory.
STREAM_THREADS = 2


def read_table(
    source: Path, folder: Path, options: ReadOptions, limits: Limits, filename: str | None = None
) -> Table:
    """Store the file's rows in `folder`, and profile them.

    Each part's plain numbers are stored as floats on sight. Where the rest of the file shows that
    to be rash, as for 501 before 00501, the file is read again with those columns kept as text.
    """
    file = File(source, options, limits, filename, archived=True)
    folder.mkdir(parents=True, exist_ok=True)
    as_text: frozenset[str] = frozenset()
    while True:
        stored = store_parts(file, folder, as_text)
        if not (rash := {name for name, tally in stored.tallies.items() if _is_mixed(tally)}):
            columns = _columns(stored)
            context = _context(file, stored, columns)
            rash = {name for name, tally in stored.tallies.items() if _may_group(tally, context)}
        if not rash:
            break
        as_text |= rash
    profiles = [profile_column(column, context) for column in columns]
    profile = Profile(rows=context.rows, columns=profiles, source=stored.source)
    table = Table(folder, profile, stored.parts)
    write_index(table)
    return table


def stream_batches(
    source: Path, options: ReadOptions, limits: Limits
) -> Generator[pa.RecordBatch, None, None]:
    """At least one batch, whose columns are string or float64.

    Rows of empty cells are kept, and a row of totals is emptied, so that answers line up with
    the file.
    """
    contents = open_contents(File(source, options, limits, None))

    def tidy(batch: pa.RecordBatch, number: int, last: bool) -> tuple[pa.RecordBatch, int]:
        return without_totals(batch) if last else batch, batch.num_rows

    empty = True
    for batch in map_pieces(tidy, contents.pieces, limits, STREAM_THREADS):
        if batch.num_rows:
            empty = False
            yield batch
    if empty:
        yield pa.RecordBatch.from_pylist(
            [], pa.schema([(name, pa.string()) for name in contents.names])
        )


def _is_mixed(tally: Tally) -> bool:
    if (numbers := tally.numbers) is None:
        return False
    lost_text = numbers.span.present > 0 or bool(numbers.markers)
    return (tally.has_text and lost_text) or len(numbers.marks) > 1


def _may_group(tally: Tally, context: Context) -> bool:
    """Whether points that were read as decimal might separate thousands."""
    if tally.numbers is None or tally.numbers.settled or "." not in tally.numbers.marks:
        return False
    decimal = context.options.decimal or context.decimal
    return decimal == "," or (decimal is None and context.semicolons)


def _columns(stored: Stored) -> list[Column]:
    """Most columns of numbers are known from their tallies, and are not read again."""
    numeric, needed = {}, []
    for place, (name, tally) in enumerate(stored.tallies.items()):
        if tally.numbers and not tally.has_text:
            span = tally.numbers.span
            numeric[name] = classify_numbers(name, tally.numbers), span
            if numeric[name][0].type == "numeric" and not may_be_identifier(name, place, span):
                continue
        needed.append(name)
    batches = [part.read(needed) for part in stored.parts] if needed else []
    arrays = {name: [batch.column(at) for batch in batches] for at, name in enumerate(needed)}
    columns = []
    for place, (name, tally) in enumerate(stored.tallies.items()):
        cells = arrays.get(name, [])
        if name in numeric:
            columns.append(Column(name, place, cells, *numeric[name]))
        else:
            counted = count_cells([array for array in cells if pa.types.is_dictionary(array.type)])
            columns.append(Column(name, place, cells, classify(counted), counted, tally.nested_row))
    return columns


def _context(file: File, stored: Stored, columns: list[Column]) -> Context:
    return Context(
        options=file.options,
        rows=sum(part.rows for part in stored.parts),
        width=len(columns),
        most_distinct=most_distinct(file),
        decimal=agreed(mark for column in columns for mark in column.kind.decimals),
        date_order=agreed(order for column in columns for order in column.kind.orders),
        semicolons=stored.source.delimiter == ";",
    )
