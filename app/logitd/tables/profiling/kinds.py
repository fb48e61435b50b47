"""What type a column of text is, and what its cells show about how they are written."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from logitd.schemas.datasets import CellFormat, ColumnType, DateOrder, DecimalMark, Period
from logitd.tables.cells.cells import (
    DIGIT_CODE,
    FALSE_WORDS,
    MISSING_LEVELS,
    MISSING_NUMBERS,
    TRUE_WORDS,
    USUAL_MARKERS,
)
from logitd.tables.cells.columns import Floats, has_byte
from logitd.tables.cells.dates import DAY, parse_date
from logitd.tables.cells.numerals import Numeral, parse_numeral
from logitd.tables.formats.header import name_words
from logitd.tables.profiling.codes import Lists, are_zero_padded, as_lists, differ_by_trailing_zeros
from logitd.tables.profiling.counts import CellCounts, Shape
from logitd.tables.storage.parts import Numbers

# Up to this many distinct numbers may be grades or sizes, beside levels such as 3+.
FEW = 12

_SAMPLE = 32
_MAX_SHAPES = 2_000
_MAX_CODES = 50_000
_PADDED_DECIMAL = r"^0\d+\.\d+$"
_CODE = re.compile(DIGIT_CODE)
# An event names a date alone or before "on": `jobs_created` is a count.
_EVENT = "born|joined|hired|registered|enrolled|created|updated|modified"
_DATE_NAME = re.compile(
    rf"^(day|{_EVENT})$|({_EVENT}) on$|^date |(?<!to )\b(date|datetime|timestamp|dob|at)$"
)
_DAY_AND_MONTH = r"^\D*(?P<first>\d\d?)[-/.](?P<next>\d\d?)[-/.]\d\d"
_SHORT_YEAR = r"^\d\d?(?:[-/.]\d\d?[-/.]|[-/ ]?[A-Za-z]{3,9}[-/ ]?)(?P<year>\d\d)(?:$|[ ,:])"
_UNSPACED_SCRIPT = re.compile(
    r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]"
)


@dataclass(frozen=True)
class Kind:
    type: ColumnType
    markers: frozenset[str] = frozenset()
    numeric: bool = False
    boolean: bool = False
    unit: str | None = None
    # The decimal marks and date orders that some cell proves.
    decimals: frozenset[DecimalMark] = frozenset()
    orders: frozenset[DateOrder] = frozenset()
    first_year: int = CellFormat().first_year
    # The marks among the digits, and a cell such as 1.234 that has two readings.
    marks: frozenset[str] = frozenset()
    doubtful: str | None = None
    # A cell such as 1,2, in a column whose commas may separate choices, and how likely that is.
    may_be_list: str | None = None
    lists: Lists | None = None
    verbatim: bool = False
    period: Period | None = None
    level_order: tuple[str, ...] = ()

    def as_levels(self) -> "Kind":
        """For cells that read as numbers or dates, and are known to be neither."""
        return Kind("categorical", self.markers | USUAL_MARKERS, verbatim=self.verbatim)


def classify(counted: CellCounts) -> Kind:
    unsure = counted.among(MISSING_NUMBERS | MISSING_LEVELS)
    markers = frozenset(cell for cell in unsure if cell.lower() in MISSING_LEVELS)
    values = counted.without(unsure)
    sample = values.spread(_SAMPLE)
    if len(unsure) == len(markers) and _is_boolean(values, sample):
        return Kind("categorical", markers | USUAL_MARKERS, boolean=True)
    digits = sum(bool(re.search(r"\d", cell[:30])) for cell, _ in sample) > len(sample) / 4
    dotted = digits and len(values) <= _MAX_CODES and has_byte(values.cells, ".")
    verbatim = dotted and differ_by_trailing_zeros(values.cells)
    if digits and (kind := _as_numbers(values, sample) or _as_dates(values, sample)):
        return replace(kind, markers=kind.markers | markers, verbatim=kind.verbatim or verbatim)
    markers |= USUAL_MARKERS
    if _is_prose(values, sample):
        return Kind("text", markers)
    levels = _markers_that_are_levels(markers, [cell for cell, _ in sample])
    verbatim = verbatim or (dotted and values.has_match(_PADDED_DECIMAL))
    return Kind("categorical", markers - levels, verbatim=verbatim)


def classify_numbers(name: str, numbers: Numbers) -> Kind:
    """A column named as a date is one if it holds a spreadsheet's serial days, or 20250304."""
    low, high = numbers.span.low, numbers.span.high
    days = 20_000 <= low <= high < 60_000 or 19_000_101 <= low <= high <= 21_001_231
    dated = days and _DATE_NAME.search(name_words(name))
    decimals = numbers.marks if numbers.settled else frozenset()
    return Kind("date" if dated else "numeric", numbers.markers, numeric=True, decimals=decimals)


