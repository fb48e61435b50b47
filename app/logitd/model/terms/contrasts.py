"""The same scores in treatment coding, where every reference level has the coefficient zero.

A penalized fit gives each level a coefficient. What a reference has is taken from all the levels of
its factor, and added to the term that lacks that factor, or at last to the intercept. Where the
model has no such term the levels stay as they are, as in R.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from logitd.core.arrays import Floats
from logitd.model.encoder import Encoder
from logitd.model.terms.factor import Factor


def contrasts_of(encoder: Encoder, theta: Floats, has_intercept: bool) -> Floats:
    """`theta` is [k, 1 + p], with the intercept first."""
    moved = theta.copy()
    grids = _grids(encoder, moved) + [((), moved[:, 0])] * has_intercept
    by_factors = {_key(factors): (factors, grid) for factors, grid in grids}
    for factors, grid in sorted(grids, key=lambda each: -len(each[0])):
        for place, levels, base in _baselines(factors, grid):
            rest = (*factors[:place], *factors[place + 1 :])
            if lower := by_factors.get(_key(rest)):
                order = [len(rest) - rest.index(each) for each in lower[0][::-1]]
                lower[1][...] += base.transpose(0, *order)
                levels -= base[..., None]
    return moved


def differences_of(encoder: Encoder, contrasts: Floats) -> Floats:
    """Each level less its reference, also where no term can take what the reference has."""
    moved = contrasts.copy()
    for factors, grid in _grids(encoder, moved):
        for _, levels, base in _baselines(factors, grid):
            levels -= base[..., None]
    return moved


def _grids(encoder: Encoder, theta: Floats) -> list[tuple[Sequence[Factor], Floats]]:
    """Each term's factors, and a view of `theta` with an axis for each, the last one first."""
    return [
        (term.factors, theta[:, 1:][:, span].reshape(len(theta), *_widths(term.factors)))
        for term, span in zip(encoder.terms, encoder.spans, strict=True)
        if span.stop > span.start
    ]


def _baselines(factors: Sequence[Factor], grid: Floats) -> Iterator[tuple[int, Floats, Floats]]:
    """Each factor that has one: its place, the grid with its axis last, and its baseline."""
    for place, factor in enumerate(factors):
        levels = grid if place == 0 else np.moveaxis(grid, -1 - place, -1)
        if (base := factor.baseline(levels)) is not None:
            yield place, levels, base


def _widths(factors: Sequence[Factor]) -> list[int]:
    return [factor.width for factor in factors[::-1]]


def _key(factors: Sequence[Factor]) -> Any:
    return frozenset(Counter(factors).items())
