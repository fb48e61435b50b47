"""What one cell means as a moment: seconds since 1970 in UTC.

A time with an offset is converted to UTC, and one without is taken to be UTC already, so the
server's own time zone never matters.
"""

import re
from dataclasses import dataclass
from datetime import date

from logitd.errors import Refusal
from logitd.schemas.datasets import CellFormat, DateOrder, Period
from logitd.tables.cells.cells import MISSING_NUMBERS, cell_text, invalid_cell, locate, read_number

DAY = 86_400
# Years 1 to 9999, less a margin for offsets.
EARLIEST, LATEST = -62_135_500_000, 253_402_200_000
# Spreadsheets count days. These are the years 1927 to 2173.
SERIALS = range(10_000, 100_000)
SERIAL_OF_1970 = 25_569

_EPOCH = date(1970, 1, 1).toordinal()
_MONTH_NAMES = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
MONTHS = {"sept": 9} | {
    spelt: number for number, name in enumerate(_MONTH_NAMES, 1) for spelt in (name, name[:3])
}
# A quarter is read as its first month.
_PERIODS = MONTHS | {"q1": 1, "q2": 4, "q3": 7, "q4": 10}

_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6}\.?,? )?"
_TIME = (
    r"(?:(?:t|,? |:| at )(?P<hour>\d\d?)[:.](?P<minute>\d\d)"
    r"(?:[:.](?P<second>\d\d)(?:[.,](?P<fraction>\d{1,9}))?)?(?: ?(?P<half>[ap])\.?m\.?)?"
    r" ?(?:z|utc|gmt)?(?:(?P<east>[+-]\d\d):?(?P<east_minutes>[0-5]\d)?)?(?: utc)?)?"
)
_DAY_FORMS = (
    r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
    r"(?P<first>\d\d?)(?P<mark>[-/.])(?P<next>\d\d?)[-/.](?P<year>\d{4})",
    r"(?P<first>\d\d?)(?P<mark>/)(?P<next>\d\d?)/(?P<year>\d\d)",
    # Two digits each, or version 1.2.10 would be a date.
    r"(?P<first>\d\d)(?P<mark>[-.])(?P<next>\d\d)(?P=mark)(?P<year>\d\d)",
    r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[-/ ]?(?P<month>[a-z]{3,9})\.?,?[-/ ]?(?P<year>\d{4}|\d\d)",
    r"(?P<month>[a-z]{3,9})\.?[- ](?P<day>\d\d?)(?:st|nd|rd|th)?,?[- ](?P<year>\d{4})",
    r"(?P<year>\d{4})[-/ ](?P<month>[a-z]{3,9})[-/ ](?P<day>\d\d?)",
    r"(?P<year>\d{4})年(?P<month>\d\d?)月(?P<day>\d\d?)日",
    r"(?P<year>(?:19|20)\d\d)-(?P<month>\d\d)",
    r"(?P<month>[a-z]{3,9}|q[1-4])[- ](?P<year>\d{4})",
    r"(?P<year>\d{4})[- ]?(?P<month>[a-z]{3,9}|q[1-4])",
)
_FORMS = [re.compile(_WEEKDAY + form + _TIME, re.ASCII) for form in _DAY_FORMS]
# C's `Tue Mar 4 09:30:00 2025` and ISO's `20250304T093000`, and their parts in a form above.
_REWRITES = (
    (
        re.compile(r"^([a-z]{3} [a-z]{3} \d\d?)( [\d:]{8}(?: utc| gmt| [+-]\d{4})?)( \d{4})$"),
        r"\1\3\2",
    ),
    (re.compile(r"^(\d{4})(\d\d)(\d\d)t(\d\d)(\d\d)(\d\d)"), r"\1-\2-\3t\4:\5:\6"),
)
_MAX_LENGTH = 70


@dataclass(frozen=True, slots=True)
class WrittenDate:
    # The moment under each order in which the cell is a real date. The key None stands for a
    # form such as 2025-03-04, which has one reading in any column.
    readings: dict[DateOrder | None, float]
    # Nobody puts the month first in 03.04.2025.
    dotted: bool
    period: Period | None


