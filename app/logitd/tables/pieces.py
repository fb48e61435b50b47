"""Work on the pieces of a file, on several threads, in order and in bounded memory."""

from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from logitd.errors import Refusal
from logitd.schemas.limits import Limits
from logitd.tables.cells.cells import quoted
from logitd.tables.formats.file import Piece

Result = TypeVar("Result")
# Gets a batch, its number and whether it is the last. Gives a result and the rows that count.
Work = Callable[[pa.RecordBatch, int, bool], tuple[Result, int]]


def map_pieces(
    work: Work[Result], pieces: Iterator[Piece], limits: Limits, threads: int
) -> Iterator[Result]:
    """The first refusal in the file is raised, with its row counted from the file's start."""

    def run(piece: Piece, number: int, last: bool) -> tuple[Result, int]:
        return work(_within_limits(piece(), limits), number, last)

    tasks = (partial(run, *task) for task in _numbered(pieces))
    rows = 0
    try:
        for result, count in in_order(tasks, threads):
            rows += count
            yield result
    except Refusal as refusal:
        row = None if refusal.row is None else rows + refusal.row
        raise Refusal(refusal.code, refusal.detail, row, refusal.column) from None


def _numbered(pieces: Iterator[Piece]) -> Iterator[tuple[Piece, int, bool]]:
    """A fault in cutting the file waits its turn, as a last piece that raises it."""
    held, number = None, 0
    try:
        for piece in pieces:
            if held:
                yield held, number, False
                number += 1
            held = piece
    except Refusal as refusal:
        if held:
            yield held, number, False
        held = partial(_raise, refusal)
    if held:
        yield held, number, True


def _raise(refusal: Refusal) -> None:
    raise refusal


def in_order(tasks: Iterator[Callable[[], Result]], threads: int) -> Generator[Result, None, None]:
    """The results, from at most that many threads, which work only a little ahead."""
    threads = min(pa.cpu_count(), threads)
    pool = ThreadPoolExecutor(threads, thread_name_prefix="logitd-tables")
    pending: deque[Future[Result]] = deque()
    try:
        for task in tasks:
            pending.append(pool.submit(task))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def _within_limits(batch: pa.RecordBatch, limits: Limits) -> pa.RecordBatch:
    most = limits.max_cell_size
    for name, cells in zip(batch.schema.names, batch.columns, strict=True):
        if pa.types.is_string(cells.type) and cells.get_total_buffer_size() > most:
            row = pc.index(pc.greater(pc.binary_length(cells), int(most)), True).as_py() + 1
            if row:
                detail = (
                    f"A cell in column {quoted(name)} has more than {most:,} bytes, which is the "
                    f"limit: {quoted(cells[row - 1].as_py())}. Shorten it, or raise "
                    "LOGITD_MAX_CELL_SIZE."
                )
                raise Refusal("limit_exceeded", detail, row, name)
    return batch
