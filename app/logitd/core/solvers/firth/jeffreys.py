"""Firth's penalized likelihood for two classes, and its maximization.

    value = log likelihood + log det(information) / 2

The second part is the log of Jeffreys' prior. It falls without bound as estimates grow, so the
maximum is finite even when the classes are separated. Vectors hold the free entries of theta.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from logitd.core.arrays import Floats
from logitd.core.design.blocks import Block
from logitd.core.families.binary import Binary
from logitd.core.objective.objective import Objective

BINARY = Binary(2)
MOST_HALVINGS = 60
# A gain below this is lost in the rounding of the determinant, so the step is not checked.
UNSEEN_GAIN = 1e-7
# Where no observation has more, the prior's curvature is too slight to be worth a product.
LOW_LEVERAGE = 0.1
# After a step that gains less, the exact curvature is not worth computing anew.
LONG_STEP = 0.02


@dataclass(frozen=True)
class FirthPoint:
    estimates: Floats
    value: float
    log_likelihood: float
    gradient: Floats
    prior_gradient: Floats
    """The prior's part of `gradient`."""
    information: Floats
    prior_curvature: Floats
    """An upper bound, which is exact for a row that has a term to itself. Zero if it is slight."""
    excess: Floats | None
    """By how much `prior_curvature` exceeds the true one, if that was asked for."""


@dataclass(frozen=True)
class FirthStep:
    """From `point`, the Newton step that keeps to the constraints."""

    point: FirthPoint
    change: Floats
    gain: float
    """By how much the value is expected to rise."""
    multipliers: Floats
    """The slope of the constrained maximum in each constraint's value."""
    following: Floats
    """How that maximum moves with each constraint's value, as a column for each."""


def to_theta(objective: Objective, estimates: Floats) -> Floats:
    theta = np.zeros(objective.free.shape)
    theta[objective.free] = estimates
    return theta


def evaluate(objective: Objective, estimates: Floats, exact: bool = False) -> FirthPoint | None:
    """Two passes. None where the information is singular and the value is minus infinity.

    The `exact` curvature takes every pair of rows, which must be plain columns in one block.
    """
    theta, free = to_theta(objective, estimates), objective.free[0]

    def of_free(matrix: Floats) -> Floats:
        return matrix if len(matrix) == len(estimates) else matrix[free][:, free]

    loss, gradient, information = objective.blocks.sum(_likelihood, theta)
    information = of_free(information)
    if (lower := _cholesky(information)) is None:
        return None
    whitening = np.zeros((len(estimates), theta.size))
    whitening[:, free] = lapack.dtrtri(lower, lower=True)[0]
    prior_gradient, curvature, excess = objective.blocks.sum(_prior, theta, whitening, exact)
    # As with the default alpha, tiny weights must not let the prior outweigh the data.
    stretch = max(objective.blocks.rows / objective.weight, 1.0)
    return FirthPoint(
        estimates,
        value=float(np.log(lower.diagonal()).sum() - stretch * loss),
        log_likelihood=-float(loss),
        gradient=(prior_gradient - stretch * gradient)[free],
        prior_gradient=prior_gradient[free],
        information=stretch * information,
        prior_curvature=of_free(curvature),
        excess=of_free(excess) if exact else None,
    )


def maximize(objective: Objective, point: FirthPoint, held: Floats) -> Iterator[FirthStep]:
    """Ever better points with the same `held @ estimates`, until no step helps.

    The `excess` is learned from the changes of the gradient, by symmetric rank-one updates. If the
    first point has the exact one, so has each that a long step distances.
    """
    excess, exact = np.zeros_like(point.information), point.excess is not None
    while True:
        bound = point.information + point.prior_curvature
        excess = _positive_definite_part(excess if point.excess is None else point.excess, bound)
        step = _newton_step(point, bound - excess, held)
        yield step
        if (reached := _search(objective, step, exact and step.gain > LONG_STEP)) is None:
            return
        if reached.excess is None:
            moved = reached.estimates - point.estimates
            assumed = (point.prior_curvature + reached.prior_curvature) / 2 - excess
            residual = point.prior_gradient - reached.prior_gradient - assumed @ moved
            along = residual @ moved
            if abs(along) > 1e-6 * np.abs(residual * moved).sum():
                excess = excess - np.outer(residual, residual / along)
        point = reached


def _positive_definite_part(excess: Floats, bound: Floats) -> Floats:
    """As much of the excess as leaves a curvature that is positive."""
    for share in (1, 0.9, 0.8, 0.6, 0.3, 0.1) if excess.any() else ():
        if _cholesky(0.99 * bound - share * excess) is not None:
            return share * excess
    return 0 * excess


def _newton_step(point: FirthPoint, curvature: Floats, held: Floats) -> FirthStep:
    size = np.sqrt(curvature.diagonal())[:, None]
    sides = np.column_stack([point.gradient, held.T])
    # Far from the maximum, rounding can leave the curvature singular.
    scaled = curvature / size / size.T + 1e-13 * np.eye(len(size))
    solved = np.linalg.solve(scaled, sides / size) / size
    following = solved[:, 1:] @ np.linalg.inv(held @ solved[:, 1:])
    change = solved[:, 0] - following @ (held @ solved[:, 0])
    gain = max(float(change @ curvature @ change), 0.0) / 2
    return FirthStep(point, change, gain, point.gradient @ following, following)


def _search(objective: Objective, step: FirthStep, exact: bool) -> FirthPoint | None:
    for halvings in range(MOST_HALVINGS):
        reached = evaluate(objective, step.point.estimates + step.change / 2**halvings, exact)
        if reached and (reached.value > step.point.value or step.gain < UNSEEN_GAIN):
            return reached
    return None


def _cholesky(matrix: Floats) -> Floats | None:
    lower, failed = lapack.dpotrf(matrix, lower=True)
    return None if failed or not np.isfinite(lower.diagonal()).all() else lower


def _likelihood(block: Block, theta: Floats) -> tuple[float, Floats, Floats]:
    scores = block.scores(theta)
    losses, residuals = BINARY.losses_and_residuals(scores, block.labels)
    return (
        block.weighted(losses).sum(),
        block.matrix.transposed_times(block.weighted(residuals))[0],
        block.matrix.gram(block.weighted(BINARY.variances(scores, block.labels)[0])),
    )


def _prior(
    block: Block, theta: Floats, whitening: Floats, exact: bool
) -> tuple[Floats, Floats, Floats]:
    """The prior acts like half a success and half a failure on each row, times its leverage."""
    scores = block.scores(theta)
    variances, whitened = BINARY.variances(scores, block.labels)[0], block.moves(whitening)
    weights, tilts = block.weighted(variances), np.tanh(-scores / 2)
    distances = np.einsum("ij,ij->j", whitened, whitened)
    leverages = weights * distances
    gradient = block.matrix.transposed_times(leverages * tilts / 2)[0]
    curvature = excess = np.zeros((theta.size, theta.size))
    if exact or (variances * distances).max() > LOW_LEVERAGE:
        curvature = block.matrix.gram(leverages * variances)
    if exact:
        # What a row loses in leverage, others gain, by the squares of the hat matrix's entries.
        whitened *= np.sqrt(weights)
        shared = whitened.T @ whitened
        shared *= shared
        shared.flat[:: block.rows + 1] -= leverages
        tilted = np.vstack([tilts, block.matrix.dense.T * tilts])
        excess = tilted @ shared @ tilted.T / -2
    return gradient, curvature, excess
