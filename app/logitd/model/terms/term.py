"""A term: a product of factors, with a coefficient for each combination of theirs.

The first factor's vary fastest, as in R. Coefficients `b` are [k, width], where k is 1 for two
classes. Sums run in one stated order and never through BLAS, so that a row gets the same bits alone
as in a batch.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, reduce
from itertools import product
from operator import iadd
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from logitd.core.arrays import Floats
from logitd.model.features.base import MISSING_LEVEL, Variable
from logitd.model.features.text import row_of_each_entry
from logitd.model.stored import Storable, require
from logitd.model.terms.factor import (
    ONE,
    Entry,
    Factor,
    Inputs,
    Scorer,
    Storage,
    as_scores,
    row_score,
)
from logitd.model.terms.plain import BagOfWords, Flag, Indicators, Linear

MAX_FACTORS = 4

if TYPE_CHECKING:
    AnyFactor = Factor
else:  # msgspec decodes a stored factor by the union of its kinds.
    AnyFactor = Linear | Flag | Indicators | BagOfWords


class Regressor(NamedTuple):
    """What one coefficient multiplies: a column of the design matrix. The API calls it a term."""

    name: str
    columns: tuple[str, ...]
    kind: str
    """`product`, or that of its variable."""


class Term(Storable, frozen=True):
    factors: tuple[AnyFactor, ...]

    def __post_init__(self) -> None:
        require(1 <= len(self.factors) <= MAX_FACTORS, "a term has no factor, or too many")
        if len(self.factors) > 1:
            require(self.width and not self._is_text, "a product is empty, or holds a text")

    @property
    def width(self) -> int:
        return math.prod(factor.width for factor in self.factors)

    @cached_property
    def storage(self) -> Storage:
        kinds = {factor.storage for factor in self.factors}
        return kinds.pop() if len(kinds) == 1 else "sparse"

    def regressors(self, variables: Mapping[str, Sequence[Variable]]) -> list[Regressor]:
        columns, powers = tuple(self._shares), []
        for factor, power in Counter(self.factors).items():
            variable = variables[factor.column][factor.variable]
            powers.append([n if power == 1 else f"{n}^{power}" for n in factor.names(variable)])
        kind = "product" if len(self.factors) > 1 else variable.kind
        names = ("*".join(parts[::-1]) for parts in product(*powers[::-1]))
        missing = f"{variable.name}={MISSING_LEVEL}"
        return [Regressor(n, columns, "missing" if n == missing else kind) for n in names]

    def entries(self, inputs: Inputs) -> list[Entry]:
        entries = self.factors[0].entries(inputs)
        for factor, stride in self._strides:
            entries = [
                (at + position * stride, _times(value, other))
                for position, other in factor.entries(inputs)
                for at, value in entries
            ]
        return entries

    def table(self, b: Floats) -> Floats:
        """[k, positions]."""
        return self._by_factor(b, lambda factor, b: factor.table(b))

    def contrasts(self, b: Floats) -> Floats:
        return self._by_factor(b, lambda factor, b: factor.contrasts(b))

    def encode(self, inputs: Inputs) -> list[Any]:
        """Its part of the design matrix: dense columns, or one run of codes, or a sparse matrix."""
        entries = self.entries(inputs)
        if self._is_text:
            return [entries]
        if self.storage == "codes":
            return [self.factors[0].codes.astype(np.int32).take(entries[0][0])]
        return [value for _, value in entries]

    def scores(self, inputs: Inputs, b: Floats) -> Floats:
        """[k, n]."""
        table = self.table(b)
        entries: Any = self.entries(inputs)
        if self._is_text:
            rows, count = row_of_each_entry(entries), entries.shape[0]
            products = (entries.data * row.take(entries.indices) for row in table)
            return np.array([np.bincount(rows, each, count) for each in products], float)
        parts = (_times(table.take(at, axis=1).reshape(len(b), -1), x) for at, x in entries)
        scores: Floats = reduce(iadd, parts)
        return scores

    def contributions(self, inputs: Inputs, b: Floats) -> Iterator[tuple[str, Floats]]:
        """The scores, divided equally among the factors' columns."""
        scores = self.scores(inputs, b)
        return ((column, scores * share) for column, share in self._shares.items())

    def scorer(self, b: Floats) -> Scorer:
        table = as_scores(self.table(b))
        if len(self.factors) == 1:
            return self.factors[0].scorer(table)
        return lambda inputs: row_score(self.entries(inputs), table)

    def _by_factor(self, b: Floats, change: Callable[[Factor, Floats], Floats]) -> Floats:
        if len(self.factors) == 1:
            return change(self.factors[0], b)
        grid = b.reshape(len(b), *(factor.width for factor in self.factors[::-1]))
        for factor in self.factors:  # Each in turn comes to lie along the last axis.
            grid = np.moveaxis(change(factor, grid), -1, 1)
        return grid.reshape(len(b), -1)

    @cached_property
    def _strides(self) -> list[tuple[Factor, int]]:
        sizes = [len(factor.codes) for factor in self.factors[:-1]]
        return [(f, math.prod(sizes[:at])) for at, f in enumerate(self.factors) if at]

    @cached_property
    def _shares(self) -> dict[str, float]:
        counts = Counter(factor.column for factor in self.factors)
        return {column: count / len(self.factors) for column, count in counts.items()}

    @cached_property
    def _is_text(self) -> bool:
        return any(isinstance(factor, BagOfWords) for factor in self.factors)


def _times(left: Any, right: Any) -> Any:
    return left if right is ONE else right if left is ONE else left * right
