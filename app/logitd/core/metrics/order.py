"""Metrics for ordered classes, in which a near miss costs less than a far one."""

import numpy as np

from logitd.core.arrays import Floats, Integers


def ranked_probability_scores(probabilities: Floats, labels: Integers) -> Floats:
    """For each row, the mean over the cut points of the Brier score of being below one."""
    below = labels <= np.arange(len(probabilities) - 1)[:, None]
    return np.asarray(np.square(probabilities[:-1].cumsum(axis=0) - below).mean(axis=0))


def quadratic_kappa(confusion: Floats) -> float | None:
    """Cohen's, with each error weighted by the square of the classes that it is off by."""
    ranks = np.arange(len(confusion))
    costs = np.square(ranks - ranks[:, None])
    by_chance = confusion.sum(axis=1) @ costs @ confusion.sum(axis=0)
    return float(1 - (costs * confusion).sum() * confusion.sum() / by_chance) if by_chance else None
