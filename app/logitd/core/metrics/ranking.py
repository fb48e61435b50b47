"""How one class's probabilities order the rows: the counts behind every curve and threshold."""

from collections.abc import Callable, Iterator, Sequence, Sized
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Literal, NamedTuple, Self

import numpy as np

from logitd.core.arrays import Flags, Floats, Integers
from logitd.core.threads import Item, Result, map_threads

# Long tables are gone through in chunks, so that no more than the sorted probabilities is held.
CHUNK_ROWS = 2**16
MERGED_RATIO = 4
THREADED_ROWS = 10_000


class Discrimination(NamedTuple):
    roc_auc: float | None = None
    """A tie counts half."""
    average_precision: float | None = None
    ks: float | None = None
    """The largest gap between the distribution functions of the positives and the negatives."""


@dataclass(frozen=True)
class SortedProbabilities:
    probabilities: Floats
    """In rising order."""
    cumulative: Floats | None
    """The weight of the first i rows, from i = 0. None if every row weighs one."""

    @classmethod
    def of(cls, probabilities: Floats, weights: Floats | None, rows: Flags) -> Self:
        if weights is None:
            chosen = np.concatenate([probabilities[at].compress(rows[at]) for at in chunks(rows)])
            chosen.sort()  # Several times faster than finding the order.
            return cls(chosen, None)
        counted = np.flatnonzero(rows & (weights > 0))
        order = counted[np.argsort(probabilities[counted])]
        return cls(probabilities[order], np.append(0.0, weights[order].cumsum()))

    @property
    def total(self) -> float:
        return float(len(self.probabilities) if self.cumulative is None else self.cumulative[-1])

    def before(self, places: Integers) -> Floats:
        """The weight of the rows ahead of each place."""
        return places.astype(float) if self.cumulative is None else self.cumulative[places]

    def places(self, rising: Floats, side: Literal["left", "right"]) -> Integers:
        """As `searchsorted`. Among about as many values, a merge takes half as long."""
        first, last = self.probabilities.searchsorted(rising[[0, -1]], side)
        among = self.probabilities[first:last]
        if len(among) > MERGED_RATIO * len(rising):
            return np.asarray(first + among.searchsorted(rising, side))
        if side == "left":
            merged = np.concatenate([rising, among]).argsort(kind="stable") < len(rising)
        else:
            merged = np.concatenate([among, rising]).argsort(kind="stable") >= len(among)
        return np.flatnonzero(merged) - np.arange(-first, len(rising) - first)

    def at_least(self, thresholds: Floats) -> Floats:
        return self.total - self.before(self.probabilities.searchsorted(thresholds))

    def mass(self, start: int, stop: int) -> float:
        """The weighted sum of the probabilities between two places."""
        values = self.probabilities[start:stop]
        if self.cumulative is None:
            return float(values.sum())
        return float(values @ np.diff(self.cumulative[start : stop + 1]))

    def distinct(self) -> Iterator[tuple[Floats, Floats]]:
        """In chunks: each probability once, with the weight before each and then after the last."""
        values = self.probabilities
        edges = np.unique(values.searchsorted(values[::CHUNK_ROWS]))
        for start, stop in pairwise([*edges, len(values)]):
            chunk = values[start:stop]
            firsts = np.flatnonzero(np.concatenate([[True], chunk[1:] != chunk[:-1], [True]]))
            yield chunk[firsts[:-1]], self.before(start + firsts)

    def quantiles(self, count: int) -> Floats:
        """At most `count` of the probabilities, evenly spaced by weight, with both ends."""
        if len(self.probabilities) <= count:
            return self.probabilities
        marks = np.arange(1, count - 1) * (self.total / (count - 1))
        if self.cumulative is None:
            return self.probabilities.take([0, *np.ceil(marks - 1).astype(int), -1])
        return self.probabilities.take([0, *self.cumulative[1:].searchsorted(marks), -1])


@dataclass(frozen=True)
class Ranking:
    """A row counts as predicted positive when its probability is at least the threshold."""

    positives: SortedProbabilities
    negatives: SortedProbabilities

    @classmethod
    def of(cls, positive: Flags, probabilities: Floats, weights: Floats | None) -> Self:
        sort = partial(SortedProbabilities.of, probabilities, weights)
        return cls(*map_long(sort, [positive, ~positive], len(positive)))

    def counts(self, thresholds: Floats) -> tuple[Floats, Floats]:
        """The weight of true positives and of false positives at each threshold."""
        return self.positives.at_least(thresholds), self.negatives.at_least(thresholds)

    def discrimination(self) -> Discrimination:
        if not self.positives.total:
            return Discrimination()
        chunks = np.array([self._chunk_figures(*chunk) for chunk in self.positives.distinct()])
        weight, outranked, precise, _ = chunks.sum(axis=0).tolist()
        if not self.negatives.total:
            return Discrimination(average_precision=precise / weight)
        return Discrimination(outranked / weight, precise / weight, float(chunks[:, -1].max()))

    def negatives_precision(self) -> float | None:
        """The average precision of the other class of two, which orders the rows the other way."""
        positives, precise = self.positives, 0.0
        for thresholds, before in self.negatives.distinct():
            false = positives.before(positives.places(thresholds, "right"))
            precise += float(np.diff(before) @ precision(before[1:], false))
        return precise / self.negatives.total if self.negatives.total else None

    def _chunk_figures(self, thresholds: Floats, before: Floats) -> Floats:
        """Sums over these positives of 1, the share of negatives below and precision; then KS."""
        negatives = self.negatives
        # Searching is most of the cost, so the other end of a tie is sought only where one is.
        places = negatives.places(thresholds, "left")
        below = negatives.before(places)
        precisions = precision(self.positives.total - before[:-1], negatives.total - below)
        gap = 0.0
        if negatives.total:
            tied = np.flatnonzero(negatives.probabilities.take(places, mode="clip") == thresholds)
            ends = negatives.probabilities.searchsorted(thresholds[tied], "right")
            below /= negatives.total
            up_to, shares = below.copy(), before / self.positives.total
            up_to[tied] = negatives.before(ends) / negatives.total
            gap = max((below - shares[:-1]).max(), (shares[1:] - up_to).max())
            below[tied] = (below[tied] + up_to[tied]) / 2
        weights = np.diff(before)
        return np.array([weights.sum(), (weights * below).sum(), (weights * precisions).sum(), gap])


def chunks(values: Sized) -> list[slice]:
    """At least one."""
    return [slice(start, start + CHUNK_ROWS) for start in range(0, len(values) or 1, CHUNK_ROWS)]


def map_long(function: Callable[[Item], Result], items: Sequence[Item], rows: int) -> list[Result]:
    """In threads, unless the rows are so few that waking them would take longer."""
    return map_threads(function, items) if rows > THREADED_ROWS else list(map(function, items))


def precision(true: Floats, false: Floats) -> Floats:
    # The floor matters only when a weight is lost to rounding beside far larger ones.
    return true / np.maximum(true + false, np.finfo(float).tiny)
