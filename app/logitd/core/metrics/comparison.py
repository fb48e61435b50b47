"""Two models on the same rows: the differences of their metrics, with 95% intervals.

Either metric is, to first order, a weighted sum of one term for each row. The variance of a
difference is that of the differences of those terms. For ROC AUC this is DeLong's method.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from logitd.core.arrays import Flags, Floats, Integers
from logitd.core.metrics.ranking import Ranking, SortedProbabilities
from logitd.schemas.reports.statistics import Difference

Linearized = tuple[float, Floats]
"""A metric, and each row's influence on it for a unit of weight."""


@dataclass(frozen=True)
class Observations:
    labels: Integers
    weights: Floats
    frequencies: bool = False
    """Whether a row stands for as many independent observations as its weight."""
    clusters: Integers | None = None
    """Rows with the same number are not independent."""


def log_loss_difference(sample: Observations, ours: Floats, theirs: Floats) -> Difference:
    """`ours` and `theirs` are probabilities, [classes, n]."""
    return _difference(sample, _log_loss(sample, ours), _log_loss(sample, theirs))


def roc_auc_difference(sample: Observations, ours: Floats, theirs: Floats) -> Difference | None:
    """Of more than two classes, for the mean over those that the rows have."""
    present = np.unique(sample.labels[sample.weights > 0])
    if len(present) < 2:
        return None
    classes = present[1:] if len(ours) == 2 else present

    def mean_area(probabilities: Floats) -> Linearized:
        total, influences = 0.0, np.zeros(len(sample.labels))
        for label in classes:
            area, own = _roc_auc(sample.labels == label, probabilities[label], sample.weights)
            total, influences = total + area, influences + own
        return total / len(classes), influences / len(classes)

    return _difference(sample, mean_area(ours), mean_area(theirs))


def _log_loss(sample: Observations, probabilities: Floats) -> Linearized:
    own = probabilities[sample.labels, np.arange(len(sample.labels))]
    losses = -np.log(np.maximum(own, np.finfo(float).tiny))
    mean = float(np.average(losses, weights=sample.weights))
    return mean, (losses - mean) / sample.weights.sum()


def _roc_auc(positive: Flags, probabilities: Floats, weights: Floats) -> Linearized:
    ranking = Ranking.of(positive, probabilities, weights)
    placements = np.empty(len(positive))
    placements[positive] = _share_below(ranking.negatives, probabilities[positive])
    placements[~positive] = 1 - _share_below(ranking.positives, probabilities[~positive])
    area = float(np.average(placements[positive], weights=weights[positive]))
    totals = np.where(positive, ranking.positives.total, ranking.negatives.total)
    return area, (placements - area) / totals


def _share_below(side: SortedProbabilities, values: Floats) -> Floats:
    """A tie counts half."""
    below = side.before(side.probabilities.searchsorted(values))
    return (below + side.before(side.probabilities.searchsorted(values, "right"))) / 2 / side.total


def _difference(sample: Observations, ours: Linearized, theirs: Linearized) -> Difference:
    difference, influences = ours[0] - theirs[0], ours[1] - theirs[1]
    terms = influences * sample.weights
    if sample.clusters is not None:
        numbers = np.unique(sample.clusters, return_inverse=True)[1]
        terms = np.bincount(numbers, terms).astype(float)
    units, squares = float(len(terms)), terms @ terms
    if sample.frequencies and sample.clusters is None:
        units, squares = sample.weights.sum(), terms @ influences
    if units < 2:
        return Difference(difference=difference, ci_low=None, ci_high=None)
    margin = stdtrit(units - 1, 0.975) * np.sqrt(squares * units / (units - 1))
    low, high = difference - margin, difference + margin
    return Difference(difference=difference, ci_low=low, ci_high=high)
