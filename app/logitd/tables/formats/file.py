"""An uploaded file, and what every format makes of one."""

import os
import tempfile
import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from io import BufferedReader
from pathlib import Path
from typing import IO

import pyarrow as pa

from logitd.errors import Refusal
from logitd.schemas.base import Notice
from logitd.schemas.datasets import ReadOptions, Source
from logitd.schemas.limits import Limits
from logitd.tables.formats.packing import COMPRESSIONS, DAMAGE, compression_of

PIECE_BYTES = 8 * 2**20
# Each column of a piece has a fixed cost, here and in training, which so many rows outweigh.
PIECE_ROWS = 4096
PIECE_CELLS = 7_000_000
HEAD_BYTES = 2**18
# The order of more levels than this is not kept.
MOST_ORDERED = 1_000
# Real tables pack to about a tenth. Past this, the rest of a file is taken to be like its start.
_BOMB_RATIO = 200

# A run of rows, parsed when it is called, in any thread. Its columns are string or float64.
# A refusal's `row` counts from the start of the piece.
Piece = Callable[[], pa.RecordBatch]
# A batch's metadata has this key if some rows had too few or too many cells. Its JSON pairs the
# place of each with the refusal that is due unless the row proves to be no data.
RAGGED = b"ragged"


@dataclass(frozen=True)
class Contents:
    source: Source
    names: list[str]
    pieces: Iterator[Piece]
    piece_bytes: int = PIECE_BYTES
    # The columns whose cells the file declares to be levels, even where they look like numbers,
    # each with its levels if the file puts them in an order.
    categorical: dict[str, list[str]] = field(default_factory=dict)
    # The header's cells as they were written, and how many rows come before the first piece.
    header: list[str] | None = None
    rows_above: int = 0


@dataclass(frozen=True)
class File:
    path: Path
    options: ReadOptions
    limits: Limits
    filename: str | None
    archived: bool = False
    """It is being stored. Training will read its parts, and this file is seldom needed again."""
    undecoded: frozenset[str] = frozenset()
    """The columns of a model whose cell formats are not `decoded`."""
    code_page: str | None = None
    """A model's, which stands in for a guess."""
    warnings: dict[str, Notice] = field(default_factory=dict)

    def warn(self, notice: Notice) -> None:
        """Once for each code, though the file may be read more than once."""
        self.warnings[notice.code] = notice

    @cached_property
    def compression(self) -> str | None:
        with self.path.open("rb") as file:
            return compression_of(file)

    @cached_property
    def head(self) -> bytes:
        return next(self.blocks(HEAD_BYTES), b"")

    def blocks(self, size: int) -> Iterator[bytes]:
        """The unpacked bytes. Blocks end with a line where they can, which saves joining them."""
        if self.compression:
            yield from self._unpacked_blocks(self.compression, size)
            return
        with self._open() as file:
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

    def seekable(self) -> Path | IO[bytes]:
        """The unpacked file, for a library that reads from any place in it."""
        if not self.compression:
            return self.path
        self._unpacked.seek(0)
        return self._unpacked

    def rows_to_skip(self, count_rows: Callable[[], int]) -> set[int]:
        """The numbers in `skip_rows`, all counted from the start."""
        listed = self.options.skip_rows or []
        end = count_rows() + 1 if min(listed, default=0) < 0 else 0
        return {number + end if number < 0 else number for number in listed}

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

    def _open(self) -> BufferedReader:
        """A refusal leaves a reader of blocks unfinished, so its file closes with this one."""
        file = self.path.open("rb")
        weakref.finalize(self, file.close)
        return file

    @cached_property
    def _unpacked(self) -> IO[bytes]:
        # It has no name, so it goes with the process however that ends.
        copy = tempfile.TemporaryFile(dir=self.path.parent)  # noqa: SIM115
        weakref.finalize(self, copy.close)
        copy.writelines(self.blocks(PIECE_BYTES))
        return copy

    def _unpacked_blocks(self, compression: str, size: int) -> Iterator[bytes]:
        unpacked = 0
        with self._open() as packed:
            try:
                with COMPRESSIONS[compression][1](packed) as file:
                    while block := file.read(size) + file.readline(size):
                        self.check_unpacked(unpacked := unpacked + len(block))
                        if (ratio := unpacked / packed.tell()) > _BOMB_RATIO:
                            self.check_unpacked(ratio * self.path.stat().st_size / 2)
                        yield block
            except DAMAGE:
                detail = f"The {compression} file is damaged, cut short or encrypted."
                raise unreadable(f"{detail} Send it again.") from None


def unreadable(detail: str, row: int | None = None) -> Refusal:
    return Refusal("unreadable_file", detail, row)


def rows_in_a_piece(columns: int) -> int:
    """For typed formats."""
    return max(PIECE_BYTES // 8 // max(columns, 1), 256)
