"""A rough form for each cell, by which a row is compared with others before any type is known."""

import re
from collections import Counter
from collections.abc import Sequence

from logitd.tables.cells.cells import MISSING_NUMBERS, PLAIN_NUMBER, trimmed
from logitd.tables.cells.numerals import parse_numeral

GAP = ""
NUMBER = "0"

_DIGITS = re.compile(r"\d[\d.,]*+")


def form_of(cell: str | float | None) -> str:
    """GAP, NUMBER, or the text with 0 for its digits, so that all dates or all ids are alike."""
    if not isinstance(cell, str):
        return GAP if cell is None or cell != cell else NUMBER
    if PLAIN_NUMBER.fullmatch(cell):
        return NUMBER
    text = trimmed(cell[:100])
    if text.lower() in MISSING_NUMBERS or text.lower() == "nan":
        return GAP
    numeral = parse_numeral(text)
    return NUMBER if numeral and numeral.unit is None else _DIGITS.sub("0", text.casefold())


def are_numbers(forms: Sequence[str]) -> bool:
    return forms.count(NUMBER) > (len(forms) - forms.count(GAP)) / 2


def are_repeated(forms: Sequence[str]) -> bool:
    """Whether so few occur once that a new one would be a surprise."""
    counts = Counter(filter(None, forms))
    return counts.total() >= 6 and list(counts.values()).count(1) <= counts.total() / 20
