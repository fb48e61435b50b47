"""A date: a trend in years from the training mean, and its month, weekday and hour in UTC."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import pyarrow as pa

from logitd.core.arrays import Floats, Integers
from logitd.model.base import Storable, require, require_shares
from logitd.model.columns.frame import ColumnSpec
from logitd.model.columns.spread import Spread, merge_spreads, spread_of
from logitd.model.features.base import CellReader, RowWarnings, Variable, WarnedRows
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
# Quarters are held as their first months.
_FIRST_MONTHS = np.array([0, 0, 0, 3, 3, 3, 6, 6, 6, 9, 9, 9, 12])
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


class Cycle(Storable, frozen=True):
    unit: Unit
    values: tuple[int, ...]
    """Those that training saw, as indices into the unit's names. The first is the reference."""
    shares: tuple[float, ...]

    def __post_init__(self) -> None:
        known = sorted(set(self.values).intersection(range(len(NAMES[self.unit]))))
        require(list(self.values) == known, f"the values are not of a {self.unit}, in rising order")
        require(len(known) == len(self.shares), "the shares do not match the values")
        require_shares(self.shares)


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
        return DateCounts(spread_of(values[None], weights), counts)

    @classmethod
    def fit(cls, spec: ColumnSpec, parts: Sequence[DateCounts], *_: object) -> Self:
        cycles, period = [], spec.spelling.period
        # The weekday of a cell such as 2024-01 would be that of the month's first day.
        units: list[Unit] = ["month"] if period else list(NAMES)
        for unit in units:
            weights = np.sum([part.weights[unit] for part in parts], axis=0)
            if period == "quarter":
                weights = np.bincount(_FIRST_MONTHS, weights)
            seen = np.flatnonzero(weights[:-1])
            # Dates with no time of day all have the same hour, which needs no term.
            if len(seen) > 1:
                weights[seen[0]] += weights[-1]  # Missing dates are coded as the reference.
                shares = weights[seen] / weights[seen].sum()
                cycles.append(Cycle(unit, tuple(seen.tolist()), tuple(shares.tolist())))
        [(mean, low, high, missing_share)] = merge_spreads([part.spread for part in parts])
        return cls(spec, mean, low, high, missing_share, tuple(cycles))

    @property
    def bounds(self) -> tuple[float, float]:
        # New rows are nearly always later than training's, so only a long way is worth a warning.
        margin = (self.high - self.low) / 2
        return self.low - margin, self.high + margin

    @cached_property
    def positions(self) -> list[tuple[Unit, Integers]]:
        """For each cycle, the position among its values of each index that `calendar` gives."""
        result = []
        for cycle in self.cycles:
            positions = np.full(len(NAMES[cycle.unit]) + 1, len(cycle.values))
            positions[list(cycle.values)] = range(len(cycle.values))
            if self.flagged:  # The was-missing term carries the whole difference.
                positions[-1] = 0
            quarters = self._is_of_quarters(cycle)
            result.append((cycle.unit, positions[_FIRST_MONTHS] if quarters else positions))
        return result

    def _is_of_quarters(self, cycle: Cycle) -> bool:
        return cycle.unit == "month" and self.spec.spelling.period == "quarter"

    def years(self, seconds: Any) -> Any:
        return (seconds - self.mean) / YEAR

    def variables(self) -> list[Variable]:
        name = self.spec.name
        trend = Variable(f"{name} (years)", "trend", self.years(self.low), self.years(self.high))
        variables = [trend, *super().variables()[1:]]
        for cycle in self.cycles:
            unit: str = cycle.unit
            levels = [NAMES[cycle.unit][value] for value in cycle.values]
            if self._is_of_quarters(cycle):
                unit, levels = "quarter", [f"Q{month // 3 + 1}" for month in cycle.values]
            variables.append(
                Variable(f"{name}:{unit}", "calendar", levels=levels, shares=cycle.shares)
            )
        return variables

    def evaluate(self, values: Floats, warnings: WarnedRows | None) -> list[Any]:
        seconds, *flag = super().evaluate(values, warnings)
        cycles = [positions.take(calendar(unit, values)) for unit, positions in self.positions]
        return [self.years(seconds), *flag, *cycles]

    def cell_reader(self) -> CellReader:
        name, spelling, flagged = self.spec.name, self.spec.spelling, self.flagged
        fill = self._cell_reader(lambda moment, _spelling, _name: moment)
        cycles = [(unit, positions.tolist()) for unit, positions in self.positions]
        if_missing = [0.0, 1.0][: 1 + flagged] + [positions[-1] for _, positions in cycles]

        def read(cell: object, warnings: RowWarnings) -> list[float]:
            moment = read_moment(cell, spelling, name)
            seconds = fill(moment, warnings)[0]
            if moment is None:
                return if_missing
            when = _datetime(seconds)
            at = {"month": when.month - 1, "weekday": when.weekday(), "hour": when.hour}
            values = [self.years(seconds), 0.0] if flagged else [self.years(seconds)]
            for unit, positions in cycles:
                values.append(positions[at[unit]])
            return values

        return read

    def average(self) -> list[Any]:
        unseen = [np.array([len(cycle.values)]) for cycle in self.cycles]
        return [np.zeros(1), *super().average()[1:], *unseen]

    def info(self) -> FeatureInfo:
        typical, low, high = map(_text, (self.mean, self.low, self.high))
        return FeatureInfo(name=self.spec.name, type="date", typical=typical, min=low, max=high)


def _text(moment: float) -> str:
    return f"{_datetime(moment).isoformat()}Z".removesuffix("T00:00:00Z")


def _datetime(moment: float) -> datetime:
    return _EPOCH + timedelta(seconds=moment // 1)
