"""Does the effect of one feature depend on another, in a way that the model misses?

Pairs get the score test that `interactions: auto` chooses by. A missed curve can pass for an
interaction with a correlated feature, so the best pairs are tested again once their features have
curves. As for linearity, a pair must also lower the log loss by a share worth having.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from logitd.core.arrays import Floats, Integers
from logitd.core.smoothing.pair_scores import Cells, pair_scores
from logitd.tables.cells.cells import listed
from logitd.training.diagnostics.class_pairs import ClassPair, class_pairs, linear_splines
from logitd.training.diagnostics.finding import Finding, failed, passed, skipped
from logitd.training.diagnostics.sample import Sample, standardized
from logitd.training.fitting.fit import Fitted

# Over all pairs together. It is low, since the test's normal approximation is poor in the tail.
LEVEL = 0.001
# As a share of the base rate's log loss.
LEAST_GAIN = 0.005
MOST_FEATURES = 12
MOST_SUSPECTS = 3
QUANTILES = np.array([0.25, 0.5, 0.75])
STEPS = np.tri(4, 3, -1)
MOST_LEVELS = 6
KNOTS = np.array([0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98])
# Keeps a cell with next to no information from ruling the gain.
LEAST_VARIANCE = 0.5


class _Side(NamedTuple):
    column: str
    cells: Cells
    numbers: Floats | None


def additivity(fitted: Fitted, sample: Sample) -> Finding:
    if fitted.params.interactions == "auto":
        return skipped("`interactions: auto` has added the pairs that help.")
    columns = _strongest(fitted, sample)
    products = (term.factors for term in fitted.encoder.terms if len(term.factors) > 1)
    known = {frozenset(factor.column for factor in factors) for factors in products}
    places = [
        (a, b)
        for a, b in combinations(range(len(columns)), 2)
        if frozenset((columns[a], columns[b])) not in known
    ]
    if not places:
        return skipped("There is no further pair of features that could interact.")
    if not (pairs := [_independent(pair) for pair in class_pairs(fitted, sample, False)]):
        return skipped("There are too few rows in the classes to see an interaction.")

    sides = [_side(fitted, sample, column) for column in columns]
    least = -ndtri(LEVEL / len(places) / len(pairs))
    missed = [each for pair in pairs for each in _missed(pair, sides, places, least)]
    if not missed:
        return passed("No pair of features shows an interaction that matters.")
    # The others may only be correlated with the strongest.
    z, gain, names = max(missed)
    return failed(
        f"{listed(names)} interact in a way that the model misses, and other pairs may too. Train "
        "with `interactions: auto`, and with `transforms: smooth` to let the pairs bend.",
        names,
        z=z,
        gain=gain,
    )


def _strongest(fitted: Fitted, sample: Sample) -> list[str]:
    """Of the features that an interaction may have."""
    encoder, barred = fitted.encoder, fitted.params.monotone
    columns = [s.name for s in encoder.specs if s.type != "text" and s.name not in barred]
    if len(columns) <= MOST_FEATURES:
        return columns
    means, squares = sample.matrix.moments(sample.shares[None])
    variances = (squares - np.square(means))[0, 1:]
    variances *= np.square(fitted.solution.coefficients).sum(axis=0)
    sizes = dict.fromkeys(encoder.variables, 0.0)
    for term, variance in zip(fitted.regressors, variances.tolist(), strict=True):
        sizes[term.columns[0]] += variance
    chosen = set(sorted(columns, key=sizes.__getitem__)[-MOST_FEATURES:])
    return [column for column in columns if column in chosen]


def _side(fitted: Fitted, sample: Sample, column: str) -> _Side:
    """A number in quarters, or a category's commonest levels."""
    values, shares = sample.inputs[column][0], fitted.encoder.variables[column][0].shares
    if shares:
        size = min(len(shares), MOST_LEVELS)
        ranks = np.argsort(np.argsort(shares, kind="stable")[::-1]).clip(max=size - 1)
        return _Side(column, Cells(ranks[values], np.eye(size)), None)
    ordered = np.sort(values)
    edges = ordered[(QUANTILES * len(ordered)).astype(int), None]
    # A value that most rows have gets a cell to itself, whether it is the least or the greatest.
    edges[edges == ordered[-1]] = np.nextafter(ordered[-1], -np.inf)
    return _Side(column, Cells((values > edges).sum(axis=0), STEPS), values)


def _independent(pair: ClassPair) -> ClassPair:
    """The test is for independent rows, so one row stands for each group."""
    if pair.groups is None:
        return pair
    shuffled = np.random.default_rng(0).permutation(len(pair.groups))
    return pair.take(shuffled[np.unique(pair.groups[shuffled], return_index=True)[1]])


def _missed(
    pair: ClassPair, sides: Sequence[_Side], places: list[tuple[int, int]], least: float
) -> Iterator[tuple[float, float, list[str]]]:
    """Each with its z and its gain."""
    z = _scores(pair, sides)[tuple(np.transpose(places))]
    strongest = np.argsort(-z, kind="stable")[:MOST_SUSPECTS]
    suspects = [places[at] for at in strongest if z[at] > least]
    if not suspects or not pair.base_loss:
        return
    shapes = [_main_effect(sides[at], pair.rows) for at in np.unique(suspects)]
    pair = pair.refitted(np.concatenate([pair.scores[None], *shapes]), pair.scores)
    for both in ([sides[a], sides[b]] for a, b in suspects):
        again, gain = _scores(pair, both)[0, 1], _gain(pair, both[0].cells, both[1].cells)
        if again > least and gain > LEAST_GAIN:
            yield float(again), gain, [side.column for side in both]


def _scores(pair: ClassPair, sides: Sequence[_Side]) -> Floats:
    residuals, variances = pair.residuals_and_variances()
    cells = [Cells(side.cells.codes[pair.rows], side.cells.shapes) for side in sides]
    variances *= pair.weights / pair.frequencies
    return pair_scores(cells, residuals[None], variances[None])


def _main_effect(side: _Side, rows: Integers) -> Floats:
    """[any, n]."""
    if side.numbers is None:
        return side.cells.shapes[:, side.cells.codes[rows]]
    line = standardized(side.numbers[None, rows])
    return np.concatenate([line, linear_splines(line, KNOTS)[0]])


def _gain(pair: ClassPair, first: Cells, second: Cells) -> float:
    """What an estimate for each cell of the grid would save, beyond what chance would."""
    residuals, variances = pair.residuals_and_variances()
    cells = (first.codes * len(second.shapes) + second.codes)[pair.rows]
    chance = variances * pair.weights / pair.frequencies
    sums, totals, noise = (np.bincount(cells, each) for each in (residuals, variances, chance))
    saved = ((np.square(sums) - noise) / totals.clip(min=LEAST_VARIANCE)).sum()
    return float(saved / 2 / pair.base_loss)