def are_months(moments: Floats) -> bool:
    """Whether dates are all the same day of their month, or all the last."""
    if len(moments) < 3 or (moments % DAY).any():
        return False
    days = (moments // DAY).astype(np.int64).astype("datetime64[D]")
    return any(not np.ptp(day - day.astype("datetime64[M]")) for day in (days, days + 1))


def _markers_that_are_levels(markers: frozenset[str], others: list[str]) -> set[str]:
    """No program writes Na or Nan for a gap. Among other short codes, NA is Namibia."""
    if not others:
        return set()
    pairs = sum(bool(re.fullmatch("[A-Za-z]{2}", cell)) for cell in others) / len(others)
    short = pairs >= (0.5 if max(map(len, others)) <= 2 else 0.8)
    codes = short or all(re.fullmatch("[A-Z]{2,5}", cell) for cell in others)
    names = {cell for cell in markers if cell.isalpha() and cell.istitle()}
    if codes and not all(cell.istitle() for cell in others):
        return names | {cell for cell in markers if cell.lower() == "na"}
    return names


def _is_boolean(values: CellCounts, sample: list[tuple[str, int]]) -> bool:
    words = {cell.lower() for cell, _ in sample}
    # Letters of both pairs, such as n beside f, are codes of something else.
    letters = words & set("tfyn")
    return (
        len(sample) == len(values)
        and words <= TRUE_WORDS | FALSE_WORDS
        and bool(words & TRUE_WORDS and words & FALSE_WORDS and words - {"0", "1"})
        and (letters <= set("tf") or letters <= set("yn"))
    )


def _as_numbers(values: CellCounts, sample: list[tuple[str, int]]) -> Kind | None:
    if sum(parse_numeral(cell) is not None for cell, _ in sample) <= len(sample) / 4:
        return None
    shapes = values.shapes(_MAX_SHAPES)
    # A ledger writes 50- for a loss, but where every cell is so, they are bands such as ages.
    if all(shape.example.endswith("-") for shape in shapes):
        return None
    parsed = [(shape, numeral) for shape in shapes if (numeral := parse_numeral(shape.example))]
    units: Counter[str] = Counter()
    for shape, numeral in parsed:
        if numeral.unit:
            units[numeral.unit] += shape.cells
    # A unit follows many numbers, and nearly all. 4G is a level, and 1.5k beside 900 is no 1.5.
    enough = max(FEW, 0.9 * len(values))
    unit = next((unit for unit, cells in units.most_common(1) if cells > enough), None)
    fitting = [(shape, numeral) for shape, numeral in parsed if numeral.unit in (None, unit)]
    if not _mostly_numbers([shape for shape, _ in fitting], shapes):
        return None
    numerals = [numeral for _, numeral in fitting]
    marks = frozenset(mark for numeral in numerals for mark in ".," if mark in numeral.digits)
    cells = [cell for cell, _ in values.spread(_MAX_SHAPES)] if marks == {","} else []
    lists = None if unit else as_lists(cells, values.rows)
    padded = marks == {"."} and are_zero_padded([shape for shape, _ in fitting])
    codes = not marks and any(_CODE.fullmatch(shape.example) for shape, _ in fitting)
    codes = codes or padded or lists == "proven"
    return Kind(
        "categorical" if codes else "numeric",
        markers=USUAL_MARKERS if codes else frozenset(),
        numeric=not codes,
        unit=unit,
        decimals=frozenset(n.marks[0] for n in numerals if len(n.marks) == 1),
        marks=marks,
        doubtful=next((shape.example for shape, n in fitting if _is_doubtful(n)), None),
        may_be_list=next(cell for cell in cells if "," in cell) if lists and not codes else None,
        lists=lists,
        verbatim=padded,
    )


def _is_doubtful(numeral: Numeral) -> bool:
    return len(numeral.marks) == 2 and ("." in numeral.digits or "," in numeral.digits)


def _mostly_numbers(numbers: list[Shape], every: list[Shape]) -> bool:
    """Whether the other cells are typing errors, to be refused, and no sign that all are levels."""
    cells, rows = sum(s.cells for s in numbers), sum(s.rows for s in numbers)
    other_cells, other_rows = sum(s.cells for s in every) - cells, sum(s.rows for s in every) - rows
    if cells <= FEW:
        return other_rows <= rows / 100 or (other_rows == 1 and cells > 2)
    return other_rows <= rows / 9 or other_cells <= min(3, cells / FEW)


def _as_dates(values: CellCounts, sample: list[tuple[str, int]]) -> Kind | None:
    dates = [(date, count) for cell, count in sample if (date := parse_date(cell))]
    rows = sum(count for _, count in dates)
    if len(dates) < 0.8 * len(sample) and rows < 0.9 * sum(count for _, count in sample):
        return None
    periods: Counter[Period | None] = Counter()
    for date, count in dates:
        periods[date.period] += count
    found = _fields(values.cells, _DAY_AND_MONTH)
    places: dict[DateOrder, str] = {"dmy": "first", "mdy": "next"}
    votes = {
        order: pc.sum(pc.greater(found.field(place).cast(pa.int8()), 12)).as_py() or 0
        for order, place in places.items()
    }
    # Cells in the rarer order are then refused by name.
    order = max(votes, key=votes.__getitem__)
    orders = frozenset([order] if votes[order] else [])
    period = max(periods, key=periods.__getitem__)
    return Kind("date", orders=orders, first_year=_first_year(values), period=period)


def _first_year(values: CellCounts) -> int:
    """Two-digit years begin at 1950, unless they run on below it, as births in 48, 49 and 50 do."""
    found = pc.unique(_fields(values.cells, _SHORT_YEAR).field("year"))
    years, usual = sorted(map(int, found.to_pylist())), Kind.first_year
    if not years or years[-1] < usual % 100:
        return usual
    before, after = max(pairwise([years[-1] - 100, *years]), key=lambda gap: gap[1] - gap[0])
    return min(usual, 1900 + max(before + after + 1, 0) // 2)


def _fields(cells: pa.Array, pattern: str) -> pa.StructArray:
    """Matching is several times quicker than extracting, and most columns have no match."""
    return pc.extract_regex(cells.filter(pc.match_substring_regex(cells, pattern)), pattern)


def _is_prose(values: CellCounts, sample: list[tuple[str, int]]) -> bool:
    """Sentences, as against names and labels: many words, mostly in lower case, seldom repeated."""
    if len(values) < min(max(values.rows / 2, 4), 50):
        return False
    texts = [cell[:400] for cell, _ in sample]
    words = [word for text in texts for word in text.split() if any(map(str.isalpha, word))]
    unspaced = sum(len(_UNSPACED_SCRIPT.findall(text)) for text in texts) / 2
    length = (len(words) + unspaced) / len(texts)
    capitals = sum(word.lstrip("(\"'")[:1].isupper() for word in words)
    return length >= 7 or (length >= 2.5 and capitals <= 0.6 * (len(words) + unspaced))
