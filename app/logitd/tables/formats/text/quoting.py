"""Where the rows of delimited text end, and its quotes put in the form that Arrow reads.

Arrow alone would keep the quotes of `, "x"`, and after a quote that never closes it would swallow
rows without a word. A quote opens a cell only at the cell's start, so an inch mark is text.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

_INSIDE = rb'((?:[^"]++|"")*+)'
_SPACED = re.compile(rb"""(?<![^ \r\n])(?:("%b")|'([^'\r\n]*+)'(?![^ \r\n]))|( ++)""" % _INSIDE)


@dataclass(frozen=True)
class Cut:
    rows: bytes
    # What follows the last whole row.
    rest: bytes
    # Where, in `rest`, a quote opens that is still open.
    open_quote: int | None
    # More text cannot close that quote: it runs into the opening of a later cell.
    broken: bool


def cut_rows(data: bytes, delimiter: bytes, final: bool) -> Cut:
    if b'"' not in data:
        end = len(data) if final else _last_line(data)
        return Cut(data[:end], data[end:], None, False)
    quotes = _regular_quotes(data, delimiter)
    if quotes is None and (unspaced := _without_spaces(data, delimiter, final)):
        return unspaced
    regular, broken = quotes is not None, False
    if quotes is None:
        quotes, broken = _irregular_quotes(data, delimiter)
    end = _end_of_rows(data, quotes, final)
    rows = data[:end] if regular else _quoted_cell(delimiter).sub(_regular_cell, data[:end])
    return Cut(rows, data[end:], int(quotes[-1]) - end if len(quotes) % 2 else None, broken)


def split_rows(rows: bytes, delimiter: bytes, most: int) -> Iterator[tuple[list[str], int]]:
    """Each row's cells, and where it ends. It stops at a row with more than `most` cells."""
    mark, cells = re.escape(delimiter), list[str]()
    pattern = rb'(?:"%b"|([^%b\r\n]*+))(?:(%b)|\r\n?|\n|\Z)' % (_INSIDE, mark, mark)
    for match in re.finditer(pattern, rows):
        inside, plain, more = match.groups()
        if match.start() == len(rows) and not cells:
            return
        cells.append((plain if inside is None else inside.replace(b'""', b'"')).decode())
        if not more or len(cells) > most:
            yield cells, match.end()
            cells = []


def row_ends(rows: bytes, delimiter: bytes) -> Iterator[int]:
    mark = re.escape(delimiter)
    cell = rb'(?:"%b"|[^%b\r\n]*+)' % (_INSIDE.replace(b"(", b"(?:", 1), mark)
    pattern = rb"(?!\Z)%b(?:%b%b)*+(?:\r\n?|\n|\Z)" % (cell, mark, cell)
    return (match.end() for match in re.finditer(pattern, rows))


def single_spaced(rows: bytes) -> bytes:
    """As R's read.table splits: a run of spaces is one delimiter, and either quote makes a cell."""
    if b'"' not in rows and b"'" not in rows:
        return b"\n".join([b" ".join(line.split()) for line in rows.splitlines()] + [b""])

    def tidy(match: re.Match[bytes]) -> bytes:
        double, _, single, spaces = match.groups()
        if spaces:
            beside = rows[match.start() - 1 : match.start()], rows[match.end() : match.end() + 1]
            return b"" if any(side in b"\r\n" for side in beside) else b" "
        return double or b'"%b"' % single.replace(b'"', b'""')

    return _SPACED.sub(tidy, rows)


def count_lines(data: bytes) -> int:
    lone_returns = data.count(b"\r") - data.count(b"\r\n") if b"\r" in data else 0
    return data.count(b"\n") + lone_returns


def _end_of_rows(data: bytes, quotes: NDArray[np.intp], final: bool) -> int:
    if final and len(quotes) % 2 == 0:
        return len(data)
    end = _last_line(data)
    if np.searchsorted(quotes, end) % 2 == 0:
        return end
    text = np.frombuffer(data, np.uint8, end)
    ends = np.flatnonzero((text == ord("\n")) | (text == ord("\r")))
    return int(ends[np.searchsorted(quotes, ends) % 2 == 0].max(initial=-1)) + 1


def _last_line(data: bytes) -> int:
    newline = data.rfind(b"\n")
    # A last \r may be half of a \r\n.
    return max(newline, data.rfind(b"\r", newline + 1, -1)) + 1


def _regular_quotes(data: bytes, delimiter: bytes) -> NDArray[np.intp] | None:
    """The places of the quotes, if they take turns to open at a cell's start and close at its end.

    A doubled quote counts as closing and opening again.
    """
    text = np.frombuffer(data, np.uint8)
    quotes = np.flatnonzero(text == ord('"'))
    outside = quotes + 1
    outside[::2] -= 2
    beside = text.take(outside, mode="clip").tobytes()
    return None if beside.translate(None, b'"\r\n' + delimiter) else quotes


def _without_spaces(data: bytes, delimiter: bytes, final: bool) -> Cut | None:
    """For `, "x"`: without the space before each, the quotes may be regular."""
    text = np.frombuffer(data, np.uint8)
    opening = np.flatnonzero(text == ord('"'))[::2]
    spaces = opening[opening > 0] - 1
    spaces = spaces[text[spaces] == ord(" ")]
    if delimiter == b" " or not len(spaces):
        return None
    tight = np.delete(text, spaces).tobytes()
    if (quotes := _regular_quotes(tight, delimiter)) is None:
        return None
    # A space between two quotes is not after a delimiter, and without it they would be one.
    if (text[spaces[spaces > 0] - 1] == ord('"')).any():
        return None
    end = _end_of_rows(tight, quotes, final)
    removed = int(np.searchsorted(spaces - np.arange(len(spaces)), end))
    last = int(opening[-1]) - end - removed
    return Cut(tight[:end], data[end + removed :], last if len(quotes) % 2 else None, False)


def _irregular_quotes(data: bytes, delimiter: bytes) -> tuple[NDArray[np.intp], bool]:
    """Where quoted cells begin and end, up to one that is broken, and whether there is such."""
    places: list[int] = []
    for match in _quoted_cell(delimiter).finditer(data):
        places.append(match.start())
        inside, closed, tail = match.groups()
        if not closed or (tail.strip() and re.search(rb"[\r\n]", inside)):
            return np.array(places), bool(closed)
        places.append(match.end() - 1)
    return np.array(places, np.intp), False


@cache
def _quoted_cell(delimiter: bytes) -> re.Pattern[bytes]:
    edge = re.escape(delimiter) + rb"\r\n"
    padding = b"" if delimiter == b" " else b" *+"
    return re.compile(rb'(?<![^%b])%b"%b("?)([^%b]*+)' % (edge, padding, _INSIDE, edge))


def _regular_cell(match: re.Match[bytes]) -> bytes:
    # With text after the closing quote, as in `"Big" Joe`, the quotes are part of the cell.
    inside = match[0].lstrip().replace(b'"', b'""') if match[3].strip() else match[1]
    return b'"%b"' % inside
