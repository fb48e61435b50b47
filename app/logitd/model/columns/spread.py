"""What training learns of a column of numbers: part by part, and then merged."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from logitd.core.arrays import Floats


class Spread(NamedTuple):
    total: float
    weight: float
    """Of the rows that have a value."""
    missing: float
    low: float
    high: float
    binary: bool
    """Every value is 0 or 1."""


def spread_of(values: Floats, weights: Floats | None) -> Spread:
    missing = 0.0
    low = values.min(initial=np.inf)
    if math.isnan(low):
        present = ~np.isnan(values)
        missing = float(np.sum(~present if weights is None else weights[~present]))
        values, weights = values[present], None if weights is None else weights[present]
        low = values.min(initial=np.inf)
    high = values.max(initial=-np.inf)
    return Spread(
        total=float((values if weights is None else values * weights).sum()),
        weight=float(len(values) if weights is None else weights.sum()),
        missing=missing,
        low=float(low),
        high=float(high),
        binary=bool(low >= 0 and high <= 1 and ((values == 0) | (values == 1)).all()),
    )


def merge_spreads(parts: Sequence[Spread]) -> tuple[float, float, float, float]:
    """The mean, the least and the greatest value, and the share that is missing."""
    weight, missing = sum(part.weight for part in parts), sum(part.missing for part in parts)
    if not weight:
        return 0.0, 0.0, 0.0, float(missing > 0)
    low, high = min(part.low for part in parts), max(part.high for part in parts)
    mean = sum(part.total for part in parts) / weight
    # Rounding must not make a constant column vary once the mean fills its gaps.
    return max(low, min(high, mean)), low, high, missing / (weight + missing)
