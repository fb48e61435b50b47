"""The rows that variances and pairs are learned from: all of a small table, or else a sample.

Only the commoner classes are thinned, which moves the intercepts and nothing else.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from logitd.core.arrays import Floats, Integers
from logitd.core.design.blocks import Block
from logitd.model.encoder import Encoder
from logitd.model.terms.factor import Inputs
from logitd.training.inputs.data import TrainingData
from logitd.training.inputs.outcomes import Selection

MOST_ROWS = 40_000
FEWEST_ROWS = 5_000
MOST_CELLS = 4_000_000


@dataclass(frozen=True)
class LearningRows:
    inputs: Inputs
    labels: Integers
    weights: Floats | None
    offset: Floats | None
    observations: float
    """How many independent rows they are worth."""
    log_rates: Floats
    """[classes]: of the chance that a row of the class was taken."""

    @classmethod
    def of(cls, data: TrainingData, selection: Selection, encoder: Encoder, ordered: bool) -> Self:
        outcomes = data.outcomes
        size = int(np.clip(MOST_CELLS / len(encoder.features), FEWEST_ROWS, MOST_ROWS))
        rates = _rates(outcomes.class_counts(selection.rows), size)
        if ordered or not data.params.fit_intercept:  # No intercept could make up for uneven rates.
            rates = np.full(len(rates), min(size / selection.count, 1.0))
        if rates.min() < 1:
            draws = np.random.default_rng(data.params.seed).random(selection.count)
            labels = outcomes.labels[selection.rows]
            draws[np.unique(labels, return_index=True)[1]] = 0.0  # Every class keeps a row.
            selection = selection.narrowed(draws < rates[labels])
        labels, weights = outcomes.labels[selection.rows], selection.of(selection.weights)
        count = len(labels) if weights is None else data.params.observations(weights)
        inputs, offset = data.inputs(encoder, selection), selection.of(outcomes.offset)
        return cls(inputs, labels, weights, offset, count, np.log(rates))

    def block(self, encoder: Encoder) -> Block:
        matrix = encoder.matrix(self.inputs, len(self.labels))
        return Block(matrix, self.labels, self.weights, self.offset)


def _rates(counts: Integers, size: int) -> Floats:
    """Every class keeps up to the same number of rows, so that about `size` are left."""
    rising = np.sort(counts)
    most = ((size - (rising.cumsum() - rising)) / np.arange(len(rising), 0, -1)).max()
    return np.asarray(np.minimum(most / counts.clip(min=1), 1.0))
