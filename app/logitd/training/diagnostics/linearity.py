"""Are the log-odds a straight line in each numeric feature?

Each feature gets a score test for bends at its quantiles, given the other terms. It fails only
when the bend is beyond chance and would also lower the log loss by a share worth having, so
that a large table is not faulted for a trifle.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.special import chdtrc

from logitd.core.arrays import Floats, Integers
from logitd.tables.cells.cells import listed
from logitd.training.diagnostics.class_pairs import ClassPair, class_pairs, linear_splines
from logitd.training.diagnostics.finding import Finding, failed, passed, skipped
from logitd.training.diagnostics.sample import Sample
from logitd.training.fitting.fit import Fitted

# The chance of a false alarm, over all features together.
LEVEL = 0.005
# As a share of the base rate's log loss.
LEAST_GAIN = 0.005
KNOTS = np.array([0.05, 0.35, 0.65, 0.95])
MOST_TERMS = 200
# The test takes long beside a wide fit, so it is kept for the features that look most bent.
MOST_TESTED = 24
MOST_ROUNDS = 4
# Of the largest eigenvalue. A feature of few values has bends that repeat its line.
ROUNDING = 1e-13
# The kinds of regressor that let a feature bend already.
CURVES = ("spline", "smooth", "band", "step")


def linearity(fitted: Fitted, sample: Sample) -> Finding:
    dense = fitted.regressors[: len(sample.numbers)]
    free = {term.columns[0] for term in fitted.regressors if term.kind in CURVES}
    columns = np.flatnonzero([t.kind == "number" and t.columns[0] not in free for t in dense])
    if free and not len(columns):
        return skipped("Every numeric feature has a curve or bands.")
    if not 0 < len(columns) <= len(dense) <= MOST_TERMS:
        return skipped(f"The test is for models with 1 to {MOST_TERMS} numeric terms.")
    pairs = list(map(_near_optimum, class_pairs(fitted, sample, with_terms=True)))
    if not pairs:
        return skipped("There are too few rows in the classes to see a curve.")

    level = LEVEL / len(columns) / len(pairs)
    if len(columns) > MOST_TESTED:
        statistics = np.max([_screening_statistics(pair, 1 + columns) for pair in pairs], axis=0)
        columns = np.sort(columns[np.argsort(-statistics, kind="stable")[:MOST_TESTED]])
    results = [_test_in_turn(pair, 1 + columns, level) for pair in pairs]
    p_values, gains = np.array(results).transpose(1, 0, 2)
    curved = ((p_values < level) & (gains > LEAST_GAIN)).any(axis=0)
    names = [dense[column].name for column in columns]
    p_value = (p_values.min(axis=0) * len(pairs)).clip(max=1)
    figures = {
        "p_value": dict(zip(names, p_value.tolist(), strict=True)),
        "gain": dict(zip(names, gains.max(axis=0).tolist(), strict=True)),
    }
    if not curved.any():
        return passed("No numeric feature shows a curve that matters.", **figures)
    worst = [index for index in np.argsort(-gains.max(axis=0), kind="stable") if curved[index]]
    return failed(
        f"The log-odds bend in {listed([names[index] for index in worst])} in a way that the "
        "model misses. Train with `transforms: smooth`, or with a spline or a log if you need "
        "p-values. If the values are codes or grades, make them categorical in `types`.",
        [dense[columns[index]].columns[0] for index in worst],
        **figures,
    )


def _near_optimum(pair: ClassPair) -> ClassPair:
    """Refitted if a penalty or an early stop left a misfit that would pass for a curve."""
    residuals, variances = pair.residuals_and_variances()
    gradient, information = pair.terms @ residuals, _information(pair.terms, variances)
    if gradient @ np.linalg.solve(information, gradient) < 2 * len(gradient) + 10:
        return pair
    return pair.refitted(pair.terms[1:], pair.offset)


def _screening_statistics(pair: ClassPair, columns: Integers) -> Floats:
    """Rough score statistics for a V and for an S in each feature, given only its own line."""
    residuals, variances = pair.residuals_and_variances()
    shares, line = variances / (variances.sum() + 1e-300), pair.terms[columns]
    line -= (line @ shares)[:, None]
    weighted, shape, statistics = line * shares, np.abs(line), np.zeros(len(columns))
    length = np.vecdot(weighted, line) + 1e-300
    for source, low, high in ((shape, 0, 2), (line, -1, 1)):
        source.clip(low, high, out=shape)
        # Of what is left of the shape once its mean and its line are taken off.
        mean, slope = shape @ shares, np.vecdot(shape, weighted) / length
        score = shape @ residuals - mean * residuals.sum() - slope * (line @ residuals)
        variance = np.square(shape, out=shape) @ shares - mean**2 - slope**2 * length
        statistics += np.square(score) / (variance.clip(min=0) + 1e-12)
    return statistics


def _test_in_turn(pair: ClassPair, columns: Integers, level: float) -> tuple[Floats, Floats]:
    """The worst feature's bends join the model before the others that failed are tested again,
    or a feature would be blamed for the curve of one that it is correlated with."""
    bends = linear_splines(pair.terms[columns], KNOTS)
    p_values, gains = _score_test(pair, bends)
    suspects = np.arange(len(columns))
    for _ in range(MOST_ROUNDS):
        suspects = suspects[(p_values[suspects] < level) & (gains[suspects] > LEAST_GAIN)]
        if len(suspects) < 2:
            break
        worst = suspects[gains[suspects].argmax()]
        suspects = suspects[suspects != worst]
        pair = replace(pair, terms=np.concatenate([pair.terms, bends[worst]]))
        p_values[suspects], gains[suspects] = _score_test(pair, bends[suspects])
    return p_values, gains


def _score_test(pair: ClassPair, bends: Floats) -> tuple[Floats, Floats]:
    """Each feature's p-value, and the share of the base log loss that its bends would save."""
    residuals, variances = pair.residuals_and_variances()
    flat = bends.reshape(-1, len(residuals))
    fit = np.linalg.solve(_information(pair.terms, variances), (pair.terms * variances) @ flat.T)
    partials = fit.T @ pair.terms
    partials = np.subtract(flat, partials, out=partials).reshape(bends.shape)
    gradient = partials @ residuals
    floor = 1e-7 * variances.sum() + 1e-9

    curvature = _grams(partials * np.sqrt(variances))
    saved, degrees = _quadratic(gradient, curvature, floor)
    expected = saved
    if (pair.weights != pair.frequencies).any():
        variance = _grams(partials * np.sqrt(variances * pair.weights / pair.frequencies))
        expected, _ = _quadratic(gradient, variance, floor / pair.frequencies.mean())
    # One surprising row inflates the test on the expected variance, and a stretch with no event
    # the test on the observed one. Only a real curve passes both.
    observed, _ = _quadratic(gradient, _observed_variance(pair, partials, residuals), 1e-12 * floor)
    statistic = np.minimum(expected, observed)
    p_values = np.where(degrees > 0, chdtrc(degrees.clip(min=1), statistic), 1.0)
    return p_values, saved / 2 / pair.base_loss


