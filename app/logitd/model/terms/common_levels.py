"""A category as one side of a surface: its commonest levels, and all the others as one."""

from functools import cached_property
from typing import Self

import numpy as np

from logitd.core.arrays import Integers
from logitd.model.base import require
from logitd.model.features.base import Variable
from logitd.model.terms.factor import ONE, Entry, Factor, Inputs
from logitd.model.terms.operations import Operations
from logitd.model.terms.plain import Indicators
from logitd.model.terms.transforms.transform import is_rising

OTHER_LEVELS = "(other)"
MOST_LEVELS = 10**7


class CommonLevels(Indicators, frozen=True, tag="common_levels"):
    kept: tuple[int, ...]
    """The positions of the levels that have a coefficient to themselves."""
    levels: int
    """How many the variable has."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require(len(self.shares) == len(self.kept) + 1, "the shares do not match the levels")
        require(is_rising((-1, *self.kept, self.levels, MOST_LEVELS)), "a level is out of place")

    @classmethod
    def of(cls, factor: Indicators, width: int) -> Self:
        shares = np.array(factor.shares)
        kept = np.sort(np.argsort(-shares, kind="stable")[: width - 1])
        pooled = (*shares[kept].tolist(), float(np.delete(shares, kept).sum()))
        column, variable = factor.column, factor.variable
        return cls(column, variable, pooled, 0, False, tuple(kept.tolist()), len(shares))

    def suits(self, variable: Variable) -> bool:
        return len(variable.shares) == self.levels

    def labels(self, variable: Variable) -> list[str]:
        return [*(variable.levels[at] for at in self.kept), OTHER_LEVELS]

    def entries(self, inputs: Inputs, ops: Operations) -> list[Entry]:
        return [(ops.take(self.position_of, inputs[self.column][self.variable]), ONE)]

    scorer = Factor.scorer

    @cached_property
    def position_of(self) -> Integers:
        """Each level's, and then an unseen one's."""
        positions = np.full(self.levels + 1, len(self.kept))
        positions[[*self.kept, -1]] = [*range(len(self.kept)), len(self.shares)]
        return positions
