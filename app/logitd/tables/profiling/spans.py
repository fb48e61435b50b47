"""A summary of numbers that merges across parts."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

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
    return spans_of(values[None], most_distinct)[0]


def spans_of(columns: Floats, most_distinct: int) -> list[Span]:
    """The same for each row of a matrix."""
    lows = np.fmin.reduce(columns, axis=1, initial=math.inf).tolist()
    highs = np.fmax.reduce(columns, axis=1, initial=-math.inf).tolist()
    present, wholes = _count(columns == columns), _count(columns == np.floor(columns))
    if most_distinct:
        values = _distinct(columns, most_distinct)
    else:
        values = [None if count else np.empty(0) for count in present]
    return list(map(Span, present, wholes, lows, highs, values))


def merged(spans: Iterable[Span], most_distinct: int) -> Span:
    first, *others = spans
    for other in others:
        values = None
        if first.values is not None and other.values is not None:
            values = _distinct(np.concatenate([first.values, other.values])[None], most_distinct)[0]
        first = Span(
            first.present + other.present,
            first.wholes + other.wholes,
            min(first.low, other.low),
            max(first.high, other.high),
            values,
        )
    return first


def _count(flags: NDArray[np.bool_]) -> list[int]:
    return [int(np.count_nonzero(row)) for row in flags]


def _distinct(columns: Floats, most: int) -> list[Floats | None]:
    # Measurements show within their first rows that they are too many.
    start = most + most // 4
    if columns.shape[1] > 2 * start and all(v is None for v in _distinct(columns[:, :start], most)):
        return [None] * len(columns)
    ordered = np.sort(columns)
    new = ordered == ordered
    new[:, 1:] &= ordered[:, 1:] != ordered[:, :-1]
    return [ordered[at][new[at]] if count <= most else None for at, count in enumerate(_count(new))]
