"""A curve: straight between its knots, and flat beyond the outer two.

Each coefficient is its height at one knot. There are many knots, and a penalty makes it smooth.
"""

from bisect import bisect_right
from functools import cached_property
from typing import Any, Self

import numpy as np

from logitd.core.arrays import Floats, Integers, stratified_rows
from logitd.model.base import require, require_shares
from logitd.model.features.base import Variable
from logitd.model.terms.factor import ONE, Entry, Factor, Inputs, Score, Scorer
from logitd.model.terms.operations import Operations
from logitd.model.terms.transforms.transform import TrainingColumn, Transform, is_rising, shown

ROWS_PER_KNOT = 50
FEWEST_KNOTS = 32
MOST_KNOTS = 128
# Knots are placed by this many rows, evenly spread over a longer table.
MOST_ROWS = 50_000
LEAST_GAP = 1e-300


class Smooth(Factor, Transform, frozen=True, tag="smooth"):
    knots: tuple[float, ...]
    shares: tuple[float, ...]
    """Of the training weight. A row between two knots is divided between them."""

    usage = '"smooth"'
    storage = "sparse"
    standardized = False
    regressor_kind = "smooth"

    def __post_init__(self) -> None:
        require(2 <= len(self.knots) <= MOST_KNOTS + 2, "too few or too many knots")
        require(is_rising(self.knots), "the knots do not rise")
        require(len(self.shares) == len(self.knots), "the shares do not match the knots")
        require_shares(self.shares)

    @classmethod
    def fit(cls, column: TrainingColumn, argument: Any) -> Self:
        values, weights = column.read()
        rows = np.flatnonzero((weights > 0) & ~np.isnan(values))
        count = column.observations(weights[rows]) / ROWS_PER_KNOT
        # A monotone curve is fitted with a dense column for each knot.
        most = int(np.clip(count, FEWEST_KNOTS, FEWEST_KNOTS if column.direction else MOST_KNOTS))
        if len(rows) > MOST_ROWS:
            ends = rows[[values[rows].argmin(), values[rows].argmax()]]
            rows = np.append(rows[stratified_rows(len(rows), MOST_ROWS, 0)[0]], ends)
        return cls.of(column.feature.spec.name, 0, values[rows], weights[rows], most)

    @classmethod
    def of(cls, column: str, variable: int, values: Floats, weights: Floats, most: int) -> Self:
        """Half the knots are at quantiles of the rows, and half at those of the distinct values,
        so that a column that is mostly zero keeps its detail."""
        distinct, codes = np.unique(values, return_inverse=True)
        totals = np.bincount(codes, weights).astype(float)
        knots = distinct
        if len(distinct) > most:
            by_rows, by_values = (_quantiles(w, most // 2 + 1) for w in (totals, totals * 0 + 1))
            knots = distinct[np.union1d(by_rows, by_values)]
        return cls._through(column, variable, knots, distinct, totals)

    def coarse(self, most: int) -> Self:
        """With at most so many of its knots, as one side of a surface."""
        if len(self.knots) <= most:
            return self
        knots, shares = np.array(self.knots), np.array(self.shares)
        capped = shares
        for _ in range(most):  # Else one common value would take most of the quantiles.
            capped = np.minimum(capped, capped.sum() / (most - 1))
        kept = knots[_quantiles(capped, most)]
        return self._through(self.column, self.variable, kept, knots, shares)

    @classmethod
    def _through(
        cls, column: str, variable: int, knots: Floats, values: Floats, weights: Floats
    ) -> Self:
        knots = knots[np.diff(knots, prepend=-np.inf) > LEAST_GAP]
        if len(knots) < 2:  # A validation split may leave a column constant, or empty.
            low = float(knots[0]) if len(knots) else 0.0
            return cls(column, variable, (low, low + max(abs(low), 1.0)), (1.0, 0.0))
        (left, near), (right, far) = _hats(knots, values)
        totals = np.bincount(left, near * weights, len(knots))
        totals += np.bincount(right, far * weights, len(knots))
        return cls(column, variable, tuple(knots.tolist()), tuple((totals / totals.sum()).tolist()))

    @property
    def width(self) -> int:
        return len(self.knots)

    @property
    def positions(self) -> int:
        """A height for each piece, the two flat ones included, and then a rise for each."""
        return 2 * (len(self.knots) + 1)

    def names(self, variable: Variable) -> list[str]:
        return [f"s({variable.name})[{shown(knot)}]" for knot in self.knots]

    def entries(self, inputs: Inputs, ops: Operations) -> list[Entry]:
        x, (starts, scales) = inputs[self.column][self.variable], self.pieces
        piece = ops.bin(x, self.knots)
        along = (x - ops.take(starts, piece)) * ops.take(scales, piece)
        return [(piece, ONE), (piece + len(starts), along)]

    def basis(self, inputs: Inputs) -> list[Entry]:
        return _hats(np.array(self.knots), inputs[self.column][self.variable])

    def table(self, b: Floats) -> Floats:
        flat = np.zeros_like(b[..., :1])
        return np.concatenate([b[..., :1], b, flat, np.diff(b), flat], axis=-1)

    def baseline(self, b: Floats) -> Floats:
        """The average row."""
        return np.asarray(b @ np.array(self.shares))

    def scorer(self, table: list[Score]) -> Scorer:
        knots, (starts, scales) = self.knots, self.pieces
        pieces = list(zip(table, table[len(starts) :], starts, scales, strict=False))

        def score(x: float) -> Score:
            height, rise, start, scale = pieces[bisect_right(knots, x)]
            return height + rise * ((x - start) * scale)

        return self.column, self.variable, score

    @cached_property
    def pieces(self) -> tuple[tuple[float, ...], tuple[float, ...]]:
        """Where each starts, and 1 over its length, which is 0 for the flat ones."""
        return (self.knots[0], *self.knots), (0.0, *(1 / np.diff(self.knots)).tolist(), 0.0)


def _hats(knots: Floats, values: Floats) -> list[Entry]:
    """The knots on either side of each value, each with its share of the row."""
    left = np.searchsorted(knots[1:-1], values, side="right")
    along = (values.clip(knots[0], knots[-1]) - knots.take(left)) / np.diff(knots).take(left)
    return [(left, 1 - along), (left + 1, along)]


def _quantiles(weights: Floats, count: int) -> Integers:
    """The distinct positions of evenly spaced quantiles, from the first position to the last."""
    totals = weights.cumsum()
    inner = totals.searchsorted(np.linspace(0, totals[-1], count)[1:-1])
    return np.unique(np.concatenate([[0, len(weights) - 1], inner]))
