"""The calibration slope: that of a logistic regression of the outcomes on their log-odds."""

from functools import partial

import numpy as np
from scipy.special import expit, logit

from logitd.core.arrays import Floats, Integers
from logitd.core.design.blocks import sum_threads
from logitd.core.metrics.ranking import Ranking, chunks

MOST_STEPS = 50
# Newton's method squares the error, so a last step of this size leaves about 1e-8.
LAST_STEP = 1e-4
# From a start that is further off than this, full steps can overshoot.
LONGEST_FIRST_STEP = 0.5


def calibration_slope(
    labels: Integers, scores: Floats, shares: Floats, weights: Floats | None, ranking: Ranking
) -> float | None:
    """None where the scores separate the two classes, since the slope is then infinite.

    `shares` are the probabilities that the scores give.
    """
    positives, negatives = ranking.positives, ranking.negatives
    if not (positives.total and negatives.total):
        return None
    sides = positives.probabilities, negatives.probabilities
    if max(side[0] for side in sides) >= min(side[-1] for side in sides):
        return None
    step_from = partial(_newton_step, labels, scores, weights)
    line = np.array([0.0, 1.0])
    step = step_from(line, shares)
    if not np.abs(step).max() <= LONGEST_FIRST_STEP:
        line = np.array([logit(positives.total / (positives.total + negatives.total)), 0.0])
        step = step_from(line)
    for _ in range(MOST_STEPS):
        line = line + step
        if not np.isfinite(line).all():
            break
        if abs(step[0]) < LAST_STEP and abs(step[1]) <= LAST_STEP * abs(line[1]) + 1e-12:
            return float(line[1])
        step = step_from(line)
    return None


def _newton_step(
    labels: Integers,
    scores: Floats,
    weights: Floats | None,
    line: Floats,
    known: Floats | None = None,
) -> Floats:
    def sums_from(chunk: slice) -> Floats:
        x = scores[chunk]
        with np.errstate(over="ignore", invalid="ignore"):
            fitted = expit(line[0] + line[1] * x) if known is None else known[chunk]
            residuals, variances = labels[chunk] - fitted, fitted * (1 - fitted)
            if weights is not None:
                residuals, variances = residuals * weights[chunk], variances * weights[chunk]
            moments = variances * x
            first = [residuals.sum(), np.einsum("i,i", residuals, x)]
            second = [variances.sum(), moments.sum(), np.einsum("i,i", moments, x)]
        return np.array([*first, *second])

    g0, g1, h00, h01, h11 = sum_threads(sums_from, chunks(labels))
    with np.errstate(all="ignore"):
        determinant = h00 * h11 - h01 * h01
        return np.array([(h11 * g0 - h01 * g1) / determinant, (h00 * g1 - h01 * g0) / determinant])
