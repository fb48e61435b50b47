"""A summary of numbers that merges across parts."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from logitd.tables.cells.columns import Floats


@dataclass(frozen=True)
class Span:
    present: int = 0
    # How many are whole numbers.
    wholes: int = 0
    low: float = math.inf
    high: float = -math.inf
    # The distinct values, or None if there are too many to keep.
    values: Floats | None = field(default_factory=lambda: np.empty(0))

    @property
    def finite(self) -> bool:
        return self.low > -math.inf and self.high < math.inf


def span_of(values: Floats, most_distinct: int) -> Span:
    """NaN is missing. With `most_distinct` 0, no time goes into counting."""
    low = float(values.min(initial=math.inf))
    if math.isnan(low):
        return span_of(values[~np.isnan(values)], most_distinct)
    wholes = int(np.count_nonzero(values == np.floor(values)))
    distinct = _distinct(values, most_distinct) if most_distinct or not len(values) else None
    return Span(len(values), wholes, low, float(values.max(initial=-math.inf)), distinct)


def merged(spans: Iterable[Span], most_distinct: int) -> Span:
    first, *others = spans
    for other in others:
        values = None
        if first.values is not None and other.values is not None:
            values = _distinct(np.concatenate([first.values, other.values]), most_distinct)
        first = Span(
            first.present + other.present,
            first.wholes + other.wholes,
            min(first.low, other.low),
            max(first.high, other.high),
            values,
        )
    return first


def _distinct(values: Floats, most: int) -> Floats | None:
    # Measurements show within their first rows that they are too many.
    if len(values) > 8 * most and _distinct(values[: 2 * most], most) is None:
        return None
    ordered = np.sort(values)
    new = np.ones(len(values), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=new[1:])
    return ordered[new] if np.count_nonzero(new) <= most else None
