"""Fitting a date feature."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from logitd.core.arrays import Floats
from logitd.model.features.date import NAMES, Cycle, Date, Unit, calendar
from logitd.model.frame import Plan
from logitd.training.encoding import numeric
from logitd.training.encoding.coding import Coding


@dataclass(frozen=True)
class DateCounts:
    spread: numeric.Spread
    weights: dict[Unit, Floats]
    """Of each month, weekday and hour, and last of the missing dates."""


def summarize(values: Floats, weights: Floats | None) -> DateCounts:
    counts = {
        unit: np.bincount(calendar(unit, values), weights, len(names) + 1).astype(float)
        for unit, names in NAMES.items()
    }
    return DateCounts(numeric.summarize(values, weights), counts)


def fit(plan: Plan, parts: Sequence[DateCounts], coding: Coding) -> Date:
    cycles = []
    for unit in NAMES:
        weights = np.sum([part.weights[unit] for part in parts], axis=0)
        seen = np.flatnonzero(weights[:-1])
        # Dates with no time of day all have the same hour, which needs no term.
        if len(seen) > 1:
            weights[seen[0]] += weights[-1]  # Missing dates are coded as the reference.
            cycles.append(Cycle(unit, tuple(seen.tolist()), coding.indicators(weights[seen])))
    return Date(plan, *numeric.merge([part.spread for part in parts]), tuple(cycles))
