"""Dates and times in their usual forms, a whole column at a time, by the rules for one cell."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from logitd.schemas.datasets import CellFormat
from logitd.tables.cells.dates import DAY, MONTHS

_ISO_DAY = r"[12]\d{3}-\d\d-\d\d"
_ISO_TIME = r"[T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?"
_ISO_FORMS = (
    (rf"^{_ISO_DAY}({_ISO_TIME})?$", pa.timestamp("us")),
    (rf"^{_ISO_DAY}{_ISO_TIME}(Z|[+-]\d\d(:?[0-5]\d)?)$", pa.timestamp("us", "UTC")),
)

_D, _M, _NAME = r"(?P<day>\d\d?)", r"(?P<month>\d\d?)", r"(?P<month>[A-Za-z]{3,9})"
_YEAR, _ANY_YEAR = r"(?P<year>[12]\d{3})", r"(?P<year>[12]\d{3}|\d\d)"
_TIME = (
    r"(?:(?:,? |[:T])(?P<hour>\d\d?):(?P<minute>[0-5]\d)"
    r"(?::(?P<second>[0-5]\d)(?:\.(?P<fraction>\d{1,6})\d{0,3})?)?"
    r"(?: ?(?P<half>[AP])M)?(?:Z| UTC)?)?"
)
_CLOCK = r"^(?P<hour>\d{1,4}):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d))?$"
_IN_ANY_ORDER = (
    f"{_D}[-/ ]?{_NAME}[-/ ]?{_ANY_YEAR}",
    f"{_NAME} {_D},? {_YEAR}",
    f"{_YEAR}/{_M}/{_D}",
    f"{_YEAR}-{_M}-{_D}",
)
_IN_ORDER = {
    "dmy": (f"{_D}/{_M}/{_ANY_YEAR}", f"{_D}[-.]{_M}[-.]{_YEAR}"),
    "mdy": (f"{_M}/{_D}/{_ANY_YEAR}", f"{_M}[-.]{_D}[-.]{_YEAR}"),
    None: (),
}


def usual_moments(cells: pa.Array, cell_format: CellFormat) -> NDArray[np.float64]:
    """Seconds since 1970 in UTC, with NaN for every cell that needs a closer look."""
    values = np.full(len(cells), np.nan)
    rows = np.flatnonzero(cells.is_valid())
    cells = cells.drop_null()
    forms = (*_IN_ORDER[cell_format.date_order], *_IN_ANY_ORDER)
    for pattern, timestamp in (*_ISO_FORMS, *((f"^{form}{_TIME}$", None) for form in forms)):
        if not len(rows):
            break
        matches = pc.match_substring_regex(cells, pattern)
        if (found := matches.to_numpy(zero_copy_only=False)).any():
            these = cells.filter(matches)
            read = _iso(these, timestamp) if timestamp else _by_fields(these, pattern, cell_format)
            values[rows[found]] = read
            rows, cells = rows[~found], cells.filter(pc.invert(matches))
    return values


def usual_clocks(cells: pa.Array) -> NDArray[np.float64]:
    """The seconds in cells such as 2:31:38, with NaN for every other cell."""
    found = pc.extract_regex(cells, _CLOCK)
    hour, minute, second = (_integers(found, name) for name in ("hour", "minute", "second"))
    return np.where(found.is_valid(), hour * 3600 + minute * 60 + second, np.nan)


def _integers(found: pa.StructArray, name: str) -> NDArray[np.int64]:
    """With 0 for a field that is absent."""
    return np.asarray(pc.ascii_lpad(found.field(name), 1, "0").cast(pa.int64()))


def _iso(cells: pa.Array, timestamp: pa.DataType) -> NDArray[np.float64]:
    try:
        stamps = cells.cast(timestamp)
    except pa.ArrowInvalid:  # One is no real date, and reading them singly will name it.
        return np.full(len(cells), np.nan)
    seconds, microseconds = np.divmod(stamps.cast(pa.int64()).to_numpy(), 1_000_000)
    return np.asarray(seconds + microseconds / 1e6)


def _by_fields(cells: pa.Array, pattern: str, cell_format: CellFormat) -> NDArray[np.float64]:
    found = pc.extract_regex(cells, pattern)
    year, day, hour, minute, second = (
        _integers(found, name) for name in ("year", "day", "hour", "minute", "second")
    )
    year = np.where(
        year < 100, cell_format.first_year + (year - cell_format.first_year) % 100, year
    )
    months = pc.dictionary_encode(pc.ascii_lower(found.field("month")))
    numbers = [int(m) if m.isdigit() else MONTHS.get(m, 0) for m in months.dictionary.to_pylist()]
    month = np.array(numbers)[months.indices.to_numpy()]
    start, end = (
        ((year - 1970) * 12 + month - before).astype("M8[M]").astype("M8[D]").astype(np.int64)
        for before in (1, 0)
    )
    morning, afternoon = (np.asarray(pc.equal(found.field("half"), half)) for half in "AP")
    real = (month >= 1) & (month <= 12) & (day >= 1) & (day <= end - start)
    real &= hour <= np.where(morning | afternoon, 12, 23)
    hour = np.where(morning | afternoon, hour % 12 + 12 * afternoon, hour)
    seconds = (start + day - 1) * DAY + hour * 3600 + minute * 60 + second
    microseconds = np.asarray(pc.ascii_rpad(found.field("fraction"), 6, "0").cast(pa.int64()))
    return np.where(real, seconds + microseconds / 1e6, np.nan)
