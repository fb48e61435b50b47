"""Typed columns: what training and prediction both turn their cells into."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from logitd.core.arrays import Flags, Floats, Rows
from logitd.model.columns.levels import Levels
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
class Frame:
    rows: int
    columns: dict[str, Any]
    """Each column's `Values`, of the kind that its spec names."""

    def take(self, rows: Rows) -> "Frame":
        count = len(range(self.rows)[rows]) if isinstance(rows, slice) else len(rows)
        return Frame(count, {name: values[rows] for name, values in self.columns.items()})


def has_text(specs: Iterable[ColumnSpec]) -> bool:
    return any(spec.type == "text" for spec in specs)


def is_missing(values: Values) -> Flags:
    return np.isnan(values) if isinstance(values, np.ndarray) else values.missing
