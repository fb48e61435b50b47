"""Under a ridge, the numbers in an interaction are centred before they are multiplied.

The product of numbers that are far from zero is almost a combination of those numbers, so a real
interaction would need coefficients that the penalty forbids. Centring changes only the basis: the
model keeps the coefficients of the products as they are written.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import compress, product

import numpy as np
from scipy import sparse

from logitd.core.arrays import Floats
from logitd.model.encoder import Encoder
from logitd.model.features.base import Variable
from logitd.model.terms.factor import Entry, Factor, Inputs
from logitd.model.terms.operations import BATCH, Operations
from logitd.model.terms.term import Term
from logitd.schemas.params import TrainParams

_Key = tuple[frozenset[Factor], tuple[Factor, ...]]


class Centred(Factor, frozen=True):
    """A number, less its value at the feature's average."""

    factor: Factor
    centre: float

    def names(self, variable: Variable) -> list[str]:
        return self.factor.names(variable)

    def entries(self, inputs: Inputs, ops: Operations) -> list[Entry]:
        return [(at, value - self.centre) for at, value in self.factor.entries(inputs, ops)]


def centred(encoder: Encoder, params: TrainParams) -> Encoder:
    """Only products whose lower terms are all in the model: any other would become a new model."""
    is_ridge = params.penalized and params.penalty == "l2" and params.standardize
    # Most of the products of `degree` are noise, and real tables fit better with them shrunk more.
    has_interactions = params.degree == 1 and any(term.factors[1:] for term in encoder.terms)
    if not (is_ridge and params.fit_intercept and has_interactions):
        return encoder
    averages = {feature.spec.name: feature.average() for feature in encoder.features}
    numbers = {
        factor: Centred(factor.column, factor.variable, factor, _value(factor, averages))
        for factor in {each for term in encoder.terms for each in term.factors}
        if _is_number(factor)
    }
    terms, complete = list(encoder.terms), {_key(())}
    for at, term in sorted(enumerate(terms), key=lambda pair: len(pair[1].factors)):
        own = term.factors
        lower = (own[:i] + own[i + 1 :] for i, factor in enumerate(own) if factor in numbers)
        if complete.issuperset(map(_key, lower)):
            complete.add(_key(own))
            terms[at] = Term(tuple(numbers.get(each, each) for each in own)) if own[1:] else term
    return Encoder(encoder.features, tuple(terms))


def uncentred(encoder: Encoder, theta: Floats) -> tuple[Encoder, Floats]:
    """Undoes `centred`, for theta [k, 1 + p] in the order of the terms."""
    if (change := _change_of_basis(encoder)) is None:
        return encoder, theta
    terms = tuple(Term(_as_written(term)) for term in encoder.terms)
    return Encoder(encoder.features, terms), theta + theta @ change


def centred_theta(encoder: Encoder, theta: Floats) -> Floats:
    """From a model's theta to that of a centred encoder with the same scores."""
    change, correction = _change_of_basis(encoder), theta
    # Each step reaches only terms of a lower degree, so the series of the inverse ends.
    while change is not None and (correction := -correction @ change).any():
        theta = theta + correction
    return theta


def _change_of_basis(encoder: Encoder) -> sparse.csr_array | None:
    """What each entry of theta adds to those of lower terms, once its product is multiplied out."""
    if not any(isinstance(factor, Centred) for term in encoder.terms for factor in term.factors):
        return None
    located = list(zip(encoder.terms, encoder.spans, strict=True))
    starts = {_key(_as_written(term)): 1 + span.start for term, span in located} | {_key(()): 0}
    entries = [
        (1 + span.start + at, starts[lower] + at, multiple)
        for term, span in located
        for lower, multiple in _lower_terms(term)
        for at in range(term.width)
    ]
    rows, columns, multiples = zip(*entries, strict=True)
    return sparse.csr_array((multiples, (rows, columns)), (1 + encoder.width,) * 2)


def _lower_terms(term: Term) -> Iterator[tuple[_Key, float]]:
    """Each factor gives either its value or minus its centre."""
    written = _as_written(term)
    ways = ([None, -f.centre] if isinstance(f, Centred) else [None] for f in term.factors)
    for chosen in product(*ways):
        if centres := [centre for centre in chosen if centre is not None]:
            yield _key([*compress(written, (c is None for c in chosen))]), math.prod(centres)


def _key(factors: Sequence[Factor]) -> _Key:
    """Equal for terms whose coefficients match one for one. The order of numbers plays no part."""
    numbers = frozenset(filter(_is_number, factors))
    return numbers, tuple(each for each in factors if each not in numbers)


def _as_written(term: Term) -> tuple[Factor, ...]:
    return tuple(each.factor if isinstance(each, Centred) else each for each in term.factors)


def _is_number(factor: Factor) -> bool:
    return factor.storage == "dense" and factor.positions == 1


def _value(factor: Factor, inputs: Inputs) -> float:
    return float(np.sum([value for _, value in factor.entries(inputs, BATCH)]))
