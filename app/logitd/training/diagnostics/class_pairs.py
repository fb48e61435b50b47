"""The checks of a model's shape work on logistic models of two sets of classes.

More than two classes are tested in a few of the family's dichotomies.
"""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from itertools import islice
from typing import Self

import numpy as np
from scipy.special import entr, expit

from logitd.core.arrays import Floats, Integers
from logitd.core.design.blocks import Block, LocalBlocks
from logitd.core.design.matrix import Matrix
from logitd.core.families.binary import Binary
from logitd.core.penalties.elastic_net import ElasticNet
from logitd.core.problem import Controls, FitProblem
from logitd.core.solve import solve
from logitd.training.diagnostics.sample import Sample, standardized
from logitd.training.fitting.fit import Fitted

FEWEST_EVENTS = 20
MOST_PAIRS = 3
# Far below what chance does to the gradient of a sample.
REFIT_TOLERANCE = 1e-4


@dataclass(frozen=True)
class ClassPair:
    """A logistic model of the rows of two sets of classes."""

    rows: Integers
    """Among the sample's."""
    terms: Floats
    """[t, n], where a check asks for them: ones, the dense columns, and the score of the rest."""
    positive: Floats
    scores: Floats
    offset: Floats | None
    weights: Floats
    frequencies: Floats
    """How many independent rows each row is."""
    groups: Integers | None

    def residuals_and_variances(self) -> tuple[Floats, Floats]:
        """Both are weighted."""
        fitted = expit(self.scores)
        return self.weights * (self.positive - fitted), self.weights * fitted * (1 - fitted)

    @property
    def base_loss(self) -> float:
        """Summed, of always answering the base rate."""
        share = np.average(self.positive, weights=self.weights)
        return float(self.weights.sum() * (entr(share) + entr(1 - share)))

    def take(self, rows: Integers) -> Self:
        own = ((field.name, getattr(self, field.name)) for field in fields(self))
        return replace(self, **{name: each[..., rows] for name, each in own if each is not None})

    def refitted(self, columns: Floats, offset: Floats | None) -> Self:
        """On [any, n] and an intercept, with next to no penalty."""
        block = Block(Matrix.of(columns.T), self.positive.astype(int), self.weights, offset)
        problem = FitProblem(LocalBlocks([block]), Binary(2), ElasticNet(0.1 / block.rows))
        solution = solve(problem, Controls(tol=REFIT_TOLERANCE))
        return replace(self, scores=block.scores(solution.theta)[0])


def class_pairs(fitted: Fitted, sample: Sample, with_terms: bool) -> Iterator[ClassPair]:
    counts = np.bincount(sample.labels, minlength=len(sample.rates))
    dichotomies = fitted.problem.family.dichotomies(counts / sample.rates)
    coefficients = fitted.solution.coefficients.copy()
    coefficients[:, : len(sample.numbers)] = 0
    for low, high, contrast in islice(dichotomies, MOST_PAIRS):
        if min(counts @ low, counts @ high) < max(FEWEST_EVENTS, len(sample.numbers)):
            break
        kept = np.flatnonzero((low | high)[sample.labels])
        rows, labels = sample.rows[kept], sample.labels[kept]
        terms = np.empty((0, len(rows)))
        if with_terms:
            rest = standardized(sample.matrix.times((contrast @ coefficients)[None]))
            terms = np.concatenate([np.ones_like(rest), sample.numbers, rest])
            terms = terms if len(kept) == len(sample.rows) else terms.take(kept, axis=1)
        # Sampling the two sets at different rates moves the intercept and nothing else. Within a
        # set, weights bring the classes to one rate.
        low_rate, high_rate = sample.rates[low].min(), sample.rates[high].min()
        shift = np.log(high_rate / low_rate)
        evened = np.where(high, high_rate, low_rate) / sample.rates
        frequencies = np.ones(len(rows))
        if fitted.weights is not None and fitted.params.weight_kind == "frequency":
            frequencies = fitted.weights[rows]
        yield ClassPair(
            kept,
            terms,
            high[labels].astype(float),
            contrast @ fitted.scores[:, rows] + shift,
            None if fitted.offset is None else fitted.offset[rows],
            sample.weights[kept] * evened[labels],
            frequencies,
            None if fitted.groups is None else fitted.groups[rows],
        )


def linear_splines(features: Floats, quantiles: Floats) -> Floats:
    """[features, any, n]: ramps from 0 to 1 between knots, so that no outlier rules them."""
    knots = np.empty((len(features), len(quantiles), 1))
    for own, ordered in zip(knots, np.sort(features), strict=True):
        # Quantiles of the distinct values, which stay apart in a column that is mostly zero.
        rises = np.flatnonzero(ordered[1:] > ordered[:-1])
        places = (quantiles * (len(rises) + 1)).astype(int)
        own[:, 0] = ordered[np.append(rises, -1)[places]]
    bends, widths = features[:, None] - knots[:, :-1], np.diff(knots, axis=1)
    bends /= np.where(widths > 0, widths, np.inf)
    return np.asarray(bends.clip(0, 1, out=bends))
