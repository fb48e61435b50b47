"""What one cell means as a number, a text or a level.

These functions are the rules. Whole columns take shortcuts, which tests hold to the same answers.
Each returns None for a missing cell; `column` and `row` only serve to word a refusal.
"""

import math
import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from logitd.errors import Refusal
from logitd.schemas.datasets import CellFormat
from logitd.tables.cells.numerals import AmbiguousError, parse_numeral

# Spreadsheets write TRUE and FALSE in their user's language.
TRUE_WORDS = frozenset({"true", "t", "yes", "y", "on", "1", "wahr", "vrai", "verdadero", "vero"})
FALSE_WORDS = frozenset({"false", "f", "no", "n", "off", "0", "falsch", "faux", "falso"})

# What programs write for an absent value. The profile lists those it finds in a column's
# `na_values`, which is also the only way for NaN to be missing rather than refused.
MISSING_LEVELS = frozenset({"na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "\\n", "?"})
# Their usual spellings, which mean missing in a prediction even if training met none of them.
USUAL_MARKERS = frozenset({"NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "\\N", "?"})
# Where a number or a date belongs, more words can only mean that there is none.
MISSING_NUMBERS = (MISSING_LEVELS - {"nan"}) | {
    *("", ".", "..", "-", "--", "–", "—", "n.a.", "none", "nil", "missing", "(null)"),
    *("#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"),
    *("0000-00-00", "0000-00-00 00:00:00"),
}
# Past this, a float64 no longer holds every whole number.
EXACT_INTEGERS = 2.0**53

PLAIN_NUMBER = re.compile(r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
# As a level, 007, 12E3 or a card number is a code, and reading it as a number would spoil it.
# One of digits alone makes levels of its whole column.
DIGIT_CODE = r"0[0-9]+|[0-9]{16,}"
CODE = rf"{DIGIT_CODE}|-[0-9]{{16,}}|[0-9]+E[0-9]+"
_CODE = re.compile(CODE)
PADDING = "\x00\x1a\ufeff\u200b" + "".join(filter(str.isspace, map(chr, range(0x3001))))


def read_number(
    cell: object, cell_format: CellFormat, column: str | None = None, row: int | None = None
) -> float | None:
    if type(cell) is float:
        number = cell
    elif type(cell) is int and abs(cell) < EXACT_INTEGERS:
        number = float(cell)
    else:
        text = cell_text(cell, cell_format, column, row)
        if text is None or text.lower() in MISSING_NUMBERS:
            return None
        try:
            number = _parse_number(text, cell_format)
        except AmbiguousError:
            raise ambiguous_number(text, column, row) from None
    if not math.isfinite(number):
        raise invalid_cell(cell, "a finite number", column, row)
    if cell_format.na_values and number in missing_numbers(cell_format.na_values):
        return None
    return number


def cell_text(
    cell: object, cell_format: CellFormat, column: str | None = None, row: int | None = None
) -> str | None:
    if isinstance(cell, str):
        text = trimmed(cell)
    elif cell is None:
        return None
    elif isinstance(cell, int) or (isinstance(cell, float) and math.isfinite(cell)):
        text = scalar_text(cell)
    else:
        raise invalid_cell(cell, "a text, a finite number or a boolean", column, row)
    return None if not text or text in cell_format.na_values else text


def level_text(
    cell: object, cell_format: CellFormat, column: str | None = None, row: int | None = None
) -> str | None:
    """The level as it is shown. A number has one spelling, so that 1.0 is the level 1."""
    text = cell_text(cell, cell_format, column, row)
    if text is None or not isinstance(cell, str) or _CODE.fullmatch(text):
        return text
    if cell_format.numeric and text.lower() in MISSING_LEVELS:
        return None
    if cell_format.verbatim or not (cell_format.numeric or PLAIN_NUMBER.fullmatch(text)):
        return text
    try:
        number = _parse_number(text, cell_format)
    except AmbiguousError:
        return text
    return cell_text(number, cell_format) if math.isfinite(number) else text


def level_key(cell: object, cell_format: CellFormat, column: str | None = None) -> str | None:
    text = level_text(cell, cell_format, column)
    return None if text is None else shown_key(text, cell_format)


def shown_key(text: str, cell_format: CellFormat) -> str:
    """What levels are matched on: the same whatever the case, the spacing or a word's full stop."""
    key = unicodedata.normalize("NFKC", text)
    key = " ".join((key if cell_format.case_sensitive else key.casefold()).split())
    # A JSON number cannot tell the code 250.0 from 250.
    if cell_format.verbatim and key.endswith(".0") and key[:-2].isdigit():
        return key[:-2]
    if key.endswith(".") and key[-3:-1].isalpha() and len(key) > 2:
        key = key[:-1]
    if cell_format.boolean and key in TRUE_WORDS:
        return "true"
    if cell_format.boolean and key in FALSE_WORDS:
        return "false"
    return key


def plain_number(text: str) -> float | None:
    """The finite number that the text is, if it is written as programs write one."""
    number = float(text) if PLAIN_NUMBER.fullmatch(text) else math.nan
    return number if math.isfinite(number) else None


def trimmed(text: str) -> str:
    return text.strip(PADDING)


def scalar_text(value: float) -> str:
    """A typed value as a CSV file would hold it."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e16:
        return str(int(value))
    return str(value)


@lru_cache(maxsize=1024)
def missing_numbers(na_values: tuple[str, ...]) -> frozenset[float]:
    """The markers that are numbers: -999 also stands for -999.0."""
    return frozenset(number for number in map(plain_number, na_values) if number is not None)


def quoted(cell: object) -> str:
    """A cell for a message: short, and safe to encode."""
    text = str(cell)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listed(names: Sequence[str], most: int = 20) -> str:
    """For a message: 'a', 'b' and 'c'."""
    words = [quoted(name) for name in names[:most]]
    if len(names) > most:
        words.append(f"{len(names) - most:,} more")
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def locate(cell: object, column: str | None, row: int | None) -> str:
    in_column = "" if column is None else f" in column {quoted(column)}"
    in_row = "" if row is None else f", row {row},"
    return f"{quoted(cell)}{in_column}{in_row}"


def invalid_cell(cell: object, expected: str, column: str | None, row: int | None) -> Refusal:
    detail = (
        f"{locate(cell, column, row)} is not {expected}. Correct it, or leave it empty if it is "
        "missing. For a file, `na_values` lists more cells that mean missing; in training, "
        "`types` can make the column categorical and `exclude` can leave it out."
    )
    return Refusal("invalid_cell", detail, row, column)


def ambiguous_number(cell: object, column: str | None, row: int | None) -> Refusal:
    detail = (
        f"{locate(cell, column, row)} is ambiguous: its mark may separate thousands or decimals. "
        "Write the number without a thousands separator, or send the file with `decimal` set to "
        "'.' or ','."
    )
    return Refusal("ambiguous_file", detail, row, column)


def _parse_number(text: str, cell_format: CellFormat) -> float:
    """The number, or NaN if the text is none."""
    if cell_format.thousands != "." and PLAIN_NUMBER.fullmatch(text):
        return float(text)
    if numeral := parse_numeral(text):
        return numeral.value(cell_format) if numeral.unit in (None, cell_format.unit) else math.nan
    if cell_format.boolean and text.lower() in TRUE_WORDS | FALSE_WORDS:
        return float(text.lower() in TRUE_WORDS)
    return math.nan
