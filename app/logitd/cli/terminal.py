"""Writing to the terminal. Whatever came from a user or a server passes through `plain`."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from io import BytesIO
from pathlib import Path
from typing import IO

from rich import box
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

Cell = Text | str | float | datetime | None

# Control characters start escape sequences and forge lines; the others reorder what follows them.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_UNWRAPPED = 10_000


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


def table(headings: Sequence[str], rows: Iterable[Sequence[Cell]]) -> Table:
    """Columns that hold numbers are set to the right."""
    listed = list(rows)
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, heading in enumerate(headings):
        numeric = any(isinstance(row[index], int | float) for row in listed)
        grid.add_column(plain(heading), justify="right" if numeric else "left", overflow="fold")
    for row in listed:
        grid.add_row(*map(plain, row))
    return grid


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
