"""Typed columns: what training and prediction both turn their cells into."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, Self

import numpy as np

from logitd.core.arrays import Flags, Floats, Rows
from logitd.model.columns.levels import Levels
from logitd.model.columns.spread import Spread, spread_of
from logitd.model.columns.words import Words
from logitd.schemas.datasets import CellFormat, ColumnType

Values = Floats | Levels | Words
"""One column. Numbers and dates are floats, with NaN for missing."""


@dataclass(frozen=True)
class ColumnSpec:
    """How to read one column."""

    name: str
    type: ColumnType
    spelling: CellFormat


@dataclass(frozen=True)
class NumericColumns:
    """Columns of numbers as one array, so that NumPy can work on thousands in one call."""

    names: tuple[str, ...]
    values: Floats
    """[d, n]."""
    complete: frozenset[str] = frozenset()
    """Those that are known to have no gaps."""
    spread: Spread | None = None
    """Of all the rows, unweighted, if it is known."""

    @classmethod
    def measured(cls, names: tuple[str, ...], values: Floats) -> Self:
        spread = spread_of(values, None)
        return cls(names, values, frozenset(compress(names, spread.missing == 0)), spread)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        first, *others = parts
        if not others:
            return first
        complete = first.complete.intersection(*(part.complete for part in others))
        return cls(first.names, np.hstack([part.values for part in parts]), complete)

    def take(self, rows: Rows) -> Self:
        values = self.values[:, rows] if isinstance(rows, slice) else self.values.take(rows, axis=1)
        return replace(self, values=values, spread=None)

    def by_name(self) -> dict[str, Floats]:
        return dict(zip(self.names, self.values, strict=True))


@dataclass(frozen=True)
class Frame:
    rows: int
    columns: dict[str, Any]
    """Each column's `Values`, of the kind that its spec names."""
    numbers: NumericColumns | None = None
    """In training, the array that the numeric columns are views of."""

    def take(self, rows: Rows) -> "Frame":
        count = len(range(self.rows)[rows]) if isinstance(rows, slice) else len(rows)
        numbers = self.numbers and self.numbers.take(rows)
        taken = numbers.by_name() if numbers else {}
        columns = {
            n: taken[n] if n in taken else values[rows] for n, values in self.columns.items()
        }
        return Frame(count, columns, numbers)

    def numeric(self, names: tuple[str, ...]) -> NumericColumns:
        """These numeric columns, which are copied unless the frame holds them as one already."""
        if self.numbers and self.numbers.names == names:
            return self.numbers
        values = np.array([self.columns[name] for name in names]).reshape(len(names), self.rows)
        complete = self.numbers.complete.intersection(names) if self.numbers else frozenset()
        return NumericColumns(names, values, complete)


def numeric_names(specs: Iterable[ColumnSpec]) -> tuple[str, ...]:
    return tuple([spec.name for spec in specs if spec.type == "numeric"])


def has_text(specs: Iterable[ColumnSpec]) -> bool:
    return any(spec.type == "text" for spec in specs)


def is_missing(values: Values) -> Flags:
    return np.isnan(values) if isinstance(values, np.ndarray) else values.missing
