"""The same scores in treatment coding, where every reference level has the coefficient zero.

A penalized fit gives each level a coefficient. What a reference has is taken from all the levels of
its factor, and added to the term that lacks that factor, or at last to the intercept. Where the
model has no such term the levels stay as they are, as in R.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from logitd.core.arrays import Floats
from logitd.model.encoder import Encoder
from logitd.model.terms.factor import Factor


def contrasts_of(encoder: Encoder, theta: Floats, has_intercept: bool) -> Floats:
    """`theta` is [k, 1 + p], with the intercept first."""
    moved = theta.copy()
    # Views of `moved`, each with an axis for every factor, the last one first.
    grids = [
        (term.factors, moved[:, 1:][:, span].reshape(len(moved), *_widths(term.factors)))
        for term, span in zip(encoder.terms, encoder.spans, strict=True)
        if span.stop > span.start
    ]
    grids += [((), moved[:, 0])] * has_intercept
    by_factors = {_key(factors): (factors, grid) for factors, grid in grids}
    for factors, grid in sorted(grids, key=lambda each: -len(each[0])):
        for place, factor in enumerate(factors):
            levels = np.moveaxis(grid, -1 - place, -1)
            if (base := factor.baseline(levels)) is None:
                continue
            rest = (*factors[:place], *factors[place + 1 :])
            if lower := by_factors.get(_key(rest)):
                order = [len(rest) - rest.index(each) for each in lower[0][::-1]]
                lower[1][...] += base.transpose(0, *order)
                levels -= base[..., None]
    return moved


def _widths(factors: Sequence[Factor]) -> list[int]:
    return [factor.width for factor in factors[::-1]]


def _key(factors: Sequence[Factor]) -> Any:
    return frozenset(Counter(factors).items())
