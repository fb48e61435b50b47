"""Which format a file is in. Its bytes decide, since names and content types are often wrong."""

import re
from collections.abc import Callable

from logitd.errors import Refusal
from logitd.tables.cells.cells import quoted
from logitd.tables.formats import json, parquet
from logitd.tables.formats.file import Contents, File, unreadable
from logitd.tables.formats.sheets import workbook as xlsx
from logitd.tables.formats.text import delimited

ACCEPTED = "Send CSV or TSV (plain or gzip), Parquet, JSON, JSON Lines or xlsx."
MAX_NAME_LENGTH = 10_000

_BINARY: dict[bytes, Callable[[File], Contents]] = {
    b"PAR1\x15": parquet.read,
    b"PK\x03\x04": xlsx.read,
}
_OTHER_FILES = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel workbook",
    b"%PDF-": "a PDF document",
    b"\x89PNG": "an image",
    b"\xff\xd8\xff": "an image",
    b"\x1f\x8b": "packed twice",
    b"BZh9": "packed with bzip2",
    b"\xfd7zXZ": "packed with xz",
    b"\x28\xb5\x2f\xfd": "packed with Zstandard",
    b"ARROW1": "an Arrow file",
    b"SQLite format": "a database",
}
_JSON = re.compile(rb'\s*(\[\s*[\[\]{]|\{\s*["}])')
# No single JSON value has two objects with only a line end between them, and no table is one
# object of plain values.
_JSON_LINES = re.compile(
    rb'\}[ \t]*+[\r\n]\s*+\{|\A\{(?:"(?:[^"\\]|\\.)*+"|[^"\[{}\n])++\}\r?\n\s*\Z'
)
_OTHER_TEXT = {
    rb"(?i)\s*<(\?xml|!doctype|html|table)": "HTML or XML",
    rb"\s*```": "wrapped in a Markdown code fence (```)",
    rb'\s*(//|#).*+\s*+(\[\s*+)?\{\s*+"': "JSON with a comment, which JSON does not allow",
}
_CONTROL_BYTES = bytes([*range(1, 9), *range(14, 26)])


def open_contents(file: File) -> Contents:
    contents = _read(file)
    if len(longest := max(contents.names, key=len, default="")) > MAX_NAME_LENGTH:
        detail = f"A column's name may have {MAX_NAME_LENGTH:,} characters: {quoted(longest)}."
        raise Refusal("limit_exceeded", f"{detail} Shorten it, or set `header_row`.")
    return contents


def _read(file: File) -> Contents:
    for signature, read in _BINARY.items():
        if file.head.startswith(signature):
            if file.gzipped:
                raise unreadable("Parquet and xlsx files are packed already. Send it without gzip.")
            return read(file)
    for signature, kind in _OTHER_FILES.items():
        if file.head.startswith(signature):
            raise unreadable(f"The file is {kind}. {ACCEPTED}")

    # Without zero bytes and byte-order marks, the punctuation of every encoding is ASCII.
    text = file.head.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xfe\xff")
    if not text.strip():
        raise unreadable(f"The file is empty. {ACCEPTED}")
    for pattern, kind in _OTHER_TEXT.items():
        if re.match(pattern, text):
            raise unreadable(f"The file is {kind}. {ACCEPTED}")
    if _JSON.match(text):
        named_lines = re.search(r"(?i)\.(jsonl|ndjson)(\.gz)?$", file.filename or "")
        lines = text.lstrip().startswith(b"{") and (named_lines or _JSON_LINES.search(text))
        return json.read_lines(file) if lines else json.read(file)
    wide = file.options.encoding or file.head.startswith((b"\xff\xfe", b"\xfe\xff", b"\0\0\xfe"))
    if not wide and len(text.translate(None, _CONTROL_BYTES)) < 0.98 * len(text):
        raise unreadable(f"The file is not text. {ACCEPTED}")
    return delimited.read(file)
