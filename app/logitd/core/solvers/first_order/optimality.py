"""Whether a first-order run has arrived.

A small gradient does not show it: along a flat valley, or on separated classes, much of the
objective is still to be gained. So a small gradient is confirmed by a Newton step, never taken.
"""

import numpy as np

from logitd.core.objective.objective import Objective, Point, smallest_subgradient
from logitd.core.objective.products import Implicit
from logitd.core.solvers.exact.preconditioners import Diagonal

STEP_ACCURACY = 0.03
# L1 may leave directions with no curvature, along which a real step would soon reach a zero.
L1_DAMPING = 1e-4
# On separated classes, a Newton step moves some row's log-odds by about 1 however far the run goes.
LARGEST_MOVE = 0.5


def is_optimal(objective: Objective, point: Point, tol: float) -> bool:
    """`tol` bounds the gradient, and the share of the objective that the step promises to gain."""
    if point.gradient_norm > tol:
        return False
    theta = point.theta
    slope = smallest_subgradient(point.gradient, theta, objective.l1)
    moving = objective.free & ((theta != 0) | (slope != 0) | (objective.l1 == 0))
    diagonal = Diagonal.at(objective, theta)
    curvature = Implicit(objective, theta, diagonal, diagonal.solve, STEP_ACCURACY)
    step = curvature.solve(-slope, moving, L1_DAMPING if objective.has_l1 else 0.0)
    if not -np.vdot(slope, step) / 2 <= tol * point.value:
        return False
    return objective.penalized or not objective.moves_a_row(theta, step, LARGEST_MOVE)
