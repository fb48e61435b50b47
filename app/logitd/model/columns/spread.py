"""What training learns of columns of numbers: part by part, and then merged."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from logitd.core.arrays import Flags, Floats

# Columns are taken a few at a time, so that only the first of several passes waits for memory.
CHUNK_ENTRIES = 2**17


class Spread(NamedTuple):
    """Each has an entry for each column."""

    total: Floats
    weight: Floats
    """Of the rows that have a value."""
    missing: Floats
    low: Floats
    high: Floats
    binary: Flags
    """Every value is 0 or 1."""


def spread_of(columns: Floats, weights: Floats | None) -> Spread:
    """`columns` is [d, n], with NaN for missing."""
    count, rows = columns.shape
    total, missing, low, high = np.zeros((4, count))
    weight = np.full(count, float(rows if weights is None else weights.sum()))
    binary, step = np.zeros(count, bool), max(CHUNK_ENTRIES // max(rows, 1), 1)

    def chunks(places: Flags) -> Iterator[slice]:
        starts = np.unique(np.flatnonzero(places) // step) * step if places.any() else ()
        return (slice(start, start + step) for start in starts)

    with np.errstate(over="ignore", invalid="ignore"):  # Such sizes are refused once merged.
        for at in (slice(start, start + step) for start in range(0, count, step)):
            np.fmin.reduce(columns[at], axis=1, initial=np.inf, out=low[at])
            np.fmax.reduce(columns[at], axis=1, initial=-np.inf, out=high[at])
            total[at] = _sums(columns[at], weights)
        for at in chunks(np.isnan(total)):
            absent = np.isnan(columns[at])
            missing[at], weight[at] = _sums(absent, weights), _sums(~absent, weights)
            total[at] = _sums(np.where(absent, 0.0, columns[at]), weights)
    for at in chunks((low >= 0) & (high <= 1)):
        binary[at] = ((columns[at] == 0) | (columns[at] == 1) | np.isnan(columns[at])).all(axis=1)
    return Spread(total, weight, missing, low, high, binary)


def merge_spreads(parts: Sequence[Spread]) -> list[list[float]]:
    """For each column: the mean, the least and the greatest value, and the share of gaps."""
    totals, weights, gaps, lows, highs, _ = np.array(parts).swapaxes(0, 1)
    weight, missing = weights.sum(axis=0), gaps.sum(axis=0)
    low, high = lows.min(axis=0), highs.max(axis=0)
    with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
        # Rounding must not make a constant column vary once the mean fills its gaps.
        mean = np.fmax(low, np.fmin(high, totals.sum(axis=0) / weight))
        figures = np.where(weight > 0, [mean, low, high], 0.0)
        return list(np.column_stack([*figures, np.fmax(missing / (weight + missing), 0)]).tolist())


def _sums(values: Floats | Flags, weights: Floats | None) -> Floats:
    return np.asarray((values if weights is None else values * weights).sum(axis=1))
