"""Rows at either end of a table that are no data: units, questions, notes and totals.

A row is data if its cells are like those of their columns. It is a note if none is, and a total
if its only such cells are numbers that were computed from the other rows.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from logitd.errors import Refusal
from logitd.schemas.datasets import CellFormat
from logitd.tables.cells.cells import quoted, read_number
from logitd.tables.cells.columns import Floats, numbers
from logitd.tables.formats.forms import GAP, NUMBER, are_numbers, are_repeated, form_of

Places = NDArray[np.intp]
Cell = str | float | None
Item = TypeVar("Item")

# A label is never needed for a sum or a mean. It allows for one that is stale or roughly rounded,
# and for statistics such as the maximum, which a row of data may equal too.
TOTAL_WORDS = re.compile(r"(?i)total|^sum\b|summe|gesamt|合計|合计|итого")
_LABEL = re.compile(
    r"(mean|average|avg|median|min(imum)?|max(imum)?|s\.?d|std? ?(dev)?|standard deviation"
    r"|count|n|rows|records)\W*"
)
CELL_FORMATS = (CellFormat(thousands=","), CellFormat(decimal=",", thousands="."))
SAMPLE_ROWS = 40
_QUICK_ROWS = 12
# Of fewer rows than this, a row of data is a statistic by chance too often.
_FEWEST_ROWS = 5
# A row is judged by this many of its first and last cells, and of its gaps.
_JUDGED = 6


@dataclass
class _Column:
    """The cells near one end, the outermost first. Those past `depth` are taken to be data."""

    cells: list[Cell]
    depth: int

    def __post_init__(self) -> None:
        self.forms = list(map(form_of, self.cells))
        self.counts = Counter(self.forms)
        self.inner = self.forms[self.depth :]
        self.numeric = are_numbers(self.inner)


@dataclass
class _Row:
    depth: int
    # The columns of numbers in which it has one.
    numbers: list[int] = field(default_factory=list)
    words: list[str] = field(default_factory=list)
    has_known_word: bool = False
    # Its cells that are unlike their columns.
    new_levels: int = 0
    gaps: int = 0
    # Words among numbers, and a line of the wrong length.
    faults: int = 0

    @property
    def unlike(self) -> int:
        return self.new_levels + self.gaps + self.faults

    @property
    def labelled(self) -> bool:
        return any(TOTAL_WORDS.search(word) or _LABEL.fullmatch(word) for word in self.words)

    @property
    def is_note(self) -> bool:
        # A name and nothing else may be a row with gaps.
        is_name = len(self.words) < 2 and len("".join(self.words).split()) < 3
        telling = self.faults or self.new_levels or not is_name
        return not self.numbers and self.unlike >= 2 and bool(telling)


@dataclass
class End:
    batch: pa.RecordBatch
    # The table's rows, from this end inwards.
    places: Places
    most: int
    # Whether they are all of its rows, so that a sum can be checked.
    whole: bool
    ragged: Collection[int]
    _columns: dict[int, _Column] = field(default_factory=dict)

    def outside(self) -> tuple[Places, Places]:
        """The places of the totals at this end, and of the other rows that are no data."""
        self.most = min(self.most, len(self.places) // 2, len(self.places) - 2)
        rows: list[_Row] = []
        if self.most < 1 or self._is_plain():
            return self.places[:0], self.places[:0]
        while len(rows) < self.most and not self._is_data(row := self._row(len(rows))):
            rows.append(row)
        while rows and not self._are_outside(rows):
            rows.pop()
        if rows and not any(row.numbers or row.gaps or row.faults for row in rows):
            raise self._ambiguous(rows[-1])
        places, computed = self.places[: len(rows)], np.array([bool(r.numbers) for r in rows], bool)
        return places[computed], places[~computed]

    def _is_plain(self) -> bool:
        """A quick look that settles most tables of numbers: the outermost row is like any other."""
        place = int(self.places[0])
        if place in self.ragged or any(form != NUMBER for form in self._forms(place)):
            return False
        near = pa.array(np.append(place, self.places[self.most :][:_QUICK_ROWS]))
        columns = (cells.take(near).to_pylist() for cells in judged(self._arrays))
        return not any(_is_far_out(cells[0], cells[1:]) for cells in columns)

    def _is_data(self, row: _Row) -> bool:
        return row.has_known_word or not (row.words or self._stands_out(row))

    def _stands_out(self, row: _Row) -> bool:
        columns = (self._column(at).cells for at in row.numbers)
        far_out = (_is_far_out(cells[row.depth], cells[self.most :]) for cells in columns)
        return bool(row.unlike or row.labelled or any(far_out))

    def _are_outside(self, rows: list[_Row]) -> bool:
        """The innermost row must be no data on its own evidence, and the others must agree."""
        inner, size = rows[-1], len(rows)
        if not inner.is_note and not self._is_total(inner, size):
            beside_total = inner.unlike and self._is_computed(inner, size)
            if not beside_total or not any(self._is_total(row, size) for row in rows):
                return False
        return all(
            row.unlike >= max(len(row.numbers), 1)
            or row.labelled
            or self._is_computed(row, size)
            or self._is_total(row, size)
            or any("fraction" in each for each in self._statistics(row, size))
            for row in rows[:-1]
        )

    def _is_computed(self, row: _Row, size: int) -> bool:
        found = self._statistics(row, size)
        return bool(found and set.intersection(*found) - {"new", "fraction", "far"})

    def _is_total(self, row: _Row, size: int) -> bool:
        if not row.numbers or not self._stands_out(row):
            return False
        found = self._statistics(row, size)
        some = set.union(*found)
        # Where the other rows are not all at hand, any number that is not among them may be one.
        sums_or_means = all(each & {"sum", "mean", "" if self.whole else "new"} for each in found)
        if row.labelled:
            return sums_or_means or "far" in some or self._is_computed(row, size)
        telling = bool(some & {"far", "fraction"})
        if len(self.places) - size < _FEWEST_ROWS:
            return sums_or_means and (telling if self.whole else "far" in some)
        if len(found) > 1 and (telling or row.unlike > 1) and self._is_computed(row, size):
            return True
        if row.unlike and self.whole:
            exact = any({"sum", "far"} <= each for each in found)
            return exact or (sums_or_means and "new" in some)
        return sums_or_means and telling

    def _statistics(self, row: _Row, size: int) -> list[set[str]]:
        """For each of its numbers, what it is to those of the rows past the first `size`."""
        places = np.append(self.places[row.depth], self.places[size:])
        found = [set[str]() for _ in row.numbers]
        for at, names in zip(row.numbers, found, strict=True):
            cells = self.batch.column(at).take(places)
            for cell_format in CELL_FORMATS:
                with suppress(Refusal), np.errstate(all="ignore"):
                    values = numbers(cells, cell_format, "", 0)
                    names |= _relations(values[0], values[1:], row)
        return found

    def _row(self, depth: int) -> _Row:
        place = int(self.places[depth])
        row = _Row(depth, faults=int(place in self.ragged))
        held = [form != GAP for form in self._forms(place)]
        filled, empty = np.flatnonzero(held).tolist(), np.flatnonzero(np.logical_not(held)).tolist()
        for at in sorted({*filled[:_JUDGED], *filled[-_JUDGED:], *empty[:_JUDGED]}):
            column = self._column(at)
            form = column.forms[depth]
            if form == GAP:
                row.gaps += GAP not in column.inner
            elif column.numeric and form == NUMBER:
                row.numbers.append(at)
            elif form in column.inner or (column.counts[form] > 1 and not column.numeric):
                return _Row(depth, has_known_word=True)
            else:
                row.words.append(form)
                row.faults += column.numeric
                row.new_levels += not column.numeric and are_repeated(column.inner)
        return row

    def _forms(self, place: int) -> Iterator[str]:
        return (form_of(cells[place].as_py()) for cells in self._arrays)

    @cached_property
    def _arrays(self) -> list[pa.Array]:
        return list(self.batch.columns)

    def _column(self, at: int) -> _Column:
        if at not in self._columns:
            near = self.places[: self.most + SAMPLE_ROWS]
            self._columns[at] = _Column(self._arrays[at].take(near).to_pylist(), self.most)
        return self._columns[at]

    def _ambiguous(self, row: _Row) -> Refusal:
        place = int(self.places[row.depth])
        cells = ", ".join(str(cells[place].as_py()) for cells in self._arrays[:_JUDGED])
        detail = (
            f"The row {quoted(cells)} is unlike the rest in every column. If it is no data, list "
            "it in `skip_rows`, such as 2 for the file's second row or -1 for its last. If it is "
            "data, set `skip_rows` to 0."
        )
        return Refusal("ambiguous_file", detail, place + 1)


def judged(columns: list[Item]) -> list[Item]:
    return columns[:_JUDGED] + columns[_JUDGED:][-_JUDGED:]


def _is_far_out(cell: Cell, others: list[Cell]) -> bool:
    """As a sum would be, or a mean among whole numbers."""
    value, values = _value(cell), [each for each in map(_value, others) if each == each] or [0.0]
    is_fraction = bool(value % 1) and not any(each % 1 for each in values)
    return is_fraction or abs(value) > 2 * max(map(abs, values))


def _value(cell: Cell) -> float:
    try:
        return float(cell or 0)
    except ValueError:
        with suppress(Refusal):
            return read_number(cell, CELL_FORMATS[0]) or 0.0
        return 0.0


def _relations(value: float, others: Floats, row: _Row) -> set[str]:
    """The statistics of the others that the value equals, as far as its digits go."""
    if not len(others := others[~np.isnan(others)]):
        return set()
    statistics = {
        "sum": others.sum(),
        "mean": others.mean(),
        "count": len(others),
        "min": others.min(),
        "max": others.max(),
        "median": np.median(others),
        "sd": others.std(),
        "sample sd": others.std() * np.sqrt(len(others) / max(len(others) - 1, 1)),
    }
    decimals = len(np.format_float_positional(value).partition(".")[2])
    rounded = decimals or (abs(value) >= 10 and (row.labelled or len(row.numbers) > 1))
    rounding = 0.5 * 10.0**-decimals if rounded else 0
    found = {
        name
        for name, exact in statistics.items()
        if abs(value - exact) <= rounding + 1e-9 * abs(exact)
    }
    if value not in others:
        found.add("new")
    if decimals and not (others % 1).any():
        found.add("fraction")
    if abs(value) >= 0.999 * abs(others.sum()) > np.abs(others).max() * (1 if row.labelled else 2):
        found.add("far")
    return found
