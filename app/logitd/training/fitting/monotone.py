"""`monotone`: a line's slope keeps its sign, and so does each step of a curve or of bands.

Solvers can hold a coefficient to one side of zero. So curves and bands are fitted by their steps,
which are added up again for the model.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np

from logitd.core.arrays import Floats
from logitd.core.smoothing.priors import Prior
from logitd.model.encoder import Encoder
from logitd.model.features.base import Variable
from logitd.model.terms.factor import Entry, Factor, Inputs
from logitd.model.terms.operations import Operations
from logitd.model.terms.term import Term
from logitd.model.terms.transforms.bins import Bins
from logitd.model.terms.transforms.smooth import Smooth
from logitd.training.fitting.learning import Structure


class Increments(Factor, frozen=True):
    """The first knot or band is at zero, and each coefficient is the step up to the next. The
    band of missing values, which comes last, has no place in the order."""

    factor: Smooth | Bins

    standardized = False
    regressor_kind = "step"

    @property
    def width(self) -> int:
        return len(self.factor.shares) - 1

    @property
    def positions(self) -> int:
        return self.factor.positions

    @property
    def ordered(self) -> int:
        """How many of the coefficients are steps."""
        return self.width - (isinstance(self.factor, Bins) and self.factor.flagged)

    @property
    def unit(self) -> float:
        """The step of a coefficient of 1. In this unit, a ridge expects the same rise in all from
        many steps as from few."""
        return float(max(self.ordered, 1) ** -0.5)

    @cached_property
    def sums(self) -> Floats:
        """[the factor's width, width]: from these coefficients to the factor's."""
        sums = np.tri(self.width + 1, self.width, -1)
        sums[:, : self.ordered] *= self.unit
        sums[self.ordered + 1 :, : self.ordered] = 0.0
        return sums[len(sums) - self.factor.width :]

    def names(self, variable: Variable) -> list[str]:
        return self.factor.names(variable)[self.factor.width - self.width :]

    def entries(self, inputs: Inputs, ops: Operations) -> list[Entry]:
        return self.factor.entries(inputs, ops)

    def basis(self, inputs: Inputs) -> list[Entry]:
        entries = self.factor.basis(inputs)
        columns = np.pad(self.sums.T, [(0, 0), (0, 1)])  # The last is for the position -1.
        return [(j, sum(c.take(at) * x for at, x in entries)) for j, c in enumerate(columns)]

    def table(self, b: Floats) -> Floats:
        return self.factor.table(self.heights(b))

    def heights(self, b: Floats) -> Floats:
        # A running sum cannot round the wrong way, as a product with `sums` might.
        steps, rest = np.split(b, [self.ordered], axis=-1)
        rises = steps.cumsum(axis=-1) * self.unit
        heights = np.concatenate([np.zeros((*b.shape[:-1], 1)), rises, rest], -1)
        return heights[..., self.width + 1 - self.factor.width :]

    def prior(self, of_heights: Prior) -> Prior:
        if of_heights.shape is None:
            return of_heights
        centred = self.sums - np.array(self.factor.shares) @ self.sums
        shape = centred.T @ of_heights.precision @ centred * of_heights.variance.value
        return replace(of_heights, shape=shape, line=None)


def in_increments(encoder: Encoder, directions: Mapping[str, int]) -> Encoder:
    terms = list(encoder.terms)
    for at, (factor, *_) in enumerate(term.factors for term in terms):
        if factor.column in directions and isinstance(factor, Smooth | Bins) and factor.shares[1:]:
            terms[at] = Term((Increments(factor.column, factor.variable, factor),))
    return Encoder(encoder.features, tuple(terms))


def structure_in_increments(structure: Structure, directions: Mapping[str, int]) -> Structure:
    """The same priors, and the same theta as far as it keeps to the directions."""
    encoder, priors = in_increments(structure.encoder, directions), list(structure.priors)
    intercept, b = np.split(structure.theta, [1], axis=1)
    parts = [b[:, span] for span in structure.encoder.spans]
    for at, (factor, *_) in enumerate(term.factors for term in encoder.terms):
        if isinstance(factor, Increments):
            priors[at], shares = factor.prior(priors[at]), np.array(factor.factor.shares)
            sign, heights = directions[factor.column], parts[at]
            parts[at] = sign * np.diff(np.maximum.accumulate(sign * heights, axis=1)) / factor.unit
            parts[at][:, factor.ordered :] = 0.0
            intercept = intercept + (heights - factor.heights(parts[at])) @ shares[:, None]
    return Structure(encoder, priors, np.hstack([intercept, *parts]), structure.sizes)


def in_heights(encoder: Encoder, b: Floats) -> tuple[Encoder, Floats]:
    """Undoes `in_increments`, for coefficients [k, p] in the order of the terms."""
    terms, parts = list(encoder.terms), [b[:, span] for span in encoder.spans]
    for at, (factor, *_) in enumerate(term.factors for term in terms):
        if isinstance(factor, Increments):
            terms[at], parts[at] = Term((factor.factor,)), factor.heights(parts[at])
    same = tuple(terms) == encoder.terms
    return encoder if same else Encoder(encoder.features, tuple(terms)), np.hstack(parts)


def signs_of(encoder: Encoder, directions: Mapping[str, int]) -> Floats:
    """As `Signed` takes them. A monotone feature is in no product."""
    signs = np.zeros(encoder.width)
    for term, span in zip(encoder.terms, encoder.spans, strict=True):
        factor = term.factors[0]
        if factor.variable == 0 and not isinstance(factor, Bins):
            count = factor.ordered if isinstance(factor, Increments) else term.width
            signs[span][:count] = directions.get(factor.column, 0)
    return np.append(0.0, encoder.to_matrix_order(signs))
