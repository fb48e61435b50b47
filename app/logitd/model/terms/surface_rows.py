"""One row's score on a surface: find its cell, and look the cell up. Entries would take far longer.

The arithmetic is that of the term's entries, in their order, so the bits are the same.
"""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from typing import Any

from logitd.model.terms.common_levels import CommonLevels
from logitd.model.terms.factor import Factor, Inputs, Score, Scorer
from logitd.model.terms.plain import Indicators
from logitd.model.terms.transforms.smooth import Smooth

Locate = Callable[[Any], tuple[int, float]]
"""From a value to its piece or level, and how far along the piece it lies."""


def is_surface(factors: Sequence[Factor]) -> bool:
    kinds = {type(factor) for factor in factors}
    return len(factors) == 2 and Smooth in kinds and kinds <= {Smooth, Indicators, CommonLevels}


def surface_scorer(first: Factor, second: Factor, table: list[Score]) -> Scorer:
    def corner(row: int | None, column: int | None) -> Score:
        return 0.0 if row is None or column is None else table[row + column * first.positions]

    cells = [
        [[corner(row, column) for column in columns for row in rows] for columns in _pieces(second)]
        for rows in _pieces(first)
    ]
    a, i, locate_first = first.column, first.variable, _locator(first)
    b, j, locate_second = second.column, second.variable, _locator(second)

    def score(inputs: Inputs) -> Score:
        row, u = locate_first(inputs[a][i])
        column, v = locate_second(inputs[b][j])
        height, by_u, by_v, by_both = cells[row][column]
        return height + by_u * u + by_v * v + by_both * (u * v)

    return None, 0, score


def _pieces(side: Factor) -> list[tuple[int, int | None]]:
    """The positions of each piece's height and rise. A level has no rise."""
    if isinstance(side, Smooth):
        count = side.positions // 2
        return [(piece, count + piece) for piece in range(count)]
    return [(level, None) for level in range(side.positions)]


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
