"""The prior of each term of a model with curves. Variances are in log-odds, squared."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from logitd.core.arrays import Floats
from logitd.core.smoothing.priors import Prior, Variance
from logitd.model.encoder import Encoder
from logitd.model.terms.factor import Factor
from logitd.model.terms.plain import BagOfWords, Flag, Indicators
from logitd.model.terms.term import Term
from logitd.model.terms.transforms.smooth import Smooth

# Where each kind of term's variance starts, and what it is drawn towards.
LINE = Variance.around(0.25)
CURVE = Variance.around(0.1)
LEVEL = Variance.around(0.2)
MISSING = Variance.around(0.5)
WORD = Variance.around(5.0)
PRODUCT = Variance.around(0.02)
SURFACE = Variance.around(0.005)
# Of a side's variance, the share for its mean, which other terms already have. Any more would leave
# the split between them all but free, and slow the fit.
MEAN_SHARE = 1e-4
# Past so many terms few can matter, and the noise in the others' curves would add up.
MANY_TERMS = 60
MOST_BLOCK_LEVELS = 150
MOST_BLOCK_WIDTH = 1000


def prior_of(term: Term, others: Sequence[Term], is_surface: bool) -> Prior:
    first, *rest = term.factors
    if is_surface and term.width <= MOST_BLOCK_WIDTH:
        # The first factor's coefficients vary fastest.
        shapes = [_shape(f, _has_rest(term, f, others)) for f in term.factors[::-1]]
        return Prior(SURFACE, reduce(lambda a, b: np.asarray(np.kron(a, b)), shapes))
    if rest:
        return Prior(PRODUCT)
    if isinstance(first, Smooth):
        curve = Variance.around(CURVE.value * min(MANY_TERMS / len(others), 1) ** 2)
        return Prior(curve, _shape(first, True), (standardized_knots(first), LINE))
    if isinstance(first, Indicators):
        return Prior(LEVEL, np.eye(term.width) if 1 < term.width <= MOST_BLOCK_LEVELS else None)
    return Prior(
        MISSING if isinstance(first, Flag) else WORD if isinstance(first, BagOfWords) else LINE
    )


def entries_of(encoder: Encoder) -> list[slice]:
    """Where each term's coefficients lie in a row of the solver's theta."""
    places = np.append(np.argsort(encoder.matrix_order), encoder.width) + 1
    starts = [int(places[span.start]) for span in encoder.spans]
    return [slice(at, at + term.width) for at, term in zip(starts, encoder.terms, strict=True)]


def standardized_knots(curve: Smooth) -> Floats:
    shares, knots = np.array(curve.shares), np.array(curve.knots)
    knots = (knots - knots[0]) / (knots[-1] - knots[0])
    knots -= shares @ knots
    return np.asarray(knots / (np.sqrt(shares @ np.square(knots)) or 1.0))


def _shape(factor: Factor, centred: bool) -> Floats:
    """The precision of one side. A curve is a random walk over its knots, of variance 1."""
    assert isinstance(factor, Smooth | Indicators)
    shares, size = np.array(factor.shares), factor.width
    if isinstance(factor, Smooth):
        below = shares.cumsum()[:-1]
        differences = np.diff(np.eye(size), axis=0)
        shape = differences.T @ differences * max(below @ (1 - below), 1e-3)
    else:
        shape = np.eye(size) * (1 - 1 / max(size, 2))
    return np.asarray(shape + np.outer(shares, shares) / (MEAN_SHARE if centred else 1.0))


def _has_rest(term: Term, factor: Factor, others: Sequence[Term]) -> bool:
    """Whether the model has the term that is left when this side is averaged out."""
    rest = {each.column for each in term.factors if each is not factor}
    return any({each.column for each in other.factors} == rest for other in others)
