"""Which format a file is in. Its bytes decide, since names and content types are often wrong."""

import re
from collections.abc import Callable

from logitd.errors import Refusal
from logitd.tables.cells.cells import quoted
from logitd.tables.formats import arff, json, parquet, statistical
from logitd.tables.formats.file import Contents, File, unreadable
from logitd.tables.formats.sheets import workbook
from logitd.tables.formats.text import delimited

ACCEPTED = "Send a table as CSV, Parquet, JSON, a spreadsheet, or an SPSS, Stata, SAS or ARFF file."
MAX_NAME_LENGTH = 10_000

# How a file of each format starts, and what reads it. JSON and delimited text have no such mark.
FORMATS: dict[bytes, Callable[[File], Contents]] = {
    rb"PAR1\x15": parquet.read,
    rb"PK\x03\x04": workbook.read_zipped,
    rb"\xd0\xcf\x11\xe0": workbook.read_xls,
    rb"\$FL[23]@\(#\)": statistical.SPSS.read,
    rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01": statistical.STATA.read,
    rb"\0{12}\xc2\xea\x81\x60": statistical.SAS.read,
    rb"HEADER RECORD\*{7}LIB": statistical.SAS_TRANSPORT.read,
    rb"(?i)(\xef\xbb\xbf)?(\s|%.*+)*+@relation\s": arff.read,
}
_OTHER_FILES = {
    rb"%PDF-": "a PDF document",
    rb"\x89PNG|\xff\xd8\xff": "an image",
    rb"\x1f\x8b|BZh[1-9]1AY|\xfd7zXZ|\x28\xb5\x2f\xfd": "packed twice",
    rb"(?s).{257}ustar[\0 ]": "a tar archive",
    rb"7z\xbc\xaf|Rar!\x1a": "a 7z or RAR archive",
    rb"ARROW1": "an Arrow file",
    rb"SQLite format": "a database",
    rb"RD[XA][23]\n|X\n\0\0\0[\x02\x03]": "saved R objects",
    rb"\*\*COMPRESSED\*\*": "a SAS CPORT file, which only SAS reads",
    rb"(?s).{0,456}SPSSPORT": "an SPSS portable file",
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
    rb"(\s|#.*+)*+[-+\d.,]++([ \t]++(qid|\d++):[-+\d.eE]++)++[ \t]*+([#\r\n]|\Z)": (
        "in libsvm's sparse format"
    ),
}
_CONTROL_BYTES = bytes([*range(1, 9), *range(14, 26)])


def open_contents(file: File) -> Contents:
    contents = _read(file)
    file.check_columns(len(contents.names))
    if len(longest := max(contents.names, key=len, default="")) > MAX_NAME_LENGTH:
        detail = f"A column's name may have {MAX_NAME_LENGTH:,} characters: {quoted(longest)}."
        raise Refusal("limit_exceeded", f"{detail} Shorten it, or set `header_row`.")
    contents.source.compression = file.compression
    return contents


def _read(file: File) -> Contents:
    for signature, read in FORMATS.items():
        if re.match(signature, file.head):
            return read(file)
    _refuse_among(_OTHER_FILES, file.head)

    # Without zero bytes and byte-order marks, the punctuation of every encoding is ASCII.
    text = file.head.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xfe\xff")
    if not text.strip():
        raise unreadable(f"The file is empty. {ACCEPTED}")
    if file.options.delimiter is None:
        _refuse_among(_OTHER_TEXT, text)
    if _JSON.match(text):
        named_lines = re.search(r"(?i)\.(jsonl|ndjson)(\.\w+)?$", file.filename or "")
        lines = text.lstrip().startswith(b"{") and (named_lines or _JSON_LINES.search(text))
        return json.read_lines(file) if lines else json.read(file)
    wide = file.options.encoding or file.head.startswith((b"\xff\xfe", b"\xfe\xff", b"\0\0\xfe"))
    if not wide and len(text.translate(None, _CONTROL_BYTES)) < 0.98 * len(text):
        raise unreadable(f"The file is not text. {ACCEPTED}")
    return delimited.read(file)


def _refuse_among(kinds: dict[bytes, str], start: bytes) -> None:
    for signature, kind in kinds.items():
        if re.match(signature, start):
            raise unreadable(f"The file is {kind}. {ACCEPTED}")
