"""A date: a trend in years from the training mean, and terms for month, weekday and hour in UTC."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import pyarrow as pa

from logitd.core.arrays import Floats, Integers
from logitd.core.design.columns import spans
from logitd.model.columns.frame import ColumnSpec
from logitd.model.columns.spread import Spread, merge_spreads, spread_of
from logitd.model.features.base import (
    CellScorer,
    Coding,
    Regressor,
    Score,
    Storage,
    Stored,
    WarnedRows,
    WarningCode,
    as_scores,
    require,
)
from logitd.model.features.indicators import Indicators
from logitd.model.features.numeric import Measured
from logitd.schemas.datasets import CellFormat
from logitd.schemas.models import FeatureInfo
from logitd.tables.cells.columns import moments
from logitd.tables.cells.dates import DAY, EARLIEST, LATEST, read_moment

YEAR = 365.2425 * DAY

Unit = Literal["month", "weekday", "hour"]
NAMES: dict[Unit, list[str]] = {
    "month": ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"],
    "weekday": ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"],
    "hour": [str(hour) for hour in range(24)],
}
_EPOCH = datetime(1970, 1, 1)
_EPOCH_WEEKDAY = _EPOCH.weekday()


def calendar(unit: Unit, values: Floats) -> Integers:
    """Each moment's index into the unit's names; one past the last for a missing moment."""
    missing = np.isnan(values)
    hours = np.floor(np.where(missing, 0, values)).astype(np.int64) // 3600
    if unit == "month":
        counted = (hours // 24).astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)
    else:
        counted = hours // 24 + _EPOCH_WEEKDAY if unit == "weekday" else hours
    return np.where(missing, len(NAMES[unit]), counted % len(NAMES[unit]))


class Cycle(Stored, frozen=True):
    unit: Unit
    values: tuple[int, ...]
    """Those that training saw, as indices into the unit's names."""
    indicators: Indicators

    def __post_init__(self) -> None:
        known = sorted(set(self.values).intersection(range(len(NAMES[self.unit]))))
        require(list(self.values) == known, f"the values are not of a {self.unit}, in rising order")
        require(len(known) == len(self.indicators.shares), "the shares do not match the values")

    def positions(self, flagged: bool) -> Integers:
        """For each index that `calendar` gives, the position among the indicators."""
        positions = np.full(len(NAMES[self.unit]) + 1, self.indicators.average)
        positions[list(self.values)] = range(len(self.values))
        if flagged:  # The was-missing term carries the whole difference from the reference.
            positions[-1] = self.indicators.reference
        return positions

    def table(self, b: Floats, flagged: bool) -> Floats:
        """For each index that `calendar` gives, the score."""
        return self.indicators.table(b)[:, self.positions(flagged)]


class DateCounts(NamedTuple):
    spread: Spread
    weights: dict[Unit, Floats]
    """Of each month, weekday and hour, and last of the missing dates."""


