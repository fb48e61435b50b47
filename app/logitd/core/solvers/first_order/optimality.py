"""Whether a first-order run has arrived.

A small gradient does not show it: along a flat valley, or on separated classes, much of the
objective is still to be gained. So a small gradient is confirmed by a Newton step, never taken.
"""

import numpy as np

from logitd.core.arrays import Floats
from logitd.core.blocks import Block
from logitd.core.losses import Loss
from logitd.core.objective import Objective, Point, smallest_subgradient
from logitd.core.solvers.first_order.coordinates import Coordinates

# The share of the objective that a Newton step may still promise, for each unit of `tol`.
PROMISE_PER_TOL = 1.0
# On separated classes, a Newton step moves some row's log-odds by about 1 however far the run goes.
LARGEST_MOVE = 0.5
MAX_PRODUCTS = 50


def is_optimal(objective: Objective, point: Point, tol: float) -> bool:
    if objective.gradient_norm(point) > tol:
        return False
    step = _newton_step(objective, point, PROMISE_PER_TOL * tol * point.value)
    if step is None:
        return False
    return objective.penalized or objective.evaluate(point.theta, step).move < LARGEST_MOVE


def _newton_step(objective: Objective, point: Point, most: float) -> Floats | None:
    """By conjugate gradients. None as soon as the step promises to gain more than `most`."""
    coordinates = Coordinates.standardized(objective)
    slope = smallest_subgradient(point.gradient, point.theta, objective.l1)
    moving = objective.free & ((point.theta != 0) | (slope != 0) | (objective.l1 == 0))
    step, direction = np.zeros_like(slope), np.zeros_like(slope)
    residual, previous, promise = -slope * moving, np.inf, 0.0
    for _ in range(MAX_PRODUCTS):
        scaled = coordinates.theta(coordinates.gradient(residual) * moving)
        size = np.vdot(residual, scaled)
        if size <= 1e-24:
            break
        direction = scaled + size / previous * direction
        curved = objective.blocks.sum(_curvature_times, objective.loss, point.theta, direction)
        curved = (curved / objective.weight + objective.l2 * direction) * moving
        length = size / max(np.vdot(direction, curved), 1e-200)
        promise += length * size / 2
        if promise > most:
            return None
        step += length * direction
        residual, previous = residual - length * curved, size
    return step


def _curvature_times(block: Block, loss: Loss, theta: Floats, direction: Floats) -> Floats:
    curved = loss.curvature_times(block.scores(theta), block.moves(direction))
    return block.matrix.transposed_times(block.weighted(curved))
