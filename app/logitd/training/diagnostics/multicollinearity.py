"""Do some terms determine others, exactly or nearly?

A term's variance inflation factor (VIF) is 1 / (1 - R^2) of its regression on the other terms.
Products and splines are left out, since their terms overlap by design; so are was-missing terms and
rare levels, which coincide by chance.
"""

import math

import numpy as np
from scipy import linalg

from logitd.core.arrays import Floats, Integers
from logitd.core.design.blocks import sum_threads
from logitd.core.design.matrix import Matrix
from logitd.tables.cells.cells import listed
from logitd.training.diagnostics.finding import Finding, columns_of, failed, passed, skipped
from logitd.training.diagnostics.sample import Sample
from logitd.training.fitting.fit import Fitted

HIGH_VIF = 10
# A penalty steadies correlated terms, so there only a number that repeats others is worth a word.
PENALIZED_HIGH_VIF = 50
MOST_TERMS = 500
FEWEST_LEVEL_ROWS = 20
# Keeps the inverse finite. A factor near its reciprocal is an exact dependency.
RIDGE = 1e-10
EXACT_VIF = 1e8
PARTNER_CORRELATION = 0.5
MOST_GROUPS_NAMED = 5
# For each thread at a time. The Gram matrix of 500 numbers is a fifth of their job.
GRAM_ENTRIES = 2**19


def multicollinearity(fitted: Fitted, sample: Sample) -> Finding:
    terms, exact = fitted.regressors, fitted.solution.collinear
    columns = _compared_columns(fitted, sample)
    measurable = len(columns) <= min(MOST_TERMS, len(sample.rows) / 2 - 2)
    columns = columns if measurable else columns[:0]
    cutoffs = np.full(len(columns), float(HIGH_VIF))
    if fitted.params.penalized:
        cutoffs = np.where(columns < len(sample.numbers), PENALIZED_HIGH_VIF, np.inf)
    factors, involved = _inflation(sample, columns, cutoffs)
    groups = [[terms[column].name for column in group] for group in exact]
    vif = {
        terms[column].name: None if factor > EXACT_VIF else factor
        for column, factor in zip(columns.tolist(), factors.tolist(), strict=True)
    }

    sentences = [_exact_sentence(groups)] if groups else []
    if len(involved):
        worst = factors.max()
        how = "exactly" if worst > EXACT_VIF else f"VIF up to {worst:,.0f}"
        sentences.append(
            f"Other terms all but determine {listed([terms[column].name for column in involved])} "
            f"({how}). Predictions are unharmed, but these coefficients cannot be read one by one."
        )
    if sentences:
        sentences.append("Leave out or combine the columns, or levels, that repeat others.")
        named = [*(column for group in exact for column in group), *involved]
        at_fault = columns_of(terms[column] for column in named)
        return failed(" ".join(sentences), at_fault, dependencies=groups, vif=vif)
    if not measurable:
        return skipped(f"Inflation factors need two rows a term, and at most {MOST_TERMS} terms.")
    return passed("No term repeats others closely enough to matter.", dependencies=groups, vif=vif)


def _exact_sentence(groups: list[list[str]]) -> str:
    named = [listed(names) for names in groups[:MOST_GROUPS_NAMED]]
    if len(groups) > len(named):
        named.append(f"{len(groups) - len(named):,} more sets")
    return (
        f"These terms follow exactly from each other or from the intercept: {'; '.join(named)}. "
        "The spare ones were held at zero, which changes no probability, and none of them has a "
        "standard error."
    )


def _compared_columns(fitted: Fitted, sample: Sample) -> Integers:
    varying = np.flatnonzero(sample.numbers.any(axis=1)).tolist()
    terms = fitted.regressors
    columns = [column for column in varying if terms[column].kind in ("number", "trend")]
    for codes, span in sample.coded():
        if terms[span.start].kind == "product":
            continue
        # Bin 0 has the rows with no column of their own: the reference level.
        counts = np.bincount(codes + 1)
        common = counts >= FEWEST_LEVEL_ROWS
        # A rare reference inflates every other level, so the commonest joins it as the baseline.
        if not common[0] or (counts[0] < counts.max() / 4 and common.sum() > 2):
            common[counts.argmax()] = False
        columns += (span.start + np.flatnonzero(common[1:])).tolist()
    return np.setdiff1d(np.array(columns, np.intp), fitted.solution.dropped)


def _inflation(sample: Sample, columns: Integers, cutoffs: Floats) -> tuple[Floats, Integers]:
    """Each column's factor; and those above their cutoff, with those that cause it."""
    if not len(columns):
        return np.empty(0), columns
    shares = sample.shares
    moments = Matrix(sample.numbers.T, sample.matrix.codes, sample.matrix.levels)
    moments, step = moments.select(columns), max(GRAM_ENTRIES // max(len(sample.numbers), 1), 1)
    runs = [slice(start, start + step) for start in range(0, len(shares), step)]
    gram = sum_threads(lambda at: moments.take(at).gram(shares[at]), runs)
    covariance = gram[1:, 1:] - np.outer(gram[0, 1:], gram[0, 1:])
    deviations = np.sqrt(covariance.diagonal().clip(min=1e-300))
    correlation = covariance / np.outer(deviations, deviations)
    np.fill_diagonal(correlation, 1 + RIDGE)
    inverse = linalg.inv(correlation, check_finite=False)
    factors = np.abs(inverse.diagonal())
    # Chance alone raises a factor, and scatters its log by about 2 / sqrt(spare rows).
    rows = 1 / float(shares @ shares)
    spare = max(rows - len(columns), 1)
    high = factors > cutoffs * rows / spare * math.exp(3 * 2 / math.sqrt(spare))
    partial = np.abs(inverse[high]) / np.sqrt(np.outer(factors[high], factors))
    return factors, columns[(partial > PARTNER_CORRELATION).any(axis=0)]
