"""Excel and OpenDocument workbooks. One sheet is held in memory whole."""

import zipfile
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from itertools import chain, islice
from pathlib import Path
from typing import Any
from xml.parsers.expat import ExpatError

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from logitd.errors import Refusal
from logitd.schemas.base import Notice
from logitd.schemas.datasets import Source
from logitd.tables.cells.cells import listed, quoted
from logitd.tables.formats.file import Contents, File, unreadable
from logitd.tables.formats.header import SAMPLE_ROWS, column_names, find_header
from logitd.tables.formats.packing import DAMAGE
from logitd.tables.formats.sheets.extents import Extent, Range, ods_extents, xlsx_extent
from logitd.tables.formats.values import row_pieces, value_text

# A sheet of more rows than this is no cover; nor is one with fewer, if so many have a number.
_COVER_ROWS = 30
_COVER_NUMBERS = 7
_DAMAGED = "The workbook is damaged or has a password. Save it again as xlsx, or as CSV."


def read_xls(file: File) -> Contents:
    return _read(file, "xls", {})


def read_zipped(file: File) -> Contents:
    try:
        with zipfile.ZipFile(file.seekable()) as archive:
            file.check_unpacked(sum(member.file_size for member in archive.infolist()))
            names = archive.namelist()
            if any(name.endswith("workbook.xml") for name in names):
                kind, extents = "xlsx", {name: xlsx_extent(archive.open(name)) for name in names}
            elif "content.xml" in names:
                kind, extents = "ods", ods_extents(archive.open("content.xml"))
            else:
                raise unreadable("The file is xlsb, or is packed twice. Save it as xlsx or CSV.")
    except (*DAMAGE, ExpatError, LookupError):
        raise unreadable(_DAMAGED) from None
    for extent in extents.values():
        extent.check(file)
    return _read(file, kind, extents)


def _read(file: File, kind: str, extents: Mapping[str, Extent]) -> Contents:
    source = Source(format=kind)
    sheet = _load_sheet(file, source)
    file.check_columns(sheet.width)
    top, left = sheet.start or (0, 0)
    merged = extents[sheet.name].merged if kind == "ods" else sheet.merged_cell_ranges
    # From row 1, so that numbers agree with the spreadsheet's, and from the first column in use.
    rows = _unmerged(
        (row[-sheet.width :] for row in sheet.iter_rows(empty_as_none=True)), merged, left
    )
    first = list(islice(rows, (file.options.header_row or top) + SAMPLE_ROWS))
    texts = [[value_text(cell) or "" for cell in row] for row in first]
    number = source.header_row = find_header(texts, file.options)
    header = texts[number - 1] if number else None
    names = column_names(header, sheet.width)
    above = number or top
    pieces = row_pieces(names, chain(first[above:], rows))
    return Contents(source, names, pieces, header=header, rows_above=above)


def _load_sheet(file: File, source: Source) -> CalamineSheet:
    try:
        with ExitStack() as stack:
            # Given a path, the library would go by its suffix.
            data = file.seekable()
            opened = stack.enter_context(data.open("rb")) if isinstance(data, Path) else data
            workbook = stack.enter_context(CalamineWorkbook.from_filelike(opened))
            sheets = [s for s in workbook.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
            known = [sheet.name for sheet in sheets]
            names = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
            if (wanted := file.options.sheet) is not None:
                if wanted not in known:
                    detail = f"The workbook has no sheet {quoted(wanted)}. It has {listed(known)}."
                    raise Refusal("invalid_parameter", detail)
                names = [wanted]
            merges = source.format != "ods"
            loaded = (workbook.get_sheet_by_name(name, load_merged_cells=merges) for name in names)
            sheet = _past_covers(file, loaded)
    except BaseException as error:
        # A panic in the library's Rust is no Exception, and its class cannot be imported.
        if isinstance(error, CalamineError | OSError) or type(error).__name__ == "PanicException":
            raise unreadable(_DAMAGED) from None
        raise
    source.sheet, source.other_sheets = sheet.name, [name for name in known if name != sheet.name]
    return sheet


def _past_covers(file: File, sheets: Iterator[CalamineSheet]) -> CalamineSheet:
    """The first sheet, unless it is a note or a small cover and a later one is twice its size."""

    def size(sheet: CalamineSheet) -> float:
        return (
            sheet.height * sheet.width if min(sheet.height, sheet.width) > 1 else sheet.height / 1e6
        )

    chosen = None
    for sheet in sheets:
        if size(sheet) > (2 * size(chosen) if chosen else 0):
            if chosen and size(chosen) > 2:
                detail = (
                    f"The sheet {quoted(sheet.name)} was read, and the small sheet "
                    f"{quoted(chosen.name)} before it was taken for a cover. `sheet` names another."
                )
                file.warn(Notice(code="sheet_guessed", detail=detail))
            chosen = sheet
        if chosen is sheet and sheet.width > 1 and not _may_be_cover(sheet):
            break
    if chosen is None:
        raise unreadable("The sheet is empty. Name the one that holds the table in `sheet`.")
    return chosen


def _may_be_cover(sheet: CalamineSheet) -> bool:
    numbered = (any(type(cell) in (int, float) for cell in row) for row in sheet.iter_rows())
    return sheet.height <= _COVER_ROWS and sum(numbered) <= _COVER_NUMBERS


def _unmerged(rows: Iterator[list[Any]], merged: list[Range], left: int) -> Iterator[Sequence[Any]]:
    """A cell that is merged down a column has its value in each of its rows."""
    starting = defaultdict(list)
    for (top, column), (bottom, _) in merged:
        starting[top].append((column - left, bottom))
    running: dict[int, tuple[object, int]] = {}
    for number, row in enumerate(rows):
        for column, (value, bottom) in running.items():
            if number <= bottom:
                row[column] = value
        for column, bottom in starting.get(number, ()):
            if 0 <= column < len(row):
                running[column] = row[column], bottom
        yield row
