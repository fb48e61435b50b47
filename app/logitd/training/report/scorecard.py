"""A fitted model's log-odds as whole points, with the training rows of each band."""

import math

import numpy as np

from logitd.core.arrays import Floats
from logitd.errors import Refusal
from logitd.model.encoder import Encoder
from logitd.model.scorecard import MOST_POINTS, FeatureCard, Scorecard
from logitd.model.terms.operations import BATCH
from logitd.schemas.params.values import PointScale
from logitd.training.inputs.data import Share, TrainingData
from logitd.training.inputs.shards import Shard


def make_scorecard(
    data: TrainingData, encoder: Encoder, coefficients: Floats, intercept: float, scale: PointScale
) -> Scorecard:
    """Every feature averages the same points, so the card needs no line for the intercept."""
    parts = data.shards.map(_class_weights, data.shares(data.outcomes.all_rows), encoder)
    counts = [np.sum(each, axis=0) for each in zip(*parts, strict=True)]
    slope = -scale.double_every / math.log(2)
    located = zip(encoder.terms, encoder.spans, strict=True)
    tables = [slope * term.table(coefficients[:, span])[0] for term, span in located]
    means = list(map(_mean, tables, counts))
    average = scale.points + slope * (intercept + math.log(scale.odds)) + sum(means)
    cards, owed = [], 0.0
    for table, mean, count in zip(tables, means, counts, strict=True):
        # What rounding takes from one feature's average goes to the next, so it does not add up.
        owed += average / len(tables)
        points = np.rint(table - mean + owed)
        owed -= _mean(points, count)
        if not np.abs(points).max() <= MOST_POINTS / len(tables):
            detail = "The card's points would be too large. Lower `points` or `double_every`."
            raise Refusal("invalid_parameter", detail)
        cards.append(FeatureCard(tuple(map(int, points)), *map(tuple, count.tolist())))
    return Scorecard(tuple(cards))


def _mean(table: Floats, counts: Floats) -> float:
    return float(np.average(table[:-1], weights=counts.sum(axis=0)))


def _class_weights(shard: Shard, share: Share, encoder: Encoder) -> list[Floats]:
    """For each term, [2, bands]."""
    inputs, counts = encoder.inputs(shard.frame(encoder.specs, share.rows)), []
    for term in encoder.terms:
        [(bands, _)], size = term.entries(inputs, BATCH), term.factors[0].positions
        cells = np.bincount(share.labels.astype(np.intp) * size + bands, share.weights, 2 * size)
        counts.append(cells.reshape(2, size)[:, :-1].astype(float))
    return counts
