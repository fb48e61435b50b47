"""A scorecard: whole points for each band of each feature. A row's points are their sum."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from logitd.core.arrays import Floats
from logitd.model.base import Storable, require
from logitd.model.encoder import Encoder
from logitd.model.features.base import MISSING_LEVEL
from logitd.model.terms.factor import Inputs
from logitd.model.terms.operations import BATCH, Operations
from logitd.model.terms.plain import Indicators
from logitd.model.terms.transforms.bins import Bins

UNSEEN_LEVEL = "(unseen)"
# Every sum of a card's points then fits a 32-bit integer, which all exports have.
MOST_POINTS = 2**31 - 1


class FeatureCard(Storable, frozen=True):
    points: tuple[int, ...]
    """For each band or level, and last for a level that training never saw."""
    negatives: tuple[float, ...]
    """The training weight of that class in each band or level."""
    positives: tuple[float, ...]

    def __post_init__(self) -> None:
        counts = (*self.negatives, *self.positives)
        require(len(self.negatives) == len(self.positives) == len(self.points) - 1, "a card is cut")
        require(all(0 <= count < 1e300 for count in counts), "a card's weight is out of range")
        require(sum(self.negatives) and sum(self.positives), "a card lacks a class")

    @property
    def average(self) -> float:
        totals = np.add(self.negatives, self.positives)
        return float(np.average(self.points[:-1], weights=totals))


class Band(NamedTuple):
    """One line of the card. The last two are None where training has too few rows to say."""

    feature: str
    band: str
    points: int
    share: float = 0.0
    positive_rate: float | None = None
    woe: float | None = None


class Scorecard(Storable, frozen=True):
    cards: tuple[FeatureCard, ...]
    """One for each of the encoder's terms."""

    def __post_init__(self) -> None:
        largest = sum(max(map(abs, card.points)) for card in self.cards)
        require(largest <= MOST_POINTS, "a scorecard's points are too large")

    def suits(self, encoder: Encoder) -> bool:
        return len(self.cards) == len(encoder.terms) == len(encoder.features) and all(
            len(term.factors) == 1
            and type(term.factors[0]) in (Indicators, Bins)
            and term.factors[0].positions == len(card.points)
            for term, card in zip(encoder.terms, self.cards, strict=True)
        )

    def points(self, encoder: Encoder, inputs: Inputs, ops: Operations) -> Any:
        return sum(points for _, _, points in self._parts(encoder, inputs, ops))

    def shortfalls(self, encoder: Encoder, inputs: Inputs) -> dict[str, Floats]:
        """How many points each feature gives less than it does on average."""
        parts = self._parts(encoder, inputs, BATCH)
        return {column: card.average - points for column, card, points in parts}

    def bands(self, encoder: Encoder) -> Iterator[Band]:
        """With the points of a missing cell and of an unseen level, so that any row has a line."""
        for term, card in zip(encoder.terms, self.cards, strict=True):
            factor: Any = term.factors[0]
            name, feature = factor.column, encoder.by_name[factor.column]
            bands = factor.labels(encoder.variables[name][0])
            for band, points, figures in zip(bands, card.points, _figures(card), strict=False):
                yield Band(name, band, points, *figures)
            if not getattr(feature, "flagged", False):
                [(position, _)] = term.entries({name: feature.average()}, BATCH)
                yield Band(name, MISSING_LEVEL, card.points[position[0]])
            if not isinstance(factor, Bins):
                yield Band(name, UNSEEN_LEVEL, card.points[-1])

    def _parts(
        self, encoder: Encoder, inputs: Inputs, ops: Operations
    ) -> Iterator[tuple[str, FeatureCard, Any]]:
        for term, card in zip(encoder.terms, self.cards, strict=True):
            [(position, _)] = term.entries(inputs, ops)
            yield term.factors[0].column, card, ops.take(card.points, position)


def _figures(card: FeatureCard) -> Iterator[tuple[float, float | None, float | None]]:
    """Each band's share, positive rate and weight of evidence, which rises as points do."""
    negatives, positives = sum(card.negatives), sum(card.positives)
    for negative, positive in zip(card.negatives, card.positives, strict=True):
        total, woe = negative + positive, None
        if negative and positive:
            woe = math.log(negative) - math.log(positive) - math.log(negatives / positives)
        yield total / (negatives + positives), positive / total if total else None, woe
