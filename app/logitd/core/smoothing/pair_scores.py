"""Which pairs of features interact: a score test of each pair's surface, on the residuals.

The surface is taken to be drawn from its prior, and its variance is tested against zero (Lin,
1997). So a smooth pattern counts for more than a rough one, as it will in the fit.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from logitd.core.arrays import Floats, Integers
from logitd.core.design.columns import CodedColumns, Columns, DenseColumns, spans

MOST_SCORES = 5
# With up to so many cells on an average side, one product beats counting the rows for each pair:
# threefold, for many columns of yes and no.
FEW_CELLS = 6


class Cells(NamedTuple):
    """One side of the grids."""

    codes: Integers
    """[n]: each row's cell."""
    shapes: Floats
    """[cells, any]: the prior's functions of the cell, which have independent weights."""


def pair_scores(sides: Sequence[Cells], residuals: Floats, variances: Floats) -> Floats:
    """[sides, sides]: z, which is standard normal for a pair that does not interact.

    `residuals` and `variances` are [k, n], and include the rows' weights.
    """
    sizes = tuple(len(side.shapes) for side in sides)
    codes, starts = np.array([side.codes for side in sides]), np.cumsum(sizes) - sizes
    cells: Columns = CodedColumns(codes, sizes)
    if sum(sizes) <= FEW_CELLS * len(sides):
        indicators = np.zeros((sum(sizes), codes.shape[1]))
        np.put_along_axis(indicators, codes + starts[:, None], 1.0, axis=0)
        cells = DenseColumns(indicators.T)

    def by_pair(values: Floats) -> Floats:
        return np.asarray(np.add.reduceat(np.add.reduceat(values, starts), starts, axis=1))

    statistic, mean, variance = np.zeros((3, len(sides), len(sides)))
    scores = np.argsort(-variances.sum(axis=1))[:MOST_SCORES]
    for score in scores:
        sums, weights = (cells.cross(values[score], cells) for values in (residuals, variances))
        kernel = np.zeros_like(weights)
        for side, span in zip(sides, spans(sizes), strict=True):
            kernel[span, span] = _kernel(side, weights.diagonal()[span])
        squared = np.square(kernel)
        statistic += by_pair(sums * (kernel @ sums @ kernel))
        mean += by_pair(weights * np.outer(kernel.diagonal(), kernel.diagonal()))
        variance += 2 * by_pair(weights * (squared @ weights @ squared))
    if len(residuals) > 1:  # The classes' residuals sum to zero, so they are not independent.
        variance *= len(scores) / max(len(scores) - 1, 1)
    # A scaled chi-square with that mean and variance, made normal by Wilson and Hilferty's rule.
    with np.errstate(divide="ignore", invalid="ignore"):
        spread = variance / (9 * np.square(mean))
        z = (np.cbrt(statistic / mean) - 1 + spread) / np.sqrt(spread)
    return np.where(mean > 1e-12, z, -np.inf)


def _kernel(side: Cells, weights: Floats) -> Floats:
    """The covariance of the cells, about their weighted mean."""
    centred = side.shapes - weights @ side.shapes / max(weights.sum(), 1e-300)
    return centred @ centred.T