def read_moment(
    cell: object, cell_format: CellFormat, column: str | None = None, row: int | None = None
) -> float | None:
    text = cell_text(cell, cell_format, column, row)
    if text is None or text.lower() in MISSING_NUMBERS:
        return None
    if written := parse_date(text, cell_format.first_year):
        return _choose_reading(written, text, cell_format, column, row)
    if cell_format.numeric:
        number = read_number(cell, cell_format, column, row)
        if number is None:
            return None
        if (moment := _number_as_moment(number)) is not None:
            return moment
    raise invalid_cell(cell, "a date such as 2025-03-04 or 2025-03-04T10:15:00Z", column, row)


def parse_date(text: str, first_year: int = 2000) -> WrittenDate | None:
    if len(text) > _MAX_LENGTH:
        return None
    tidy = " ".join(text.lower().split())
    for pattern, usual in _REWRITES:
        if rewritten := pattern.match(tidy):
            tidy = rewritten.expand(usual) + tidy[rewritten.end() :]
    match = next(filter(None, (form.fullmatch(tidy) for form in _FORMS)), None)
    if match is None:
        return None
    parts = match.groupdict()
    candidates: dict[DateOrder | None, tuple[str, str]]
    if "first" in parts:
        candidates = {
            "dmy": (parts["next"], parts["first"]),
            "mdy": (parts["first"], parts["next"]),
        }
    else:
        candidates = {None: (parts["month"], parts.get("day", "1"))}
    readings = {
        order: moment
        for order, (month, day) in candidates.items()
        if (moment := _moment(match, month, day, first_year)) is not None
    }
    period: Period | None = None
    if "first" not in parts and "day" not in parts:
        period = "quarter" if parts["month"].startswith("q") else "month"
    return WrittenDate(readings, parts.get("mark") == ".", period) if readings else None


def _choose_reading(
    written: WrittenDate, text: str, cell_format: CellFormat, column: str | None, row: int | None
) -> float:
    readings, order = written.readings, cell_format.date_order
    if None in readings:
        return readings[None]
    if order is not None:
        if order not in readings:
            raise invalid_cell(text, f"a date in the column's `date_order`, {order}", column, row)
        return readings[order]
    if written.dotted and "dmy" in readings:
        return readings["dmy"]
    if len(set(readings.values())) == 1:
        return next(iter(readings.values()))
    detail = (
        f"{locate(text, column, row)} is ambiguous: the day or the month may come first. Write "
        "dates as 2025-03-04, or send the file with `date_order` set to 'dmy' or 'mdy'."
    )
    raise Refusal("ambiguous_file", detail, row, column)


def _moment(match: re.Match[str], month: str, day: str, first_year: int) -> float | None:
    year = int(match["year"])
    if len(match["year"]) == 2:
        year = first_year + (year - first_year) % 100
    try:
        days = date(year, _PERIODS.get(month) or int(month), int(day)).toordinal() - _EPOCH
        seconds = days * DAY + (_seconds_into_day(match) if match["hour"] else 0)
    except ValueError:
        return None
    microseconds = int((match["fraction"] or "")[:6].ljust(6, "0"))
    return seconds + microseconds / 1e6 if EARLIEST <= seconds <= LATEST else None


def _seconds_into_day(match: re.Match[str]) -> int:
    hour, minute, second = int(match["hour"]), int(match["minute"]), int(match["second"] or 0)
    if hour > (12 if match["half"] else 23) or minute > 59 or second > 60:
        raise ValueError("no such time")
    if match["half"]:
        hour = hour % 12 + (12 if match["half"] == "p" else 0)
    if east := match["east"]:
        hour -= int(east)
        minute -= int(east[0] + (match["east_minutes"] or "0"))
    return hour * 3600 + minute * 60 + second


def _number_as_moment(number: float) -> float | None:
    """For numbers that the column's name or `types` calls dates. The forms' ranges do not meet."""
    if SERIALS.start <= number < SERIALS.stop:
        return float(round((number - SERIAL_OF_1970) * DAY))
    if 1e7 <= number < 1e8 and number.is_integer():
        digits = str(int(number))
        written = parse_date(f"{digits[:4]}-{digits[4:6]}-{digits[6:]}")
        return written.readings[None] if written else None
    if 1e8 <= number < 1e11:
        return number
    return number / 1000 if 1e11 <= number < 1e14 else None
