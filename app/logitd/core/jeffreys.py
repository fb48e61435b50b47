"""Firth's penalized likelihood for two classes, and the climb to its maximum.

    value = log likelihood + log det(information) / 2

The second part is the log of Jeffreys' prior. It falls without bound as estimates grow, so the
maximum is finite even when the classes are separated. Vectors hold the free entries of theta.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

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
    information: Floats
    gradient: Floats
    prior_gradient: Floats
    """The prior's part of `gradient`."""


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
    try:
        lower = np.linalg.cholesky(information)
    except np.linalg.LinAlgError:
        return None
    whitening = np.zeros((len(free), theta.size))
    whitening[:, free] = np.linalg.inv(lower)
    prior_gradient = objective.blocks.sum(_prior_gradient, theta, whitening)[free]
    # As with the default alpha, tiny weights must not let the prior outweigh the data.
    stretch = max(objective.blocks.rows / objective.weight, 1.0)
    value = float(np.log(lower.diagonal()).sum() - stretch * loss)
    gradient = prior_gradient - stretch * gradient[free]
    return Spot(estimates, value, -float(loss), stretch * information, gradient, prior_gradient)


def climb(objective: Objective, spot: Spot, held: Floats) -> Iterator[Step]:
    """Ever better spots with the same `held @ estimates`, until no step helps.

    The prior's exact curvature would cost a pass for each term. It is learned from the changes of
    its gradient instead, by symmetric rank-one updates; without it small tables converge slowly.
    """
    prior_curvature = np.zeros_like(spot.information)
    while True:
        curvature = spot.information + prior_curvature
        if prior_curvature.any() and not _is_positive(curvature - spot.information / 100):
            curvature, prior_curvature = spot.information, np.zeros_like(curvature)
        step = _newton_step(spot, curvature, held)
        yield step
        if (reached := _search(objective, step)) is None:
            return
        moved = reached.estimates - spot.estimates
        surprise = spot.prior_gradient - reached.prior_gradient - prior_curvature @ moved
        along = surprise @ moved
        if abs(along) > 1e-6 * np.abs(surprise * moved).sum():
            prior_curvature = prior_curvature + np.outer(surprise, surprise / along)
        spot = reached


def _newton_step(spot: Spot, curvature: Floats, held: Floats) -> Step:
    size = np.sqrt(curvature.diagonal())[:, None]
    sides = np.column_stack([spot.gradient, held.T])
    solved = np.linalg.solve(curvature / size / size.T, sides / size) / size
    multipliers = np.asarray(np.linalg.solve(held @ solved[:, 1:], held @ solved[:, 0]), float)
    change = solved[:, 0] - solved[:, 1:] @ multipliers
    return Step(spot, change, max(float(change @ curvature @ change), 0.0) / 2, multipliers)


def _search(objective: Objective, step: Step) -> Spot | None:
    for halvings in range(MOST_HALVINGS):
        reached = visit(objective, step.spot.estimates + step.change / 2**halvings)
        if reached and (reached.value > step.spot.value or step.gain < UNSEEN_GAIN):
            return reached
    return None


def _is_positive(matrix: Floats) -> bool:
    try:
        np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        return False
    return True


def _likelihood(block: Block, theta: Floats) -> tuple[float, Floats, Floats]:
    scores = block.scores(theta)
    losses, residuals = Logistic().losses_and_residuals(scores, block.labels)
    return (
        block.weighted(losses).sum(),
        block.matrix.transposed_times(block.weighted(residuals))[0],
        block.matrix.gram(block.weighted(Logistic().variances(scores)[0])),
    )


def _prior_gradient(block: Block, theta: Floats, whitening: Floats) -> Floats:
    """The sum over rows of leverage * (1/2 - probability) * x."""
    scores = block.scores(theta)
    whitened = block.moves(whitening)
    whitened *= np.sqrt(block.weighted(Logistic().variances(scores)))
    leverages = np.einsum("ij,ij->j", whitened, whitened)
    gradient: Floats = block.matrix.transposed_times(leverages * np.tanh(-scores / 2) / 2)[0]
    return gradient
