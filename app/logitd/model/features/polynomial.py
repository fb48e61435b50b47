"""Powers and products of the numeric features, in the user's units, with missing ones filled in."""

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property

import numpy as np

from logitd.core.arrays import Floats, Integers
from logitd.model.features.base import Regressor, Stored, require

MAX_DEGREE = 4
# Rows are worked on in runs whose products fit in the cache.
RUN_ENTRIES = 2**18


class Polynomial(Stored, frozen=True):
    """Its methods take `numbers`, [inputs, n]: the filled-in values of `inputs`."""

    products: tuple[tuple[int, ...], ...]
    """The factors of each term, as indices into the encoder's features."""

    def __post_init__(self) -> None:
        degrees = set(map(len, self.products))
        require(degrees and degrees <= set(range(2, MAX_DEGREE + 1)), "a degree is out of range")

    @cached_property
    def inputs(self) -> list[int]:
        return sorted({factor for product in self.products for factor in product})

    def terms(self, names: Mapping[int, str]) -> list[Regressor]:
        terms = []
        for product in self.products:
            powers = {names[factor]: power for factor, power in Counter(product).items()}
            parts = [name if power == 1 else f"{name}^{power}" for name, power in powers.items()]
            terms.append(Regressor("*".join(parts), tuple(powers), "product"))
        return terms

    def runs(self, numbers: Floats, copies: int = 1) -> Iterator[tuple[slice, Floats]]:
        """Runs of rows, each with the terms' values, [terms, rows]."""
        padded = np.concatenate([numbers, np.ones((1, numbers.shape[1]))])
        step = max(RUN_ENTRIES // (len(self.products) * copies), 8)
        for start in range(0, numbers.shape[1], step):
            rows = slice(start, start + step)
            values = padded[self._factors[0], rows]
            for factors in self._factors[1:]:
                values *= padded[factors, rows]
            yield rows, values

    def scores(self, numbers: Floats, b: Floats) -> Floats:
        scores = np.empty((len(b), numbers.shape[1]))
        for rows, values in self.runs(numbers, len(b)):
            # A running sum has one order, however many rows there are.
            scores[:, rows] = (b[:, :, None] * values).cumsum(axis=1)[:, -1]
        return scores

    def parts(self, numbers: Floats, b: Floats) -> Floats:
        """[inputs, k, n]: the scores, with each term divided equally among its factors."""
        parts = np.empty((len(self.inputs), len(b), numbers.shape[1]))
        for rows, values in self.runs(numbers, len(b)):
            for part, (terms, shares) in zip(parts, self._shares, strict=True):
                weighted = (b[:, terms] * shares)[:, :, None] * values[terms]
                part[:, rows] = weighted.cumsum(axis=1)[:, -1]
        return parts

    @cached_property
    def _factors(self) -> Integers:
        """[degree, terms], as rows of `numbers`. Shorter products end in -1, a row of ones."""
        row_of = {feature: row for row, feature in enumerate(self.inputs)}
        factors = np.full((max(map(len, self.products)), len(self.products)), -1)
        for term, product in enumerate(self.products):
            factors[: len(product), term] = [row_of[factor] for factor in product]
        return factors

    @cached_property
    def _shares(self) -> list[tuple[Integers, Floats]]:
        """For each input, the terms that it is a factor of, and its share of each."""
        degrees = (self._factors >= 0).sum(axis=0)
        shares = ((self._factors == row).sum(axis=0) / degrees for row in range(len(self.inputs)))
        return [(np.flatnonzero(share), share[share > 0]) for share in shares]
