"""`bins`: the bands that best tell the classes apart, found by dynamic programming.

Of the ways to cut a column at its quantiles, it takes the one with the greatest log-likelihood,
less a cost for each band. Bands whose rates only rise, or only fall, cost less: chance makes fewer.
"""

from decimal import ROUND_FLOOR, Context

import numpy as np
from scipy.special import xlogy

from logitd.core.arrays import Floats, Integers

LEAST_SHARE = 0.05
MOST_BANDS = 8
CANDIDATES = 40
FEWEST_DIGITS = 4
# In log-likelihood, for each class but one.
MONOTONE_COST = 1.0
FREE_COST = 2.5
# The fit holds these to their direction and shrinks their steps, so spare ones do little harm.
DIRECTED_COST = 0.1


def choose_edges(
    values: Floats, weights: Floats, labels: Integers, observations: float, direction: int
) -> tuple[float, ...]:
    """A band's share is of all the rows, those with no value included."""
    rows = np.flatnonzero((weights > 0) & ~np.isnan(values))
    if not len(rows):
        return ()
    values, labels = values[rows], labels[rows]
    weights = weights[rows] * (observations / weights.sum())
    classes, edges = int(labels.max()) + 1, _candidates(values, weights)
    cells = np.searchsorted(edges, values, side="right") * classes + labels
    counts = np.bincount(cells, weights, (len(edges) + 1) * classes).reshape(-1, classes)
    below = np.vstack([np.zeros(classes), counts.cumsum(axis=0)])
    # Each of these is [start, stop] of a band, in cells.
    inside = (below - below[:, None]).clip(min=0)
    totals = inside.sum(axis=2)
    gains = xlogy(inside, inside).sum(axis=2) - xlogy(totals, totals)
    gains[totals < LEAST_SHARE * observations * (1 - 1e-12)] = -np.inf
    rates = inside @ np.arange(classes) / totals.clip(min=1e-300)

    costs = {0: FREE_COST} | ({1: MONOTONE_COST, -1: MONOTONE_COST} if classes == 2 else {})
    if direction:
        costs = {direction: DIRECTED_COST}
    _, cuts = max(
        _best(gains - cost * (classes - 1), rates * way, bool(way)) for way, cost in costs.items()
    )
    return tuple(_rounded(float(edges[cut - 1]), values) for cut in cuts)


def _rounded(edge: float, values: Floats) -> float:
    """Down to as few digits as part the values in the same way, since it names two bands."""
    below = values[values < edge].max()
    contexts = (Context(digits, ROUND_FLOOR) for digits in range(FEWEST_DIGITS, 18))
    return next(x for each in contexts if (x := float(each.create_decimal(repr(edge)))) > below)


def _candidates(values: Floats, weights: Floats) -> Floats:
    """The value after each quantile; and a common value itself, so that it can be a band alone."""
    distinct, codes = np.unique(values, return_inverse=True)
    if len(distinct) <= CANDIDATES:
        return distinct[1:]
    totals = np.bincount(codes, weights)
    shares = totals.cumsum() / totals.sum()
    after = shares.searchsorted(np.arange(1, CANDIDATES) / CANDIDATES - 1e-12) + 1
    chosen = np.union1d(after, np.flatnonzero(totals > totals.sum() / CANDIDATES))
    return distinct[chosen[(chosen > 0) & (chosen < len(distinct))]]


def _best(gains: Floats, rates: Floats, rising: bool) -> tuple[float, list[int]]:
    """The greatest total gain, and the cells at which its bands start, from the second."""
    # [h, i, j]: whether the band from i to j may follow the one from h to i.
    barred = np.where(rising & (rates[:, :, None] >= rates), -np.inf, 0.0)
    # By count of bands: the best total whose last band is [start, stop].
    totals = [np.where(np.arange(len(gains))[:, None] == 0, gains, -np.inf)]
    for _ in range(MOST_BANDS - 1):
        totals.append((totals[-1][:, :, None] + barred).max(axis=0) + gains)
    whole = np.array(totals)[:, :, -1]
    count, start = divmod(int(whole.argmax()), len(gains))
    stop, cuts = len(gains) - 1, []
    for before in totals[:count][::-1]:
        cuts.append(start)
        start, stop = int((before[:, start] + barred[:, start, stop]).argmax()), start
    return float(whole.max()), cuts[::-1]
