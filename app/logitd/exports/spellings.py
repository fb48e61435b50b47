"""The ways to write a feature's levels. An export lists them, as it cannot parse as logitd does."""

import unicodedata
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Literal

from logitd.schemas.datasets import CellFormat
from logitd.tables.cells.cells import FALSE_WORDS, TRUE_WORDS, missing_numbers, plain_number

# Rare spellings multiply a feature's keys, so one with more levels does without them.
MOST_RESPELLED_LEVELS = 1_000
# Databases write a number with as many decimals as its column has.
DECIMALS = range(1, 7)

_CASES = str, str.lower, str.upper, str.title, str.capitalize, str.casefold
_NORMAL_FORMS: tuple[Literal["NFC", "NFD", "NFKC"], ...] = "NFC", "NFD", "NFKC"
_FULL_WIDTH = {code: code + 0xFEE0 for code in range(ord("!"), ord("~") + 1)} | {ord(" "): 0x3000}
_MARKS = {".": {}, ",": str.maketrans(".,", ",.")}


def likely_cells(levels: Sequence[str], spelling: CellFormat) -> tuple[set[str], set[float]]:
    """The texts and the numbers that may well mean a level, or a missing one."""
    written = [*levels, *map(repr, missing_numbers(spelling.na_values))]
    if spelling.boolean:
        written += TRUE_WORDS | FALSE_WORDS
    texts = {form for text in written for form in _forms(text)}
    numbers = {number for number in map(plain_number, texts) if number is not None}
    if spelling.verbatim:  # By value, 3.10 would be 3.1.
        texts.update(f"{number:.{n}f}" for number in numbers if number % 1 == 0 for n in (0, 1))
        numbers = set()
    if len(levels) <= MOST_RESPELLED_LEVELS:
        texts.update(case(text).translate(_FULL_WIDTH) for text in written for case in _CASES)
        if spelling.numeric:
            texts.update(text for number in numbers for text in _numerals(number, spelling))
    if spelling.thousands == ".":  # No database would read 1.200 as this column does.
        return texts | {f"{number:.{count}f}" for number in numbers for count in DECIMALS}, set()
    return texts, numbers


def _forms(text: str) -> set[str]:
    spaced = " ".join(text.split())
    forms = {text, spaced}
    if (bare := spaced.removesuffix("."))[-2:].isalpha():
        forms |= {bare, f"{bare}."}
    if not text.isascii():
        forms |= {case(form) for form in forms for case in _CASES}
        forms |= {unicodedata.normalize(kind, form) for form in forms for kind in _NORMAL_FORMS}
    return forms


def _numerals(number: float, spelling: CellFormat) -> Iterator[str]:
    """As a person writes it: 1,200, 2,5, $2.00, 10% or 70 kg."""
    for decimals, grouping in product(range(3), ("", ",")):
        amount, share = (
            f"{value:{grouping}.{decimals}f}".translate(_MARKS[spelling.decimal])
            for value in (number, 100 * number)
        )
        yield from (amount, f"{share}%", f"{share} %", *(sign + amount for sign in "$€£¥"))
        for unit in filter(None, ("€", spelling.unit)):
            yield from (f"{amount}{unit}", f"{amount} {unit}")
