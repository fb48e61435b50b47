"""Does one column all but equal the target?

A variable is judged by the share of errors that a rule on it alone avoids, against always guessing
the commonest class (Goodman and Kruskal's lambda).
"""

from collections.abc import Iterator
from itertools import compress, pairwise

import numpy as np

from logitd.core.arrays import Flags, Floats, Integers
from logitd.tables.cells.cells import listed
from logitd.training.diagnostics.finding import Finding, failed, passed, skipped
from logitd.training.diagnostics.sample import Sample
from logitd.training.fitting.fit import Fitted

# A recoded target with a few slips is a leak. An honest measurement can come closer than that.
LEVELS_LEAK = 0.92
AMOUNTS_LEAK = 0.98
FEW_VALUES = 12
FEWEST_ROWS = 15
SCREENED_ROWS = 100


def leakage(fitted: Fitted, sample: Sample) -> Finding:
    shares = sample.shares
    totals = np.bincount(sample.labels, shares, len(fitted.classes)).astype(float)
    if np.count_nonzero(sample.labels != totals.argmax()) < FEWEST_ROWS:
        return skipped("There are too few rows to tell a leak from chance.")
    leaks: dict[str, float] = {}
    for column, errors, cutoff in _errors(fitted, sample, shares, totals):
        if (avoided := 1 - errors / (1 - totals.max())) >= cutoff:
            leaks[column] = max(float(avoided), leaks.get(column, 0.0))
    if not leaks:
        return passed("No single column gives the target away.")
    return failed(
        f"The target can be read almost without error from {listed(list(leaks))}. If that is "
        "recorded after the outcome or derived from it, the metrics will not hold on new rows: "
        "add it to `exclude`.",
        leaks,
        errors_avoided=leaks,
    )


def _errors(
    fitted: Fitted, sample: Sample, shares: Floats, totals: Floats
) -> Iterator[tuple[str, float, float]]:
    """Per candidate: its column, the share of rows that it gets wrong, and its cutoff."""
    labels, numbers = sample.labels, []
    for column, variables in fitted.encoder.variables.items():
        for variable, values in zip(variables, sample.inputs[column], strict=True):
            if variable.shares:
                yield column, _errors_by_level(values, labels, shares, totals), LEVELS_LEAK
            elif variable.kind != "word":
                numbers.append((column, values))
    for column, values in compress(numbers, _screen([each for _, each in numbers], labels, totals)):
        distinct, codes = np.unique(values, return_inverse=True)
        if len(distinct) <= max(FEW_VALUES, len(totals)):
            yield column, _errors_by_level(codes, labels, shares, totals), LEVELS_LEAK
        else:
            yield column, _errors_by_cuts(codes, labels, shares), AMOUNTS_LEAK


def _screen(numbers: list[Floats], labels: Integers, totals: Floats) -> Flags:
    """The numbers in whose order two common classes seldom alternate."""
    random = np.random.default_rng(0)
    picks = [
        random.permutation(np.flatnonzero(labels == label))[:SCREENED_ROWS]
        for label in np.argsort(-totals, kind="stable")[:2]
    ]
    # Shuffled, so that the order of tied rows says nothing. Only a stable sort keeps that order on
    # every processor.
    rows = random.permutation(np.concatenate(picks))
    screened = np.reshape([values.take(rows) for values in numbers], (-1, len(rows)))
    ordered = labels[rows][np.argsort(screened, kind="stable")]
    by_chance = 2 * len(picks[0]) * len(picks[1]) / len(rows)
    return np.asarray(np.count_nonzero(np.diff(ordered), axis=1) <= by_chance / 2 + 1)


def _errors_by_level(codes: Integers, labels: Integers, shares: Floats, totals: Floats) -> float:
    """Guess each level's commonest class. A level's only row cannot vouch for itself."""
    alone = np.bincount(codes)[codes] == 1
    levels = np.cumsum(np.bincount(codes) > 1)
    cells = np.where(alone, 0, levels[codes]) * len(totals) + labels
    table = np.bincount(cells, shares, (levels[-1] + 1) * len(totals)).reshape(-1, len(totals))
    return float(1 - table[0, totals.argmax()] - table[1:].max(axis=1).sum())


def _errors_by_cuts(ranks: Integers, labels: Integers, shares: Floats) -> float:
    """Put the classes in order along the column, with the best cut between each two."""
    counts = np.bincount(labels)
    present = np.flatnonzero(counts)
    mean_ranks = np.bincount(labels, ranks)[present] / counts[present]
    order = present[np.argsort(mean_ranks, kind="stable")]
    size = int(ranks.max()) + 1
    below = (np.bincount(ranks, shares * (labels == label), size).cumsum() for label in order)
    return float(sum((low[-1] - low + high).min() for low, high in pairwise(below)))
