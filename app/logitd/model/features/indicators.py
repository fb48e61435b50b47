"""One 0/1 term for each of a few alternatives: a category's levels, or the months of a date."""

import math
from functools import cached_property
from typing import Self, TypeVar

import numpy as np

from logitd.core.arrays import Floats, Integers
from logitd.model.features.base import Coding, Stored, require

Item = TypeVar("Item")


class Indicators(Stored, frozen=True):
    """Rows are given as positions: one for each alternative, then `average` for any other."""

    shares: tuple[float, ...]
    """Of the training weight."""
    reference: int
    drops_reference: bool
    """The reference has no term, as an unpenalized fit needs."""

    def __post_init__(self) -> None:
        require(0 <= self.reference < len(self.shares), "the reference is not one of the levels")
        require(0 <= min(self.shares) <= max(self.shares) <= 1, "a share is not from 0 to 1")
        require(math.isclose(math.fsum(self.shares), 1), "the shares do not sum to 1")

    @classmethod
    def fit(cls, weights: Floats, coding: Coding, reference: int = 0) -> Self:
        return cls(tuple((weights / weights.sum()).tolist()), reference, coding.drops_reference)

    @property
    def width(self) -> int:
        return len(self.shares) - self.drops_reference

    @property
    def average(self) -> int:
        return len(self.shares)

    def with_terms(self, items: list[Item]) -> list[Item]:
        """Of one item for each alternative, those that have a term."""
        return items[: self.reference] + items[self.reference + self.drops_reference :]

    def codes(self, positions: Integers) -> Integers:
        """Each row's term, or -1."""
        return self._codes.take(positions)

    def table(self, b: Floats) -> Floats:
        """[k, positions]: the score at each."""
        table = np.zeros((len(b), self.average + 1))
        table[:, self._with_term if self.drops_reference else slice(-1)] = b
        table[:, -1] = (table[:, :-1] * self._shares).sum(axis=1)
        return table

    def contrasts(self, b: Floats) -> Floats:
        return b if self.drops_reference else b - b[:, self.reference, None]

    @cached_property
    def _with_term(self) -> Integers:
        return np.array(self.with_terms(list(range(self.average))), np.intp)

    @cached_property
    def _codes(self) -> Integers:
        codes = np.full(self.average + 1, -1, np.int32)
        codes[self._with_term] = np.arange(self.width)
        return codes

    @cached_property
    def _shares(self) -> Floats:
        return np.array(self.shares)