def _observed_variance(pair: ClassPair, partials: Floats, residuals: Floats) -> Floats:
    if pair.groups is None:
        return _grams(partials * (residuals / np.sqrt(pair.frequencies)))
    groups = np.unique(pair.groups, return_inverse=True)[1]
    by_group = sparse.csr_array((residuals, (np.arange(len(groups)), groups)))
    return _grams((partials.reshape(-1, len(groups)) @ by_group).reshape(*partials.shape[:2], -1))


def _information(terms: Floats, variances: Floats) -> Floats:
    scaled = terms * np.sqrt(variances)
    return np.asarray(scaled @ scaled.T + (1e-9 * variances.sum() + 1e-12) * np.eye(len(terms)))


def _grams(values: Floats) -> Floats:
    return np.asarray(np.vecdot(values[:, :, None], values[:, None]))


def _quadratic(vectors: Floats, matrices: Floats, floor: float) -> tuple[Floats, Integers]:
    """v' M^-1 v for each, over the directions in which M is above the floor; and their count."""
    sizes, directions = np.linalg.eigh(matrices)
    along = np.einsum("fi,fij->fj", vectors, directions)
    used = sizes > floor + ROUNDING * sizes[:, -1:]
    return (np.square(along) / np.where(used, sizes, np.inf)).sum(axis=1), used.sum(axis=1)
