"""Writing to the terminal. Whatever came from a user or a server passes through `plain`."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from io import BytesIO
from pathlib import Path
from typing import IO

from rich import box
from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.segment import Segment
from rich.table import Table
from rich.text import Text

Cell = Text | str | float | datetime | None

# Control characters start escape sequences and forge lines; the others reorder what follows them.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_UNWRAPPED = 10_000
_GAP = "  "


def printable(text: str) -> str:
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def plain(cell: Cell, style: str = "") -> Text:
    """Text that is shown as it is, never read as markup or escapes."""
    if isinstance(cell, Text):
        return cell
    if cell is None:
        return Text("-", "dim")
    if isinstance(cell, datetime):
        return Text(f"{cell.astimezone():%Y-%m-%d %H:%M}", style)
    return Text(printable(cell) if isinstance(cell, str) else number(cell), style)


def number(value: float) -> str:
    if isinstance(value, int):
        return f"{value:,}"
    return f"{value:.4f}" if value == 0 or 1e-3 <= abs(value) < 1e6 else f"{value:.2e}"


def table(headings: Sequence[str], rows: Iterable[Sequence[Cell]]) -> RenderableType:
    """Columns that hold numbers are set to the right."""
    listed = list(rows)
    numeric = [
        any(isinstance(row[at], int | float) for row in listed) for at in range(len(headings))
    ]
    return _Table(list(map(plain, headings)), [list(map(plain, row)) for row in listed], numeric)


@dataclass(frozen=True)
class _Table:
    """Rich takes ten times as long over 5,000 rows, so it lays out only a table that must fold."""

    headings: list[Text]
    rows: list[list[Text]]
    numeric: list[bool]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        columns = zip(self.headings, *self.rows, strict=True)
        widths = [max(cell.cell_len for cell in column) for column in columns]
        width = sum(widths) + len(_GAP) * (len(widths) - 1)
        if width > options.max_width or options.ascii_only:
            yield self.folded()
            return
        yield from self._line(
            console, widths, [plain(each.plain, "bold") for each in self.headings]
        )
        yield Segment("─" * width + "\n")
        for row in self.rows:
            yield from self._line(console, widths, row)

    def folded(self) -> Table:
        grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for heading, numeric in zip(self.headings, self.numeric, strict=True):
            grid.add_column(heading, justify="right" if numeric else "left", overflow="fold")
        for row in self.rows:
            grid.add_row(*row)
        return grid

    def _line(self, console: Console, widths: list[int], cells: list[Text]) -> Iterator[Segment]:
        for at, (cell, width, numeric) in enumerate(zip(cells, widths, self.numeric, strict=True)):
            padding = " " * (width - cell.cell_len)
            text = _GAP * bool(at) + (padding + cell.plain if numeric else cell.plain + padding)
            yield Segment(text, console.get_style(cell.style) if cell.style else None)
        yield Segment.line()


def console(stderr: bool = False) -> Console:
    # Lines that go to a pipe or a file stay whole, for grep.
    watched = (sys.stderr if stderr else sys.stdout).isatty()
    return Console(stderr=stderr, markup=False, emoji=False, width=None if watched else _UNWRAPPED)


def note(message: RenderableType) -> None:
    """For the person at the terminal. Standard output is kept for the result."""
    console(stderr=True).print(plain(message) if isinstance(message, str) else message)


@contextmanager
def file_output(path: Path | None) -> Iterator[Path | IO[bytes]]:
    """Where a file goes: to `path`, else to standard output, made printable for a terminal."""
    if path or not sys.stdout.isatty():
        yield path or sys.stdout.buffer
        return
    held = BytesIO()
    yield held
    for line in held.getvalue().splitlines():
        print(printable(line.decode(errors="replace")))
