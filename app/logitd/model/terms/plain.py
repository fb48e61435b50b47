"""The factors that take a variable as it is: a number, a level or the words of a text."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from logitd.core.arrays import Floats, Integers
from logitd.model.base import require_shares
from logitd.model.features.base import Variable
from logitd.model.terms.factor import ONE, Entry, Factor, Inputs, Score, Scorer
from logitd.model.terms.operations import BATCH, Operations


class Linear(Factor, frozen=True, tag="linear"):
    def names(self, variable: Variable) -> list[str]:
        return [variable.name]

    def entries(self, inputs: Inputs, ops: Operations) -> list[Entry]:
        return [(0, inputs[self.column][self.variable])]

    def extent(self, variable: Variable) -> float:
        return variable.high - variable.low

    def scorer(self, table: list[Score]) -> Scorer:
        return self.column, self.variable, table[0].__mul__


class Flag(Linear, frozen=True, tag="flag"):
    """Whether a number was missing. Like a level, it is penalized on its own scale."""

    standardized = False


class Indicators(Factor, frozen=True, tag="indicators"):
    """A coefficient for each level. An unseen level, which comes last, scores as their average."""

    shares: tuple[float, ...]
    reference: int
    drops_reference: bool
    """The reference has no coefficient, as an unpenalized fit needs."""

    storage = "codes"
    standardized = False

    def __post_init__(self) -> None:
        require_shares(self.shares, self.reference)

    @property
    def width(self) -> int:
        return len(self.shares) - self.drops_reference

    @property
    def positions(self) -> int:
        return len(self.shares) + 1

    def suits(self, variable: Variable) -> bool:
        return len(variable.shares) == len(self.shares)

    def labels(self, variable: Variable) -> Sequence[str]:
        """Of all its levels, the reference included."""
        return variable.levels

    def names(self, variable: Variable) -> list[str]:
        names = [f"{variable.name}={level}" for level in self.labels(variable)]
        return names[: self.reference] + names[self.reference + self.drops_reference :]

    def entries(self, inputs: Inputs, ops: Operations) -> list[Entry]:
        return [(inputs[self.column][self.variable], ONE)]

    def basis(self, inputs: Inputs) -> list[Entry]:
        [(positions, _)] = self.entries(inputs, BATCH)
        if not self.drops_reference and positions.max(initial=0) < self.width:
            return [(positions, ONE)]
        codes = np.full(self.positions, -1, np.int32)
        codes[self._coded] = np.arange(self.width)
        return [(codes.take(positions), ONE)]

    def table(self, b: Floats) -> Floats:
        table = np.zeros((*b.shape[:-1], self.positions))
        table[..., self._coded if self.drops_reference else slice(-1)] = b
        table[..., -1] = (table[..., :-1] * self._shares).sum(axis=-1)
        return table

    def baseline(self, b: Floats) -> Floats | None:
        return None if self.drops_reference else b[..., self.reference].copy()

    def scorer(self, table: list[Score]) -> Scorer:
        return self.column, self.variable, table.__getitem__

    @cached_property
    def _coded(self) -> Integers:
        """The positions that have a coefficient."""
        return np.delete(np.arange(len(self.shares)), [self.reference] * self.drops_reference)

    @cached_property
    def _shares(self) -> Floats:
        return np.array(self.shares)


class BagOfWords(Factor, frozen=True, tag="words"):
    """A coefficient for each word. Rows differ in their number of entries, so those of a batch are
    a sparse matrix, which is in no product."""

    size: int

    storage = "sparse"
    standardized = False

    @property
    def width(self) -> int:
        return self.size

    def suits(self, variable: Variable) -> bool:
        return variable.kind == "word" and len(variable.levels) == self.size

    def names(self, variable: Variable) -> list[str]:
        return [f"{variable.name}:{word}" for word in variable.levels]

    def entries(self, inputs: Inputs, ops: Operations) -> list[Entry]:
        entries: list[Entry] = inputs[self.column][self.variable]
        return entries


def plain_factor(column: str, index: int, variable: Variable, drops_reference: bool) -> Factor:
    if variable.shares:
        return Indicators(column, index, variable.shares, variable.reference, drops_reference)
    if variable.kind == "word":
        return BagOfWords(column, index, len(variable.levels))
    return Flag(column, index) if variable.kind == "missing" else Linear(column, index)
