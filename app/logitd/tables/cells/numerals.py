"""Numbers as people write them: $1,234.50, 1.234,5 €, (17), 12 %, 39.1 mm, 2:31:38."""

import re
from dataclasses import dataclass

from logitd.schemas.datasets import CellFormat, DecimalMark

_MAX_LENGTH = 400
_FULL_WIDTH = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}
_TO_ASCII = _FULL_WIDTH | str.maketrans("−–’\u00a0\u202f\u2009", "--'   ")

_CURRENCY = r"(?:(?:US|R|A|C)?\$|[€£¥₹₩₽₺₪]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR)"
_NUMERAL = re.compile(
    rf"""(?P<open>\()? (?P<sign>[+-])?
    (?:(?P<currency>{_CURRENCY})\ * (?P<inner_sign>-)?)?
    (?P<digits>[.,]?[0-9](?:[0-9.,'\ ]*[0-9])?\.?) (?:[eE](?P<exponent>[+-]?[0-9]{{1,4}}))?
    (?P<late_sign>-)?
    (?:\ ?(?:(?P<percent>%)|{_CURRENCY}|(?P<unit>(?:°|[^\W\d_])(?:[^\W\d_]|/){{0,9}})))?
    (?(open)\))""",
    re.VERBOSE,
)
# The second way to group is India's: 12,34,567.
_DIGITS: dict[DecimalMark, re.Pattern[str]] = {
    ".": re.compile(
        r"(?:[0-9]*|[1-9][0-9]{0,2}([,' ])[0-9]{3}(?:\1[0-9]{3})*"
        r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3})(?:\.[0-9]*)?"
    ),
    ",": re.compile(r"(?:[0-9]*|[1-9][0-9]{0,2}([.' ])[0-9]{3}(?:\1[0-9]{3})*)(?:,[0-9]+)?"),
}
# A time of day or a duration is a number of seconds, in a column whose unit is this.
CLOCK = "h:mm:ss"
_CLOCK = re.compile(
    r"(?:(?P<days>-?[0-9]{1,6}) days?,? \+?)?"
    r"(?P<hours>[0-9]{1,4}):(?P<minutes>[0-5][0-9])"
    r"(?::(?P<seconds>[0-5][0-9])(?:\.(?P<fraction>[0-9]{1,9}))?)?(?: ?(?P<half>[AP])M)?",
    re.IGNORECASE,
)
_UNGROUPED = {".": str.maketrans("", "", ",' "), ",": str.maketrans(",", ".", ".' ")}


class AmbiguousError(Exception):
    """The cell has two readings, and the column's format does not choose between them."""


@dataclass(frozen=True, slots=True)
class Numeral:
    digits: str
    # The decimal marks under which the digits are well formed: both for 1,234 and for 12.
    marks: tuple[DecimalMark, ...]
    negative: bool
    exponent: int
    unit: str | None

    def value(self, cell_format: CellFormat) -> float:
        digits = self.digits.translate(_UNGROUPED[self._decimal_mark(cell_format)])
        return float(f"{'-' * self.negative}{digits}e{self.exponent}")

    def _decimal_mark(self, cell_format: CellFormat) -> DecimalMark:
        if len(self.marks) == 1:
            return self.marks[0]
        if "." in self.digits:
            # Programs write a decimal point whatever the training file did, so a point groups
            # only in a column that was seen to group with points.
            return "," if cell_format.thousands == "." else "."
        if "," in self.digits and cell_format.decimal == "." and cell_format.thousands is None:
            raise AmbiguousError
        return cell_format.decimal


def parse_numeral(text: str) -> Numeral | None:
    if len(text) > _MAX_LENGTH:
        return None
    if ":" in text and (clock := _CLOCK.fullmatch(text)):
        return _clock_numeral(clock)
    match = _NUMERAL.fullmatch(text if text.isascii() else text.translate(_TO_ASCII))
    if match is None:
        return None
    signs = [sign for sign in match.group("open", "sign", "inner_sign", "late_sign") if sign]
    digits = match["digits"]
    marks = tuple(mark for mark, form in _DIGITS.items() if form.fullmatch(digits))
    if len(signs) > 1 or not marks:
        return None
    if len(marks) == 2 and match["exponent"] and not digits.isdigit():
        marks = (",",) if "," in digits else (".",)
    elif len(marks) == 2 and "," in digits and match["currency"] in ("$", "£"):
        marks = (".",)
    exponent = int(match["exponent"] or 0) - (2 if match["percent"] else 0)
    return Numeral(digits, marks, signs not in ([], ["+"]), exponent, match["unit"])


def _clock_numeral(clock: re.Match[str]) -> Numeral:
    days, hours, minutes, seconds = (
        int(field or 0) for field in clock.group("days", "hours", "minutes", "seconds")
    )
    if clock["half"]:
        hours = hours % 12 + (12 if clock["half"] in "Pp" else 0)
    seconds += 60 * (minutes + 60 * (hours + 24 * days))
    fraction = clock["fraction"] or ""
    ticks = seconds * 10 ** len(fraction) + int(fraction or 0)
    return Numeral(str(abs(ticks)), (".", ","), ticks < 0, -len(fraction), CLOCK)
