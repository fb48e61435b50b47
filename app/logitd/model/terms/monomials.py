"""Many products of plain numbers, scored at once: one by one, they would slow a single row."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from logitd.core.arrays import Floats, Integers
from logitd.model.terms.factor import Inputs, Scorer, as_scores
from logitd.model.terms.plain import Linear
from logitd.model.terms.term import Term

FEWEST_TERMS = 12
# Rows are worked on in chunks whose products fit in the cache.
CHUNK_ENTRIES = 2**18


class Monomials:
    """It stands in for its terms, with the same methods."""

    def __init__(self, terms: Sequence[Term]) -> None:
        factors = dict.fromkeys(factor for term in terms for factor in term.factors)
        row_of = {factor: row for row, factor in enumerate(factors)}
        self.width = len(terms)
        self._variables = [(factor.column, factor.variable) for factor in factors]
        # [degree, terms], as indices of the variables. Shorter products end in -1, a row of ones.
        self._factors = np.full((max(len(term.factors) for term in terms), len(terms)), -1)
        for at, term in enumerate(terms):
            self._factors[: len(term.factors), at] = [row_of[factor] for factor in term.factors]

    @staticmethod
    def takes(term: Term) -> bool:
        return len(term.factors) > 1 and all(type(factor) is Linear for factor in term.factors)

    def scores(self, inputs: Inputs, b: Floats) -> Floats:
        # A running sum has one order, however many rows there are.
        sums = ((b[:, :, None] * chunk).cumsum(axis=1) for chunk in self._chunks(inputs, b))
        return np.concatenate([running[:, -1].copy() for running in sums], axis=1)

    def contributions(self, inputs: Inputs, b: Floats) -> Iterator[tuple[str, Floats]]:
        sums: list[list[Floats]] = [[] for _ in self._variables]
        for chunk in self._chunks(inputs, b):
            for found, (terms, shares) in zip(sums, self._shares, strict=True):
                weighted = (b[:, terms] * shares)[:, :, None] * chunk[terms]
                found.append(weighted.cumsum(axis=1)[:, -1].copy())
        for (column, _), found in zip(self._variables, sums, strict=True):
            yield column, np.concatenate(found, axis=1)

    def scorer(self, b: Floats) -> Scorer:
        return None, 0, lambda inputs: as_scores(self.scores(inputs, b))[0]

    def _chunks(self, inputs: Inputs, b: Floats) -> Iterator[Floats]:
        """[terms, rows] for each chunk of rows."""
        numbers = np.array([inputs[column][at] for column, at in self._variables], float)
        numbers = numbers.reshape(len(numbers), -1)
        padded = np.concatenate([numbers, np.ones((1, numbers.shape[1]))])
        step = max(CHUNK_ENTRIES // b.size, 8)
        for start in range(0, max(numbers.shape[1], 1), step):
            values = padded[self._factors[0], start : start + step]
            for factors in self._factors[1:]:
                values *= padded[factors, start : start + step]
            yield values

    @cached_property
    def _shares(self) -> list[tuple[Integers, Floats]]:
        """For each variable, the terms that it is a factor of, and its share of each."""
        degrees = (self._factors >= 0).sum(axis=0)
        shares = ((self._factors == at).sum(axis=0) / degrees for at in range(len(self._variables)))
        return [(np.flatnonzero(share), share[share > 0]) for share in shares]
