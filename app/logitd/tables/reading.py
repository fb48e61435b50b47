"""A file as a stored, profiled table, or as a stream of batches."""

from collections.abc import Generator
from pathlib import Path

import pyarrow as pa

from logitd.schemas.datasets import Profile, ReadOptions
from logitd.schemas.limits import Limits
from logitd.tables.formats.file import File
from logitd.tables.pieces import map_pieces
from logitd.tables.profiling.table import TextNeededError, profile_columns
from logitd.tables.rows.body import find_body
from logitd.tables.rows.skipping import open_skipping
from logitd.tables.storage.storing import most_distinct, store_parts
from logitd.tables.storage.table import Table, write_index

# Whoever takes the batches has more work to do than their parsing, and needs the memory.
STREAM_THREADS = 2


def read_table(
    source: Path, folder: Path, options: ReadOptions, limits: Limits, filename: str | None = None
) -> Table:
    """Store the file's rows in `folder`, and profile them.

    Each part's plain numbers are stored as floats on sight. Where the rest of the file shows that
    to be wrong, as for 501 before 00501, the file is read again with those columns kept as text.
    """
    file = File(source, options, limits, filename, archived=True)
    folder.mkdir(parents=True, exist_ok=True)
    as_text: frozenset[str] = frozenset()
    while True:
        stored = store_parts(file, folder, as_text)
        try:
            columns = profile_columns(stored, options, most_distinct(file))
            break
        except TextNeededError as error:
            as_text |= error.columns
    profile = Profile(
        rows=stored.rows, columns=columns, source=stored.source, warnings=[*file.warnings.values()]
    )
    table = Table(folder, profile, stored.parts)
    write_index(table)
    return table


def stream_batches(
    source: Path,
    options: ReadOptions,
    limits: Limits,
    undecoded: frozenset[str] = frozenset(),
    code_page: str | None = None,
) -> Generator[pa.RecordBatch, None, None]:
    """At least one batch, whose columns are string or float64.

    Rows that are no data are emptied and kept, so that answers line up with the file.
    """
    file = File(source, options, limits, None, undecoded=undecoded, code_page=code_page)
    contents = open_skipping(file)

    def tidy(batch: pa.RecordBatch, number: int, last: bool) -> tuple[pa.RecordBatch, int]:
        return find_body(batch, contents, options, number == 0, last).aligned(), batch.num_rows

    empty = True
    for batch in map_pieces(tidy, contents.pieces, limits, STREAM_THREADS):
        if batch.num_rows:
            empty = False
            yield batch
    if empty:
        yield pa.RecordBatch.from_pylist(
            [], pa.schema([(name, pa.string()) for name in contents.names])
        )
