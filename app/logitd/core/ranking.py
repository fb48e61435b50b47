"""How one class's probabilities order the rows: the counts behind every curve and threshold."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from logitd.core.arrays import Flags, Floats

Areas = tuple[float | None, float | None]


@dataclass(frozen=True)
class Tally:
    """Probabilities in rising order. `before[i]` is the weight of the first i of them."""

    probabilities: Floats
    weights: Floats
    before: Floats

    @classmethod
    def of(cls, probabilities: Floats, weights: Floats | None, rows: Flags) -> Self:
        if weights is None:
            # Sorting values is several times faster than finding their order.
            chosen = np.sort(probabilities.compress(rows))
            return cls(chosen, np.ones(len(chosen)), np.arange(len(chosen) + 1.0))
        counted = np.flatnonzero(rows & (weights > 0))
        order = counted[np.argsort(probabilities[counted])]
        ordered = weights[order]
        return cls(probabilities[order], ordered, np.concatenate([[0.0], ordered.cumsum()]))

    @property
    def total(self) -> float:
        return float(self.before[-1])

    def negated(self) -> Self:
        before = self.total - self.before[::-1]
        return type(self)(-self.probabilities[::-1], self.weights[::-1], before)

    def at_least(self, thresholds: Floats) -> Floats:
        return self.total - self.before[self.probabilities.searchsorted(thresholds)]

    def distinct(self) -> tuple[Floats, Floats]:
        """Each probability once, and `before` for those."""
        changes = self.probabilities[1:] != self.probabilities[:-1]
        if changes.all():
            return self.probabilities, self.before
        starts = np.flatnonzero(np.concatenate([[True], changes, [True]]))
        return self.probabilities[starts[:-1]], self.before[starts]

    def spread(self, count: int) -> Floats:
        """At most `count` of the probabilities, evenly spaced by weight, with both ends."""
        if len(self.probabilities) <= count:
            return self.probabilities
        inner = self.before[1:].searchsorted(np.arange(1, count - 1) * (self.total / (count - 1)))
        return self.probabilities.take([0, *inner, -1])


@dataclass(frozen=True)
class Ranking:
    """A row counts as predicted positive when its probability is at least the threshold."""

    positives: Tally
    negatives: Tally

    @classmethod
    def of(cls, positive: Flags, probabilities: Floats, weights: Floats | None) -> Self:
        return cls(
            Tally.of(probabilities, weights, positive), Tally.of(probabilities, weights, ~positive)
        )

    def mirrored(self) -> Self:
        """Of the other class of two, which orders the rows the other way round. For `areas`."""
        return type(self)(self.negatives.negated(), self.positives.negated())

    def counts(self, thresholds: Floats) -> tuple[Floats, Floats]:
        """The weight of true positives and of false positives at each threshold."""
        return self.positives.at_least(thresholds), self.negatives.at_least(thresholds)

    def areas(self) -> Areas:
        """ROC AUC, in which a tie counts half, and average precision."""
        positives, negatives = self.positives, self.negatives
        if not positives.total:
            return None, None
        thresholds, before = positives.distinct()
        weights = np.diff(before)
        # Searching is most of the cost, so the other end of a tie is sought only where one is.
        places = negatives.probabilities.searchsorted(thresholds)
        below = negatives.before[places]
        precisions = precision(positives.total - before[:-1], negatives.total - below)
        average_precision = float(np.average(precisions, weights=weights))
        if not negatives.total:
            return None, average_precision
        tied = np.flatnonzero(negatives.probabilities.take(places, mode="clip") == thresholds)
        ends = negatives.probabilities.searchsorted(thresholds[tied], "right")
        below[tied] = (below[tied] + negatives.before[ends]) / 2
        return float(np.average(below / negatives.total, weights=weights)), average_precision


def precision(true: Floats, false: Floats) -> Floats:
    # The floor matters only when a weight is lost to rounding beside far larger ones.
    return true / np.maximum(true + false, np.finfo(float).tiny)
