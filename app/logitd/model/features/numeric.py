"""A number as it is. A missing one is the training mean, and a was-missing term if it can be."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from logitd.core.arrays import Floats
from logitd.model.columns.frame import ColumnSpec
from logitd.model.columns.spread import Spread, merge_spreads, spread_of
from logitd.model.features.base import (
    CellScorer,
    Coding,
    Regressor,
    Score,
    Spec,
    Storage,
    WarnedRows,
    WarningCode,
    as_scores,
    require,
)
from logitd.schemas.datasets import CellFormat
from logitd.schemas.models import FeatureInfo
from logitd.tables.cells.cells import missing_numbers, read_number
from logitd.tables.cells.columns import numbers


class Measured(Spec, frozen=True):
    """What numbers and dates share: a range, a mean, and perhaps a was-missing term."""

    mean: float
    low: float
    high: float
    missing_share: float

    def __post_init__(self) -> None:
        require(self.low <= self.mean <= self.high, "the mean is not between low and high")
        require(0 <= self.missing_share <= 1, "missing_share is not from 0 to 1")

    @property
    def flagged(self) -> bool:
        """Training saw the column missing, so the second term stands for that."""
        return self.missing_share > 0

    @property
    def bounds(self) -> tuple[float, float]:
        """A value outside these gets a warning."""
        return self.low, self.high

    def filled(self, values: Floats) -> Floats:
        has_gaps = math.isnan(values.min(initial=0.0))
        return np.where(np.isnan(values), self.mean, values) if has_gaps else values

    def measure(self, filled: Any) -> Any:
        """The first term's value, for one number or for many."""
        return filled

    def layout(self) -> list[tuple[Storage, int]]:
        return [("number", 1), ("flag", 1)] if self.flagged else [("number", 1)]

    def terms(self) -> list[Regressor]:
        name = self.plan.name
        terms = [
            Regressor(name, (name,), "number"),
            Regressor(f"{name} (missing)", (name,), "missing"),
        ]
        return terms[: 1 + self.flagged]

    def encode(self, values: Floats) -> list[Any]:
        measured = self.measure(self.filled(values))
        return [measured, np.isnan(values)] if self.flagged else [measured]

    def scores(self, values: Floats, b: Floats) -> tuple[Floats, WarnedRows]:
        low, high = self.bounds
        scores = b[:, :1] * self.measure(values)
        if len(values) and low <= values.min() and values.max() <= high:  # NaN fails both.
            return scores, {}
        missing = np.isnan(values)
        scores[:, missing] = self._missing_score(b)
        warnings: WarnedRows = {"out_of_range": (values < low) | (values > high)}
        if not self.flagged:
            warnings["imputed"] = missing
        return scores, warnings

    def baseline(self, b: Floats) -> Floats:
        at_mean: Floats = b[:, 0] * self.measure(self.mean)
        return at_mean + b[:, 1] * self.missing_share if self.flagged else at_mean

    def scorer(self, b: Floats) -> CellScorer:
        return self._scorer(b, read_number)

    def _scorer(
        self, b: Floats, read: Callable[[Any, CellFormat, str], float | None]
    ) -> CellScorer:
        name, spelling, flagged = self.plan.name, self.plan.spelling, self.flagged
        (slope,), (if_missing,) = as_scores(b[:, :1]), as_scores(self._missing_score(b))
        (low, high), measure = self.bounds, self.measure

        def score(cell: object, warnings: list[tuple[WarningCode, str]]) -> Score:
            value = read(cell, spelling, name)
            if value is None:
                if not flagged:
                    warnings.append(("imputed", name))
                return if_missing
            if not low <= value <= high:
                warnings.append(("out_of_range", name))
            return slope * measure(value)

        return score

    def _missing_score(self, b: Floats) -> Floats:
        at_mean: Floats = b[:, :1] * self.measure(self.mean)
        return at_mean + b[:, 1:2] if self.flagged else at_mean


class Numeric(Measured, frozen=True, tag="numeric"):
    read_array = staticmethod(numbers)
    summarize = staticmethod(spread_of)

    @staticmethod
    def read_cells(cells: Sequence[Any], spelling: CellFormat, column: str) -> Floats:
        try:
            if set(map(type, cells)) <= {float, int}:
                values = np.fromiter(cells, np.float64, len(cells))
            else:
                values = np.array([c if type(c) in (float, int) else np.nan for c in cells], float)
        except OverflowError:
            values = np.full(len(cells), np.nan)
        usual = np.isfinite(values)
        for marker in missing_numbers(spelling.na_values):
            usual &= values != marker
        if not usual.all():
            rows = np.flatnonzero(~usual).tolist()
            rest = [read_number(cells[row], spelling, column, row + 1) for row in rows]
            values[rows] = np.array(rest, float)
        return values

    @classmethod
    def fit(cls, spec: ColumnSpec, parts: Sequence[Spread], coding: Coding) -> Self:
        return cls(spec, *merge_spreads(parts))

    def info(self) -> FeatureInfo:
        return FeatureInfo(
            name=self.plan.name, type="numeric", typical=self.mean, min=self.low, max=self.high
        )
