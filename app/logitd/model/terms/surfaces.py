"""Surfaces scored together, so that a single row is placed on each of their sides only once.

The arithmetic is that of the terms' entries, in their order, so a row's bits are a batch's.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from logitd.core.arrays import Floats, Integers
from logitd.core.design.columns import spans
from logitd.model.terms.common_levels import CommonLevels
from logitd.model.terms.factor import Factor, Inputs, Score, Scorer
from logitd.model.terms.plain import Indicators
from logitd.model.terms.term import Term
from logitd.model.terms.transforms.smooth import Smooth

Locate = Callable[[Any], tuple[int, float]]
"""From a value to its piece or level, and how far along the piece it lies."""


class Surfaces:
    """It stands in for its terms, with the same methods."""

    def __init__(self, terms: Sequence[Term]) -> None:
        self._terms = list(zip(terms, spans(tuple(term.width for term in terms)), strict=True))
        self.width = sum(term.width for term in terms)

    @staticmethod
    def takes(term: Term) -> bool:
        if len(term.factors) != 2:
            return False
        kinds = set(map(type, term.factors))
        return Smooth in kinds and kinds <= {Smooth, Indicators, CommonLevels}

    def scores(self, inputs: Inputs, b: Floats) -> Floats:
        return reduce(add, (term.scores(inputs, b[:, span]) for term, span in self._terms))

    def contributions(self, inputs: Inputs, b: Floats) -> Iterator[tuple[str, Floats]]:
        for term, span in self._terms:
            yield from term.contributions(inputs, b[:, span])

    def scorer(self, b: Floats) -> Scorer:
        sides = list(dict.fromkeys(side for term, _ in self._terms for side in term.factors))
        locators = [(side.column, side.variable, _locator(side)) for side in sides]
        surfaces: list[tuple[Any, ...]] = [
            (*map(sides.index, term.factors), _cells(term, b[:, span]))
            for term, span in self._terms
        ]

        def score_one(inputs: Inputs) -> Score:
            places, total = [locate(inputs[name][at]) for name, at, locate in locators], 0.0
            for first, second, cells in surfaces:
                (row, u), (column, v) = places[first], places[second]
                height, by_u, by_v, by_both = cells[row][column]
                total += height + by_u * u + by_v * v + by_both * (u * v)
            return total

        def score_many(inputs: Inputs) -> Score:
            places = [locate(inputs[name][at]) for name, at, locate in locators]
            found, values = [], []
            for first, second, cells in surfaces:
                (row, u), (column, v) = places[first], places[second]
                found.append(cells[row][column])
                values += [1.0, u, v, u * v]
            products = np.array(found) * np.array(values).reshape(-1, 4, 1)
            return products.cumsum(axis=1)[:, -1].cumsum(axis=0)[-1]

        return None, 0, score_one if len(b) == 1 else score_many


def _cells(term: Term, b: Floats) -> list[list[Any]]:
    """By the two sides' pieces: the height, the rise along each side, and that along both."""
    first, second = term.factors
    grid = term.table(b).T.reshape(second.positions, first.positions, len(b))
    grid = np.pad(grid, [(0, 1), (0, 1), (0, 0)])
    rows, columns = _pieces(first), _pieces(second)
    cells = grid[columns[None, :, :, None], rows[:, None, None, :]]
    cells = cells.reshape(len(rows), len(columns), 4, len(b))
    return cells[..., 0].tolist() if len(b) == 1 else [list(row) for row in cells]


def _pieces(side: Factor) -> Integers:
    """[pieces, 2]: where each one's height and rise lie. A level has no rise, so that is -1."""
    positions = np.arange(side.positions)
    if isinstance(side, Smooth):
        return positions.reshape(2, -1).T
    return np.column_stack([positions, np.full(side.positions, -1)])


def _locator(side: Factor) -> Locate:
    if not isinstance(side, Smooth):
        levels = side.position_of.tolist() if isinstance(side, CommonLevels) else None
        places = [(position, 0.0) for position in range(side.positions)]
        return (places if levels is None else [places[at] for at in levels]).__getitem__
    knots, (starts, scales) = side.knots, side.pieces

    def locate(x: float) -> tuple[int, float]:
        piece = bisect_right(knots, x)
        return piece, (x - starts[piece]) * scales[piece]

    return locate
