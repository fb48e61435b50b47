"""How far a zipped workbook's sheets reach, found before the library is asked to load one.

The library keeps a sheet as a full rectangle, so a stray value in a far corner would make it ask
for more memory than exists.
"""

import re
from dataclasses import dataclass, field
from typing import IO
from xml.parsers import expat

from logitd.errors import Refusal
from logitd.tables.formats.file import PIECE_BYTES, File

_CELL_BYTES = 32
_MAX_EMPTY_CELLS = 2**24
_FILLED_CELL = re.compile(rb"""r=["']([A-Za-z]{1,7})(\d{1,10})["'][^>]{0,99}+(?<!/)>""")

# The row and column of its first cell and of its last, from 0.
Range = tuple[tuple[int, int], tuple[int, int]]


@dataclass
class Extent:
    width: int = 0
    height: int = 0
    filled: int = 0
    merged: list[Range] = field(default_factory=list)

    def check(self, file: File) -> None:
        if self.width * self.height > max(_MAX_EMPTY_CELLS, 20 * self.filled):
            detail = (
                f"A sheet reaches to row {self.height:,} and column {self.width:,}, and is nearly "
                "all empty. Delete the cells outside the table, or save it as CSV."
            )
            raise Refusal("limit_exceeded", detail)
        if self.width * self.height > _MAX_EMPTY_CELLS:
            file.check_unpacked(self.width * self.height * _CELL_BYTES)


def xlsx_extent(sheet: IO[bytes]) -> Extent:
    extent, rest = Extent(), b""
    while block := sheet.read(PIECE_BYTES):
        data = rest + block
        rest = data[-200:]
        if cells := _FILLED_CELL.findall(data):
            columns, rows = map(set, zip(*cells, strict=True))
            extent.width = max(extent.width, *map(_column_number, columns))
            extent.height = max(extent.height, *map(int, rows))
            extent.filled += len(cells)
    return extent


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters.upper())))


def ods_extents(content: IO[bytes]) -> dict[str, Extent]:
    """By sheet, with the merged cells, which the library reports for Excel's formats alone."""
    extents, extent = dict[str, Extent](), Extent()
    rows = columns = 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal extent, rows, columns
        if tag == "table:table":
            extent, rows = extents.setdefault(attributes.get("table:name", ""), Extent()), 0
        elif tag == "table:table-row":
            rows, columns = rows + int(attributes.get("table:number-rows-repeated", 1)), 0
        elif tag in ("table:table-cell", "table:covered-table-cell"):
            columns += int(attributes.get("table:number-columns-repeated", 1))
            if "office:value-type" in attributes:
                extent.width, extent.height = max(extent.width, columns), rows
                extent.filled += 1
            if (more := int(attributes.get("table:number-rows-spanned", 1)) - 1) > 0:
                extent.merged.append(((rows - 1, columns - 1), (rows - 1 + more, columns - 1)))

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    parser.ParseFile(content)
    return extents
