"""Has each feature the same effect at every cut point?

This is Brant's test, which compares logistic regressions of being above each cut point. Each of
those is taken one Newton step from the fit, so none can fail to converge. A feature fails only when
its effects differ beyond chance, and by enough to matter to the log loss.
"""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
from scipy import sparse
from scipy.special import chdtrc, entr

from logitd.core.arrays import Floats, Integers, stratified_rows
from logitd.core.inference.dependence import null_vectors
from logitd.tables.cells.cells import listed
from logitd.training.diagnostics.finding import Finding, failed, passed, skipped
from logitd.training.diagnostics.sample import Sample, standardized
from logitd.training.fitting.fit import Fitted

# The chance of a false alarm, over all features together.
LEVEL = 0.005
# As a share of the base rate's log loss.
LEAST_GAIN = 0.002
MOST_TERMS = 200
MOST_CUTS = 4
MOST_ROWS = 20_000
MOST_ENTRIES = 500_000
# Between two cut points that are compared, and off a term's commonest value.
FEWEST_ROWS = 20


@dataclass(frozen=True)
class _Differences:
    """Of each term's coefficient, from one cut point to the next."""

    values: Floats
    """[cuts - 1, terms]."""
    covariances: list[Floats]
    """[cuts - 1, terms, cuts - 1, terms]: by the model, and by the groups if there are any."""

    def test(self, terms: Integers) -> tuple[float, int]:
        """Wald's statistic and its degrees of freedom."""
        values = self.values[:, terms].ravel()
        blocks = (c[:, terms][..., terms].reshape(len(values), -1) for c in self.covariances)
        return min(float(values @ np.linalg.lstsq(b, values)[0]) for b in blocks), len(values)


def proportional_odds(fitted: Fitted, sample: Sample) -> Finding | None:
    if not fitted.problem.family.ordered:
        return None
    total, width = len(fitted.labels), fitted.encoder.width
    if not 0 < width <= MOST_TERMS or fitted.solution.separation:
        return skipped(f"The test is for 1 to {MOST_TERMS} terms that do not separate the classes.")
    rows, _ = stratified_rows(
        total, min(total, MOST_ROWS, MOST_ENTRIES // width), fitted.params.seed
    )
    weights = np.ones(len(rows)) if fitted.weights is None else fitted.weights[rows]
    frequencies = weights if fitted.params.weight_kind == "frequency" else np.ones(len(rows))
    numbers = standardized(fitted.problem.blocks.take(rows).matrix.to_dense().T)
    columns = _testable(numbers, frequencies)
    cuts = _compared_cuts(np.bincount(fitted.labels[rows], frequencies).astype(float))
    if len(cuts) < 2 or frequencies.sum() < FEWEST_ROWS * len(columns) or not len(columns):
        return skipped("There are too few rows to compare the cut points.")

    weights = weights / weights.mean()
    terms = np.vstack([np.ones(len(rows)), numbers[columns]])
    differences = _differences(fitted, rows, cuts, terms, weights, frequencies)
    features = np.array([fitted.regressors[column].columns[0] for column in columns], object)
    tests = {name: differences.test(np.flatnonzero(features == name)) for name in features}
    base_loss = entr(np.bincount(fitted.labels[rows], weights) / len(rows)).sum()
    scale = 2 * base_loss * len(rows) ** 2 / (np.square(weights) / frequencies).sum()
    p_values = {name: float(chdtrc(df, value)) for name, (value, df) in tests.items()}
    gains = {name: float(max(value - df, 0) / scale) for name, (value, df) in tests.items()}
    statistic, df = differences.test(np.arange(len(columns)))
    overall = {"statistic": statistic, "df": df, "p_value": float(chdtrc(df, statistic))}
    figures = {"overall": overall, "p_value": p_values, "gain": gains}
    unequal = [n for n in tests if p_values[n] < LEVEL / len(tests) and gains[n] > LEAST_GAIN]
    if not unequal:
        return passed("No feature's effect differs much between the cut points.", **figures)
    unequal.sort(key=p_values.__getitem__)
    return failed(
        f"The effect of {listed(unequal)} differs between the cut points, and the model gives "
        "only its average. Compare a model without `ordinal`, which has coefficients for each "
        "class, or merge classes.",
        unequal,
        **figures,
    )


def _testable(numbers: Floats, frequencies: Floats) -> Integers:
    """The columns that rest on enough rows, and that earlier ones do not make up."""
    # The median of a column that is nearly constant is its commonest value.
    common = (numbers != np.median(numbers, axis=1, keepdims=True)) @ frequencies >= FEWEST_ROWS
    for vector in null_vectors(numbers @ numbers.T, common) if common.any() else ():
        common[np.flatnonzero(vector)[-1]] = False
    return np.flatnonzero(common)


def _compared_cuts(counts: Floats) -> Integers:
    """Up to `MOST_CUTS`, with enough rows below, between and above them."""
    cuts, start, below = [], 0.0, counts.cumsum()
    for cut, end in enumerate(below.tolist()):
        if min(end - start, below[-1] - end) >= FEWEST_ROWS:
            cuts.append(cut)
            start = end
    places = np.linspace(0, len(cuts) - 1, min(len(cuts), MOST_CUTS)).round().astype(int)
    return np.array([cuts[at] for at in places], np.intp)


def _differences(
    fitted: Fitted,
    rows: Integers,
    cuts: Integers,
    terms: Floats,
    weights: Floats,
    frequencies: Floats,
) -> _Differences:
    below = fitted.problem.family.probabilities(fitted.scores[:, rows]).cumsum(axis=0)[cuts]
    above = (1 - below).clip(min=0)
    residuals = weights * ((fitted.labels[rows] > cuts[:, None]) - above)
    ridge = 1e-9 * np.eye(len(terms))
    # [cuts, terms, n]: how each row's residual moves each regression's coefficients.
    moves = np.array(
        [
            np.linalg.inv((terms * variance) @ terms.T + ridge)[1:] @ terms
            for variance in weights * below * above
        ]
    )
    count, size, _ = moves.shape
    covariances = [np.empty((count, size, count, size))]
    for low, high in combinations_with_replacement(range(count), 2):
        shared = below[low] * above[high] * np.square(weights) / frequencies
        block = (moves[low] * shared) @ moves[high].T
        covariances[0][low, :, high] = block
        covariances[0][high, :, low] = block.T
    steps = moves * residuals[:, None]
    if fitted.groups is not None:
        groups = np.unique(fitted.groups[rows], return_inverse=True)[1]
        members = sparse.csr_array((np.ones(len(rows)), (np.arange(len(rows)), groups)))
        totals = steps.reshape(-1, len(rows)) @ members
        covariances.append((totals @ totals.T).reshape(covariances[0].shape))
    return _Differences(
        np.diff(steps.sum(axis=2), axis=0),
        [np.diff(np.diff(covariance, axis=0), axis=2) for covariance in covariances],
    )