class Date(Measured, frozen=True, tag="date"):
    cycles: tuple[Cycle, ...]

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.low >= EARLIEST and self.high <= LATEST + 1, "a date is out of range")

    read_array = staticmethod(moments)

    @staticmethod
    def read_cells(cells: Sequence[Any], spelling: CellFormat, column: str) -> Floats:
        if set(map(type, cells)) <= {str, type(None)}:
            return moments(pa.array(cells, pa.string()), spelling, column, 0)
        return np.array(
            [read_moment(c, spelling, column, row) for row, c in enumerate(cells, 1)], float
        )

    @staticmethod
    def summarize(values: Floats, weights: Floats | None) -> DateCounts:
        counts = {
            unit: np.bincount(calendar(unit, values), weights, len(names) + 1).astype(float)
            for unit, names in NAMES.items()
        }
        return DateCounts(spread_of(values, weights), counts)

    @classmethod
    def fit(cls, spec: ColumnSpec, parts: Sequence[DateCounts], coding: Coding) -> Self:
        cycles = []
        for unit in NAMES:
            weights = np.sum([part.weights[unit] for part in parts], axis=0)
            seen = np.flatnonzero(weights[:-1])
            # Dates with no time of day all have the same hour, which needs no term.
            if len(seen) > 1:
                weights[seen[0]] += weights[-1]  # Missing dates are coded as the reference.
                indicators = Indicators.fit(weights[seen], coding)
                cycles.append(Cycle(unit, tuple(seen.tolist()), indicators))
        return cls(spec, *merge_spreads([part.spread for part in parts]), tuple(cycles))

    @property
    def bounds(self) -> tuple[float, float]:
        # New rows are nearly always later than training's, so only a long way is worth a warning.
        margin = (self.high - self.low) / 2
        return self.low - margin, self.high + margin

    @cached_property
    def cycle_spans(self) -> list[slice]:
        return spans(tuple(cycle.indicators.width for cycle in self.cycles), 1 + self.flagged)

    def measure(self, filled: Any) -> Any:
        return (filled - self.mean) / YEAR

    def positions(self, values: Floats) -> list[Integers]:
        """For each cycle, the rows' positions among its indicators."""
        return [c.positions(self.flagged)[calendar(c.unit, values)] for c in self.cycles]

    def layout(self) -> list[tuple[Storage, int]]:
        return [*super().layout(), *(("codes", cycle.indicators.width) for cycle in self.cycles)]

    def terms(self) -> list[Regressor]:
        name = self.plan.name
        terms = [Regressor(f"{name} (years)", (name,), "trend"), *super().terms()[1:]]
        for cycle in self.cycles:
            names = [f"{name}:{cycle.unit}={NAMES[cycle.unit][value]}" for value in cycle.values]
            terms += [
                Regressor(term, (name,), "calendar") for term in cycle.indicators.with_terms(names)
            ]
        return terms

    def encode(self, values: Floats) -> list[Any]:
        located = zip(self.cycles, self.positions(values), strict=True)
        return [*super().encode(values), *(cycle.indicators.codes(at) for cycle, at in located)]

    def scores(self, values: Floats, b: Floats) -> tuple[Floats, WarnedRows]:
        scores, warnings = super().scores(values, b)
        for unit, table in self._tables(b):
            scores += table.take(calendar(unit, values), axis=1)
        return scores, warnings

    def scorer(self, b: Floats) -> CellScorer:
        trend = self._scorer(b, lambda moment, _spelling, _name: moment)
        tables = [(unit, as_scores(table)) for unit, table in self._tables(b)]

        def score(cell: object, warnings: list[tuple[WarningCode, str]]) -> Score:
            moment = read_moment(cell, self.plan.spelling, self.plan.name)
            total = trend(moment, warnings)
            at = {}
            if moment is not None:
                when = _datetime(moment)
                at = {"month": when.month - 1, "weekday": when.weekday(), "hour": when.hour}
            for unit, scores in tables:
                total = total + scores[at.get(unit, -1)]
            return total

        return score

    def baseline(self, b: Floats) -> Floats:
        baseline = super().baseline(b)
        for cycle, span in zip(self.cycles, self.cycle_spans, strict=True):
            baseline = baseline + cycle.indicators.table(b[:, span])[:, -1]
        return baseline

    def contrasts(self, b: Floats) -> Floats:
        contrasts = b.copy()
        for cycle, span in zip(self.cycles, self.cycle_spans, strict=True):
            contrasts[:, span] = cycle.indicators.contrasts(b[:, span])
        return contrasts

    def info(self) -> FeatureInfo:
        typical, low, high = map(_text, (self.mean, self.low, self.high))
        return FeatureInfo(name=self.plan.name, type="date", typical=typical, min=low, max=high)

    def _tables(self, b: Floats) -> list[tuple[Unit, Floats]]:
        located = zip(self.cycles, self.cycle_spans, strict=True)
        return [(cycle.unit, cycle.table(b[:, span], self.flagged)) for cycle, span in located]


def _text(moment: float) -> str:
    return f"{_datetime(moment).isoformat()}Z".removesuffix("T00:00:00Z")


def _datetime(moment: float) -> datetime:
    return _EPOCH + timedelta(seconds=moment // 1)
