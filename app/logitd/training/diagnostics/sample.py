"""The rows that the checks look at: all of a small table, and a bounded sample of a large one."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from logitd.core.arrays import Floats, Integers, class_totals
from logitd.core.design.columns import spans
from logitd.core.design.matrix import Matrix
from logitd.model.terms.factor import Inputs
from logitd.training.fitting.fit import Fitted

# A tenth of the table, between these two, keeps the checks cheap beside the fit.
USUAL_ROWS = 5_000
MOST_ROWS = 10_000
FEWEST_ROWS = 500
# Likewise a quarter of a wide table's numbers.
USUAL_ENTRIES = 500_000
MOST_ENTRIES = 2_000_000
FEWEST_OF_A_CLASS = 10
# Up to this rate, a long table needs no random number for each of its rows.
LOW_RATE = 0.02


@dataclass(frozen=True)
class Sample:
    """Classes are sampled at their own rates, so that a rare one keeps all its rows."""

    rows: Integers
    inputs: Inputs
    matrix: Matrix
    numbers: Floats
    """[d, n]: the dense columns, standardized; zero for a constant one."""
    labels: Integers
    weights: Floats
    """The rows' own weights, with a mean of 1."""
    rates: Floats
    """[classes]: the chance that a row of the class was taken."""

    @classmethod
    def of(cls, fitted: Fitted) -> Self:
        width = max(fitted.encoder.dense_width, len(fitted.encoder.features))
        counts = class_totals(fitted.labels, len(fitted.classes))
        total = len(fitted.labels)
        entries = min(max(total * width // 4, USUAL_ENTRIES), MOST_ENTRIES)
        size = min(max(total // 10, USUAL_ROWS), MOST_ROWS)
        size = max(min(size, entries // max(width, 1)), FEWEST_ROWS)
        rows: Integers = np.arange(min(total, size))
        rates = np.ones(len(counts))
        if total > size:
            each = max(size // len(counts), FEWEST_OF_A_CLASS)
            rates = each / counts.clip(min=each)
            rows = _drawn(fitted.labels, rates, np.random.default_rng(fitted.params.seed))
        inputs = fitted.data.inputs(fitted.encoder, fitted.selection.at(rows))
        matrix = fitted.encoder.matrix(inputs, len(rows))
        weights = np.ones(len(rows)) if fitted.weights is None else fitted.weights[rows]
        numbers = standardized(matrix.dense.T)
        return cls(
            rows, inputs, matrix, numbers, fitted.labels[rows], weights / weights.mean(), rates
        )

    @property
    def shares(self) -> Floats:
        """[n]: how much of the whole table each row stands for. They sum to 1."""
        shares = self.weights / self.rates[self.labels]
        return np.asarray(shares / shares.sum())

    def coded(self) -> Iterator[tuple[Integers, slice]]:
        """Each coded feature's codes, with the matrix columns of its levels."""
        places = spans(self.matrix.levels, len(self.numbers))
        features = zip(self.matrix.codes, places, strict=True)
        return ((codes, span) for codes, span in features if span.stop > span.start)


def _drawn(labels: Integers, rates: Floats, random: np.random.Generator) -> Integers:
    """Each row, by the chance that its class has."""
    if (top := rates.max()) > LOW_RATE:
        return np.flatnonzero(random.random(len(labels)) < rates.take(labels))
    rows = np.sort(random.choice(len(labels), random.binomial(len(labels), top), replace=False))
    return np.asarray(rows[top * random.random(len(rows)) < rates[labels[rows]]])


def standardized(columns: Floats) -> Floats:
    """A copy of [d, n] in which each column has mean 0 and deviation 1, or is all zero."""
    # Scaled first, so that no square overflows or vanishes.
    sizes = np.maximum(columns.max(axis=1), -columns.min(axis=1)).clip(min=1e-300)
    result: Floats = np.divide(columns, sizes[:, None], order="C")
    result -= result.mean(axis=1, keepdims=True)
    deviations = np.sqrt(np.vecdot(result, result) / result.shape[1])
    result *= 1 / np.where(deviations > 1e-15, deviations, np.inf)[:, None]
    return result
