"""Firth's penalized likelihood for two classes, and the climb to its maximum.

    value = log likelihood + log det(information) / 2

The second part is the log of Jeffreys' prior. It falls without bound as estimates grow, so the
maximum is finite even when the classes are separated. Vectors hold the free entries of theta.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from logitd.core.arrays import Floats
from logitd.core.blocks import Block
from logitd.core.losses import Logistic
from logitd.core.objective import Objective

MOST_HALVINGS = 60
# A gain below this is lost in the rounding of the determinant, so the step is not checked.
UNSEEN_GAIN = 1e-7


@dataclass(frozen=True)
class Spot:
    estimates: Floats
    value: float
    log_likelihood: float
    gradient: Floats
    prior_gradient: Floats
    """The prior's part of `gradient`."""
    information: Floats
    prior_curvature: Floats
    """An upper bound, which is exact for a row that has a term to itself."""


@dataclass(frozen=True)
class Step:
    """From `spot`, the Newton step that keeps to the constraints."""

    spot: Spot
    change: Floats
    gain: float
    """By how much the value is expected to rise."""
    multipliers: Floats
    """The slope of the constrained maximum in each constraint's value."""


def to_theta(objective: Objective, estimates: Floats) -> Floats:
    theta = np.zeros(objective.free.shape)
    theta[objective.free] = estimates
    return theta


def visit(objective: Objective, estimates: Floats) -> Spot | None:
    """Two passes. None where the information is singular and the value is minus infinity."""
    theta, free = to_theta(objective, estimates), np.flatnonzero(objective.free)
    loss, gradient, information = objective.blocks.sum(_likelihood, theta)
    information = information[np.ix_(free, free)]
    if (lower := _cholesky(information)) is None:
        return None
    whitening = np.zeros((len(free), theta.size))
    whitening[:, free] = lapack.dtrtri(lower, lower=True)[0]
    prior_gradient, prior_curvature = objective.blocks.sum(_prior, theta, whitening)
    # As with the default alpha, tiny weights must not let the prior outweigh the data.
    stretch = max(objective.blocks.rows / objective.weight, 1.0)
    return Spot(
        estimates,
        value=float(np.log(lower.diagonal()).sum() - stretch * loss),
        log_likelihood=-float(loss),
        gradient=(prior_gradient - stretch * gradient)[free],
        prior_gradient=prior_gradient[free],
        information=stretch * information,
        prior_curvature=prior_curvature[np.ix_(free, free)],
    )


def climb(objective: Objective, spot: Spot, held: Floats) -> Iterator[Step]:
    """Ever better spots with the same `held @ estimates`, until no step helps.

    The prior's exact curvature would cost a pass for each term. What its bound misses is learned
    from the changes of the gradient, by symmetric rank-one updates, which small tables need.
    """
    learned = np.zeros_like(spot.information)
    while True:
        bound = spot.information + spot.prior_curvature
        while learned.any() and not _is_positive(0.99 * bound + learned):
            learned = learned / 2 if _is_positive(bound + learned / 16) else 0 * learned
        step = _newton_step(spot, bound + learned, held)
        yield step
        if (reached := _search(objective, step)) is None:
            return
        moved = reached.estimates - spot.estimates
        assumed = (spot.prior_curvature + reached.prior_curvature) / 2 + learned
        surprise = spot.prior_gradient - reached.prior_gradient - assumed @ moved
        along = surprise @ moved
        if abs(along) > 1e-6 * np.abs(surprise * moved).sum():
            learned = learned + np.outer(surprise, surprise / along)
        spot = reached


def _newton_step(spot: Spot, curvature: Floats, held: Floats) -> Step:
    size = np.sqrt(curvature.diagonal())[:, None]
    sides = np.column_stack([spot.gradient, held.T])
    # Far from the maximum, rounding can leave the curvature singular.
    scaled = curvature / size / size.T + 1e-13 * np.eye(len(size))
    solved = np.linalg.solve(scaled, sides / size) / size
    multipliers = np.asarray(np.linalg.solve(held @ solved[:, 1:], held @ solved[:, 0]), float)
    change = solved[:, 0] - solved[:, 1:] @ multipliers
    return Step(spot, change, max(float(change @ curvature @ change), 0.0) / 2, multipliers)


def _search(objective: Objective, step: Step) -> Spot | None:
    for halvings in range(MOST_HALVINGS):
        reached = visit(objective, step.spot.estimates + step.change / 2**halvings)
        if reached and (reached.value > step.spot.value or step.gain < UNSEEN_GAIN):
            return reached
    return None


def _cholesky(matrix: Floats) -> Floats | None:
    lower, failed = lapack.dpotrf(matrix, lower=True)
    return None if failed or not np.isfinite(lower.diagonal()).all() else lower


def _is_positive(matrix: Floats) -> bool:
    return _cholesky(matrix) is not None


def _likelihood(block: Block, theta: Floats) -> tuple[float, Floats, Floats]:
    scores = block.scores(theta)
    losses, residuals = Logistic().losses_and_residuals(scores, block.labels)
    return (
        block.weighted(losses).sum(),
        block.matrix.transposed_times(block.weighted(residuals))[0],
        block.matrix.gram(block.weighted(Logistic().variances(scores)[0])),
    )


def _prior(block: Block, theta: Floats, whitening: Floats) -> tuple[Floats, Floats]:
    """The prior acts like half a success and half a failure on each row, times its leverage."""
    scores = block.scores(theta)
    variances, whitened = Logistic().variances(scores)[0], block.moves(whitening)
    whitened *= np.sqrt(block.weighted(variances))
    leverages = np.einsum("ij,ij->j", whitened, whitened)
    gradient = block.matrix.transposed_times(leverages * np.tanh(-scores / 2) / 2)[0]
    return gradient, block.matrix.gram(leverages * variances)
