"""A term: a product of factors, with a coefficient for each combination of theirs.

The first factor's vary fastest, as in R. Coefficients `b` are [k, width], where k is 1 for two
classes. Sums run in one stated order and never through BLAS, so that a row gets the same bits alone
as in a batch.
"""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, reduce
from itertools import pairwise, product
from operator import add, or_
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from logitd.core.arrays import Floats
from logitd.model.base import Storable, require
from logitd.model.features.base import MISSING_LEVEL, Variable
from logitd.model.features.text import row_of_each_entry
from logitd.model.terms.common_levels import CommonLevels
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
from logitd.model.terms.operations import BATCH, ROW, Operations
from logitd.model.terms.plain import BagOfWords, Flag, Indicators, Linear
from logitd.model.terms.sparse_columns import sparse_columns
from logitd.model.terms.transforms import TRANSFORMS

MAX_FACTORS = 4
# A product of numbers and levels is held with its zeros up to this many levels.
MOST_DENSE_LEVELS = 8

if TYPE_CHECKING:
    AnyFactor = Factor
else:  # msgspec decodes a stored factor by the union of its kinds.
    AnyFactor = reduce(
        or_, TRANSFORMS.values(), Linear | Flag | Indicators | CommonLevels | BagOfWords
    )


class Regressor(NamedTuple):
    """What one coefficient multiplies: a column of the design matrix. The API calls it a term."""

    name: str
    columns: tuple[str, ...]
    kind: str
    """`product`, `missing`, `band`, `spline`, `smooth`, `step`, or that of its variable."""


class Term(Storable, frozen=True):
    factors: tuple[AnyFactor, ...]

    def __post_init__(self) -> None:
        require(1 <= len(self.factors) <= MAX_FACTORS, "a term has no factor, or too many")
        if len(self.factors) > 1:
            has_text = any(isinstance(factor, BagOfWords) for factor in self.factors)
            require(self.width and not has_text, "a product is empty, or holds a text")

    @property
    def width(self) -> int:
        if len(self.factors) == 1:
            return self.factors[0].width
        return math.prod([factor.width for factor in self.factors])

    @property
    def storage(self) -> Storage:
        kinds = {factor.storage for factor in self.factors}
        if len(kinds) == 1:
            return kinds.pop()
        return "dense" if self.width <= MOST_DENSE_LEVELS * self.dense_width else "sparse"

    @property
    def dense_width(self) -> int:
        """The width of its dense factors alone, for all of which each row has a value."""
        return math.prod(factor.width for factor in self.factors if factor.storage == "dense")

    def regressors(self, variables: Mapping[str, Sequence[Variable]]) -> list[Regressor]:
        columns = tuple({factor.column: None for factor in self.factors})
        if len(self.factors) == 1:
            [factor] = self.factors
            variable = variables[factor.column][factor.variable]
            kinds = {f"{variable.name}={MISSING_LEVEL}": "missing"}
            kind = factor.regressor_kind or variable.kind
            return [Regressor(n, columns, kinds.get(n, kind)) for n in factor.names(variable)]
        powers = []
        for factor, power in Counter(self.factors).items():
            names = factor.names(variables[factor.column][factor.variable])
            powers.append([name if power == 1 else f"{name}^{power}" for name in names])
        return [
            Regressor("*".join(each[::-1]), columns, "product") for each in product(*powers[::-1])
        ]

    def entries(self, inputs: Inputs, ops: Operations) -> list[Entry]:
        entries, stride = self.factors[0].entries(inputs, ops), 1
        for earlier, factor in pairwise(self.factors):
            stride *= earlier.positions
            entries = [
                (at + position * stride, _times(value, other))
                for position, other in factor.entries(inputs, ops)
                for at, value in entries
            ]
        return entries

    def table(self, b: Floats) -> Floats:
        """[k, positions]."""
        if len(self.factors) == 1:
            return self.factors[0].table(b)
        grid = b.reshape(len(b), *(factor.width for factor in self.factors[::-1]))
        for factor in self.factors:  # Each in turn comes to lie along the last axis.
            grid = np.moveaxis(factor.table(grid), -1, 1)
        return grid.reshape(len(b), -1)

    def basis(self, inputs: Inputs) -> list[Entry]:
        """As `Factor.basis`."""
        entries, stride = self.factors[0].basis(inputs), self.factors[0].width
        for factor in self.factors[1:]:
            entries = [
                (_joint(at, code, stride), _times(value, other))
                for code, other in factor.basis(inputs)
                for at, value in entries
            ]
            stride *= factor.width
        return entries

    def encode(self, inputs: Inputs) -> list[Any]:
        """Its dense columns, or its one run of codes."""
        entries = self.basis(inputs)
        if self.storage == "codes":
            return [entries[0][0]]
        if all(factor.storage == "dense" for factor in self.factors):
            return [value for _, value in entries]
        return list(sparse_columns([entries], [self.width]).toarray(order="F").T)

    def scores(self, inputs: Inputs, b: Floats) -> Floats:
        """[k, n]."""
        table = self.table(b)
        entries: Any = self.entries(inputs, BATCH)
        if self.is_text:
            rows, count = row_of_each_entry(entries), entries.shape[0]
            products = (entries.data * row.take(entries.indices) for row in table)
            return np.array([np.bincount(rows, each, count) for each in products], float)
        parts = (_times(table.take(at, axis=1).reshape(len(b), -1), x) for at, x in entries)
        scores: Floats = reduce(add, parts)
        return scores

    def contributions(self, inputs: Inputs, b: Floats) -> Iterator[tuple[str, Floats]]:
        """The scores, divided equally among the factors' columns."""
        scores = self.scores(inputs, b)
        return ((column, scores * share) for column, share in self._shares.items())

    def scorer(self, b: Floats) -> Scorer:
        table = as_scores(self.table(b))
        if len(self.factors) == 1:
            return self.factors[0].scorer(table)
        return None, 0, lambda inputs: row_score(self.entries(inputs, ROW), table)

    @cached_property
    def _shares(self) -> dict[str, float]:
        counts = Counter(factor.column for factor in self.factors)
        return {column: count / len(self.factors) for column, count in counts.items()}

    @property
    def is_text(self) -> bool:
        return isinstance(self.factors[0], BagOfWords)


def _times(left: Any, right: Any) -> Any:
    return left if right is ONE else right if left is ONE else left * right


def _joint(at: Any, code: Any, stride: int) -> Any:
    """The position in a product, which is -1 if either is."""
    joint, lowest = at + code * stride, np.minimum(at, code)
    return np.where(lowest < 0, -1, joint) if lowest.min(initial=0) < 0 else joint
