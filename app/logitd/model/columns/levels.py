"""A categorical column as integer codes."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from operator import itemgetter
from typing import Self

import numpy as np
import pyarrow as pa

from logitd.core.arrays import Flags, Integers, Rows
from logitd.errors import Refusal
from logitd.schemas.datasets import CellFormat
from logitd.tables.cells.cells import level_text, plain_number, scalar_text, shown_key
from logitd.tables.cells.columns import distinct, floats

_DIGITS = re.compile(r"0*([0-9]{1,100})")


@dataclass(frozen=True)
class Levels:
    codes: Integers
    """Each row's index into `levels`; -1 for missing."""
    levels: Sequence[str]
    """As they are shown."""
    keys: Sequence[str]
    """What each level is matched on. `Yes` and `yes` are two levels here, with one key."""

    @classmethod
    def of_array(cls, array: pa.Array, spelling: CellFormat, column: str, first_row: int) -> Self:
        codes, cells = _zeros_and_ones(array) or distinct(array)
        return cls._of_distinct(codes, cells, spelling, column, first_row)

    @classmethod
    def of_cells(cls, cells: Sequence[object], spelling: CellFormat, column: str) -> Self:
        try:
            codes, found = _distinct_cells(cells)
            # True equals 1 as a dictionary key, but they need not be the same level.
            if (0 in found or 1 in found) and bool in set(map(type, cells)):
                words = [scalar_text(cell) if isinstance(cell, bool) else cell for cell in cells]
                codes, found = _distinct_cells(words)
        except TypeError:  # A list or an object, which the rule for one cell will refuse.
            codes, found = np.arange(len(cells)), list(cells)
        return cls._of_distinct(codes, found, spelling, column, 0)

    @classmethod
    def _of_distinct(
        cls, codes: Integers, cells: list[object], spelling: CellFormat, column: str, first_row: int
    ) -> Self:
        texts: list[str | None] = []
        try:
            texts.extend(level_text(cell, spelling) for cell in cells)
        except Refusal:
            # Only now is it worth finding the row, to refuse the cell again with its place.
            row = first_row + 1 + int(np.argmax(codes == len(texts)))
            level_text(cells[len(texts)], spelling, column, row)
            raise
        levels = [text for text in texts if text is not None]
        if len(levels) < len(texts):
            present = np.array([text is not None for text in texts])
            codes = np.where(present, present.cumsum() - 1, -1).astype(np.int32)[codes]
        return cls(codes, levels, [shown_key(level, spelling) for level in levels])

    @property
    def missing(self) -> Flags:
        return self.codes < 0

    def __getitem__(self, rows: Rows) -> "Levels":
        return Levels(self.codes[rows], self.levels, self.keys)

    def recode(self, index: Mapping[str, int], missing: int = -1, unseen: int = -1) -> Integers:
        """Each row's number in `index`, which is keyed as `keys` are."""
        numbers = [index.get(key, unseen) for key in self.keys]
        if numbers == list(range(len(numbers))) and (missing == -1 or not self.missing.any()):
            return self.codes.astype(np.int32)
        return np.array([*numbers, missing], np.int32).take(self.codes)


def level_index(levels: Iterable[str], spelling: CellFormat) -> dict[str, int]:
    """The position of each shown level, by its key."""
    return {shown_key(level, spelling): position for position, level in enumerate(levels)}


def natural_key(text: str) -> tuple[int, float | str, str]:
    """Sorts numbers by value, then words without regard to case, with `a2` before `a10`."""
    if (number := plain_number(text)) is not None:
        return 0, number, text
    return 1, _DIGITS.sub(_by_length, text.casefold()), text


def _by_length(digits: re.Match[str]) -> str:
    """Length, then digits, orders whole numbers."""
    return f"\0{chr(len(digits[1]))}{digits[1]}"


def _zeros_and_ones(array: pa.Array) -> tuple[Integers, list[object]] | None:
    """As `distinct`, for the commonest target. Hashing a long one adds a tenth to its fit."""
    if not pa.types.is_floating(array.type):
        return None
    values = floats(array)
    count = np.count_nonzero(ones := values == 1)
    is_binary = 0 < count < len(values) == count + np.count_nonzero(values == 0)
    return (ones.astype(np.int32), [0.0, 1.0]) if is_binary else None


def _distinct_cells(cells: Sequence[object]) -> tuple[Integers, list[object]]:
    numbers: defaultdict[object, int] = defaultdict(count().__next__)
    # itemgetter is the quickest way to look up many keys, but gives no tuple for fewer than two.
    codes = itemgetter(*cells)(numbers) if len(cells) > 1 else [numbers[cell] for cell in cells]
    compact = bytearray(codes) if len(numbers) <= 256 else codes
    return np.array(compact, np.intp), list(numbers)
