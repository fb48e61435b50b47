"""Compressed files, and zip archives of one table, as a stream of what they hold."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable
from typing import IO, Any

import pyarrow as pa

from logitd.errors import Refusal
from logitd.tables.cells.cells import listed

# What the libraries raise for damage. An encrypted member is a RuntimeError.
DAMAGE = (OSError, EOFError, ValueError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.error)

_WORKBOOK_MEMBER = re.compile(r"(^|/)workbook\.(xml|bin)$|^mimetype$")
_NO_TABLE = re.compile(
    r"(?i)/$|(^|/)(\.[^./]|__MACOSX/|read_?me|licen[cs]e)|\.(md|pdf|docx?|html?|names)$"
)


def _only_table(packed: IO[bytes]) -> IO[bytes]:
    archive = zipfile.ZipFile(packed)
    tables = [name for name in archive.namelist() if not _NO_TABLE.search(name)]
    if len(tables) != 1:
        held = listed(tables) or "no table"
        raise Refusal("unreadable_file", f"The zip archive holds {held}. Send one table.")
    return archive.open(tables[0])


def _zstd(packed: IO[bytes]) -> IO[bytes]:
    return io.BufferedReader(pa.CompressedInputStream(packed, "zstd"))


# Each has the bytes that it starts with, and a function that opens it.
COMPRESSIONS: dict[str, tuple[bytes, Callable[[IO[bytes]], Any]]] = {
    "gzip": (rb"\x1f\x8b", gzip.open),
    "bzip2": (rb"BZh[1-9](1AY&SY|\x17rE8P)", bz2.open),
    "xz": (rb"\xfd7zXZ\0", lzma.open),
    "zstd": (rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18", _zstd),
    "zip": (rb"PK\x03\x04|PK\x05\x06", _only_table),
}


def compression_of(file: IO[bytes]) -> str | None:
    start = file.read(16)
    found = next((name for name, (mark, _) in COMPRESSIONS.items() if re.match(mark, start)), None)
    return None if found == "zip" and _is_workbook(file) else found


def _is_workbook(file: IO[bytes]) -> bool:
    try:
        return any(map(_WORKBOOK_MEMBER.search, zipfile.ZipFile(file).namelist()))
    except DAMAGE:
        detail = "The workbook or zip archive is damaged or cut short. Send it again."
        raise Refusal("unreadable_file", detail) from None
