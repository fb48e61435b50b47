"""Bins of about equal counts for the drift baseline, for many columns of numbers at once."""

from collections.abc import Iterator

import numpy as np

from logitd.core.arrays import Floats, ranks_by_row
from logitd.model.drift.bins import interval_starts

QUANTILES = 10

Figures = tuple[float, ...]


def quantile_bins(ordered: Floats, low: Floats, high: Floats) -> Iterator[tuple[Figures, Figures]]:
    """For each sorted row of [d, n]: its edges, and its shares of the bins that `Intervals` makes.

    A value that fills a bin by itself comes twice among the edges, to get one.
    """
    rows, low, high = ordered.shape[1], low[:, None], high[:, None]
    first, end = np.hsplit(ranks_by_row(ordered, np.hstack([low, _next(high)])), 2)
    within = end - first
    places = first + np.arange(1, QUANTILES) * within // QUANTILES
    quantiles = np.take_along_axis(ordered, places.clip(max=rows - 1), axis=1)
    below, up_to = np.hsplit(ranks_by_row(ordered, np.hstack([quantiles, _next(quantiles)])), 2)
    is_new = (np.diff(below, prepend=-1) > 0) & (within > 0)
    is_heavy = ((up_to - below) * QUANTILES >= within) & (quantiles < high)
    kept = np.hstack([is_new & (quantiles > low), is_new & is_heavy])
    edges, sizes = np.sort(np.where(kept, np.tile(quantiles, 2), high)), kept.sum(axis=1)
    starts = interval_starts(np.hstack([low, edges, high]), sizes)
    shares = (np.diff(ranks_by_row(ordered, starts), append=rows) / rows).round(6)
    for own, held, size in zip(edges.tolist(), shares.tolist(), sizes.tolist(), strict=True):
        yield tuple(own[:size]), (*held[: size + 2], *held[-2:])


def _next(values: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return np.asarray(np.nextafter(values, np.inf))
