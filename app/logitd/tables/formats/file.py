"""An uploaded file, and what every format makes of one."""

import gzip
import os
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pyarrow as pa

from logitd.errors import Refusal
from logitd.schemas.datasets import ReadOptions, Source
from logitd.schemas.limits import Limits

PIECE_BYTES = 8 * 2**20
# Each column of a piece has a fixed cost, here and in training, which so many rows outweigh.
PIECE_ROWS = 4096
PIECE_CELLS = 7_000_000
HEAD_BYTES = 2**18
# Real tables pack to about a tenth. Past this, the rest of a file is taken to be like its start.
_BOMB_RATIO = 200

# A run of rows, parsed when it is called, in any thread. Its columns are string or float64.
# A refusal's `row` counts from the start of the piece.
Piece = Callable[[], pa.RecordBatch]


@dataclass(frozen=True)
class Contents:
    source: Source
    names: list[str]
    pieces: Iterator[Piece]
    piece_bytes: int = PIECE_BYTES
    # The columns whose cells the file declares to be levels, even where they look like numbers.
    categorical: frozenset[str] = frozenset()


@dataclass(frozen=True)
class File:
    path: Path
    options: ReadOptions
    limits: Limits
    filename: str | None
    archived: bool = False
    """It is being stored. Training will read its parts, and this file is seldom needed again."""

    @cached_property
    def gzipped(self) -> bool:
        with self.path.open("rb") as file:
            return file.read(2) == b"\x1f\x8b"

    @cached_property
    def head(self) -> bytes:
        return next(self.blocks(HEAD_BYTES), b"")

    def blocks(self, size: int) -> Iterator[bytes]:
        """The unpacked bytes. Blocks end with a line where they can, which saves joining them."""
        if self.gzipped:
            yield from self._unpacked_blocks(size)
            return
        with self.path.open("rb") as file:
            left = self.path.stat().st_size
            while left > 0:
                file.seek(-left + min(size, left), 2)
                length = min(size, left) + len(file.readline(size))
                file.seek(-left, 2)
                block, left = file.read(length), left - length
                # Its pages in the system's cache can then go to the parts.
                if self.archived and size > HEAD_BYTES and hasattr(os, "posix_fadvise"):
                    os.posix_fadvise(file.fileno(), 0, file.tell(), os.POSIX_FADV_DONTNEED)
                yield block

    def ample_rows(self, columns: int) -> int:
        """How long the pieces of a wide table should be, as far as memory allows."""
        return min(PIECE_ROWS, PIECE_CELLS // max(columns, 1)) if self.archived else 0

    def check_columns(self, count: int) -> None:
        if count > self.limits.max_columns:
            detail = (
                f"The table has more than {self.limits.max_columns:,} columns, which is the limit. "
                "Send fewer, or raise LOGITD_MAX_COLUMNS."
            )
            raise Refusal("limit_exceeded", detail)

    def check_unpacked(self, size: float) -> None:
        if size > self.limits.max_unpacked_size:
            detail = (
                f"The file unpacks to more than {self.limits.max_unpacked_size:,} bytes, which is "
                "the limit. Send fewer rows or columns, or raise LOGITD_MAX_UNPACKED_SIZE."
            )
            raise Refusal("too_large", detail)

    def _unpacked_blocks(self, size: int) -> Iterator[bytes]:
        with self.path.open("rb") as packed, gzip.open(packed) as file:
            try:
                while block := file.read(size) + file.readline(size):
                    self.check_unpacked(file.tell())
                    ratio = file.tell() / packed.tell()
                    if ratio > _BOMB_RATIO:
                        self.check_unpacked(ratio * self.path.stat().st_size / 2)
                    yield block
            except (EOFError, gzip.BadGzipFile, zlib.error):
                raise unreadable("The gzip file is damaged or cut short. Send it again.") from None


def unreadable(detail: str, row: int | None = None) -> Refusal:
    return Refusal("unreadable_file", detail, row)


def rows_in_a_piece(columns: int) -> int:
    """For typed formats."""
    return max(PIECE_BYTES // 8 // max(columns, 1), 256)
