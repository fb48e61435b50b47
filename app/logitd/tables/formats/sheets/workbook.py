"""Excel workbooks. One sheet is held in memory whole."""

import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import IO

import pyarrow as pa
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from logitd.errors import Refusal
from logitd.schemas.datasets import Source
from logitd.tables.cells.cells import quoted
from logitd.tables.formats.file import (
    PIECE_BYTES,
    Contents,
    File,
    Piece,
    rows_in_a_piece,
    unreadable,
)
from logitd.tables.formats.header import SAMPLE_ROWS, column_names, find_header
from logitd.tables.formats.values import value_batch, value_text

# The library keeps a sheet as a full rectangle, of this many bytes a cell, however few are filled.
_CELL_BYTES = 32
_MAX_EMPTY_CELLS = 2**24
_DAMAGED = "The workbook is damaged, or is no xlsx file. Save it again as xlsx, or as CSV."
_FILLED_CELL = re.compile(rb"""r=["']([A-Za-z]{1,7})(\d{1,10})["'][^>]{0,99}+(?<!/)>""")


def read(file: File) -> Contents:
    _check_archive(file)
    sheet = _load_sheet(file)
    file.check_columns(sheet.width)
    rows = _rows(sheet)
    first = list(islice(rows, (file.options.header_row or _top(sheet)) + SAMPLE_ROWS))
    texts = [[value_text(cell) or "" for cell in row] for row in first]
    number = find_header(texts, file.options.header_row)
    names = column_names(texts[number - 1] if number else None, sheet.width)
    source = Source(format="xlsx", header_row=number, sheet=sheet.name)
    return Contents(source, names, _pieces(names, chain(first[number or _top(sheet) :], rows)))


def _check_archive(file: File) -> None:
    try:
        with zipfile.ZipFile(file.path) as archive:
            members = archive.infolist()
            if not any(member.filename.endswith("workbook.xml") for member in members):
                raise unreadable("The file is a zip archive but no xlsx workbook. Unpack it first.")
            file.check_unpacked(sum(member.file_size for member in members))
            for member in members:
                with archive.open(member) as maybe_sheet:
                    _check_extent(file, maybe_sheet)
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, RuntimeError):
        raise unreadable(_DAMAGED) from None


def _check_extent(file: File, sheet: IO[bytes]) -> None:
    """A stray value in a far corner would make the library ask for more memory than exists."""
    width = height = filled = 0
    rest = b""
    while block := sheet.read(PIECE_BYTES):
        data = rest + block
        rest = data[-200:]
        if cells := _FILLED_CELL.findall(data):
            columns, rows = map(set, zip(*cells, strict=True))
            width = max(width, *map(_column_number, columns))
            height = max(height, *map(int, rows))
            filled += len(cells)
    if width * height > max(_MAX_EMPTY_CELLS, 20 * filled):
        detail = (
            f"A sheet reaches to row {height:,} and column {width:,}, and is nearly all empty. "
            "Delete the cells outside the table, or save it as CSV."
        )
        raise Refusal("limit_exceeded", detail)
    if width * height > _MAX_EMPTY_CELLS:
        file.check_unpacked(width * height * _CELL_BYTES)


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters.upper())))


def _load_sheet(file: File) -> CalamineSheet:
    """The sheet asked for, or else the first visible one that holds more than a note."""
    try:
        with file.path.open("rb") as data, CalamineWorkbook.from_filelike(data) as workbook:
            sheets = [s for s in workbook.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
            names = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
            if (wanted := file.options.sheet) is not None:
                if wanted not in (known := [sheet.name for sheet in sheets]):
                    listed = ", ".join(map(quoted, known[:20]))
                    detail = f"The workbook has no sheet {quoted(wanted)}. It has {listed}."
                    raise Refusal("invalid_parameter", detail)
                names = [wanted]
            narrow = None
            for name in names:
                sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
                if sheet.width > 1 and sheet.height > 1:
                    return sheet
                if sheet.height > (narrow.height if narrow else 0):
                    narrow = sheet
    except BaseException as error:
        # A panic in the library's Rust is no Exception, and its class cannot be imported.
        if isinstance(error, CalamineError | OSError) or type(error).__name__ == "PanicException":
            raise unreadable(_DAMAGED) from None
        raise
    if narrow is None:
        raise unreadable("The sheet is empty. Name the one that holds the table in `sheet`.")
    return narrow


def _top(sheet: CalamineSheet) -> int:
    return sheet.start[0] if sheet.start else 0


def _rows(sheet: CalamineSheet) -> Iterator[Sequence[object]]:
    """From row 1, so that numbers agree with Excel's, and from the first column in use."""
    return (row[-sheet.width :] for row in sheet.iter_rows(empty_as_none=True))


def _pieces(names: list[str], rows: Iterator[Sequence[object]]) -> Iterator[Piece]:
    while run := list(islice(rows, rows_in_a_piece(len(names)))):
        yield partial(_batch, names, run)


def _batch(names: list[str], rows: list[Sequence[object]]) -> pa.RecordBatch:
    return value_batch(names, list(zip(*rows, strict=True)))
