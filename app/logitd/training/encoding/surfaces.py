"""A surface is a product of few knots or levels on each side, since their numbers multiply."""

from collections.abc import Sequence

from logitd.model.terms.common_levels import CommonLevels
from logitd.model.terms.factor import Factor
from logitd.model.terms.plain import Indicators
from logitd.model.terms.term import Term
from logitd.model.terms.transforms.smooth import Smooth

# By the number of sides.
MOST_KNOTS = {2: 12, 3: 5}
MOST_LEVELS = {2: 24, 3: 10}


def surface(sides: Sequence[Factor]) -> Term:
    knots, levels = MOST_KNOTS[len(sides)], MOST_LEVELS[len(sides)]
    return Term(tuple(coarse(side, knots, levels) for side in sides))


def coarse(side: Factor, knots: int, levels: int) -> Factor:
    if isinstance(side, Smooth):
        return side.coarse(knots)
    if type(side) is Indicators and side.width > levels:
        return CommonLevels.of(side, levels)
    return side
