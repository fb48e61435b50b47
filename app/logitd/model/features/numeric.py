"""A number. A missing one is the training mean, and is flagged if training saw any missing."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from logitd.core.arrays import Floats
from logitd.model.base import require
from logitd.model.columns.frame import ColumnSpec
from logitd.model.columns.spread import Spread, merge_spreads
from logitd.model.features.base import CellReader, Feature, RowWarnings, Variable, WarnedRows
from logitd.schemas.datasets import CellFormat
from logitd.schemas.models import FeatureInfo
from logitd.tables.cells.cells import PLAIN_NUMBER, read_number
from logitd.tables.cells.columns import numbers, numbers_of_cells


class Measured(Feature, frozen=True):
    """What numbers and dates share: a range, a mean, and perhaps a was-missing variable."""

    mean: float
    low: float
    high: float
    missing_share: float

    def __post_init__(self) -> None:
        require(self.low <= self.mean <= self.high, "the mean is not between low and high")
        require(0 <= self.missing_share <= 1, "missing_share is not from 0 to 1")

    @property
    def flagged(self) -> bool:
        """Training saw the column missing, so the second variable stands for that."""
        return self.missing_share > 0

    @property
    def bounds(self) -> tuple[float, float]:
        """A value outside these gets a warning."""
        return self.low, self.high

    def variables(self) -> list[Variable]:
        number = Variable(self.spec.name, "number", self.low, self.high, flagged=self.flagged)
        if not number.flagged:
            return [number]
        return [number, Variable(f"{number.name} (missing)", "missing")]

    def evaluate(self, values: Floats, warnings: WarnedRows | None) -> list[Any]:
        (low, high), least = self.bounds, values.min(initial=np.inf)
        if warnings is not None and not (low <= least and values.max(initial=high) <= high):
            warnings["out_of_range", self.spec.name] = (values < low) | (values > high)
            if not self.flagged:
                warnings["imputed", self.spec.name] = np.isnan(values)
        filled = np.where(np.isnan(values), self.mean, values) if math.isnan(least) else values
        return [filled, np.isnan(values)] if self.flagged else [filled]

    def average(self) -> list[Any]:
        return [np.array([self.mean]), np.array([self.missing_share])][: 1 + self.flagged]

    def _cell_reader(self, parse: Callable[[Any, CellFormat, str], float | None]) -> CellReader:
        name, spelling, (low, high) = self.spec.name, self.spec.spelling, self.bounds
        has_markers, flagged = bool(spelling.na_values), self.flagged
        # A query's numbers are text, and `parse` would nearly double the time of a row of 300.
        reads_plain = spelling.thousands != "."

        def read(cell: object, warnings: RowWarnings) -> tuple[float, ...]:
            usual = cell
            if type(cell) is str and reads_plain and PLAIN_NUMBER.fullmatch(cell):
                usual = float(cell)
            if type(usual) is float and low <= usual <= high and not has_markers:
                return (usual, 0.0) if flagged else (usual,)
            value = parse(cell, spelling, name)
            if value is None:
                if flagged:
                    return self.mean, 1.0
                warnings.append(("imputed", name))
                return (self.mean,)
            if not low <= value <= high:
                warnings.append(("out_of_range", name))
            return (value, 0.0) if flagged else (value,)

        return read


class Numeric(Measured, frozen=True, tag="numeric"):
    read_array = staticmethod(numbers)
    read_cells = staticmethod(numbers_of_cells)

    @classmethod
    def fit_all(cls, specs: Sequence[ColumnSpec], parts: Sequence[Spread]) -> list[Self]:
        """Numbers are summarized and fitted together, since a table may have thousands."""
        return [cls(spec, *each) for spec, each in zip(specs, merge_spreads(parts), strict=True)]

    def cell_reader(self) -> CellReader:
        return self._cell_reader(read_number)

    def info(self) -> FeatureInfo:
        return FeatureInfo(
            name=self.spec.name, type="numeric", typical=self.mean, min=self.low, max=self.high
        )
