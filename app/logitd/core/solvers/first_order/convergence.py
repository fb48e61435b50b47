"""Whether a first-order run has converged.

A small gradient does not show it: along a flat valley, or on separated classes, much of the
objective is still to be gained. So a small gradient is confirmed by a Newton step, never taken.
"""

import numpy as np

from logitd.core.objective.objective import Objective
from logitd.core.objective.products import HessianOperator
from logitd.core.problem import Point
from logitd.core.solvers.exact.preconditioners.diagonal import DiagonalPreconditioner

STEP_ACCURACY = 0.03
# Kinks may leave directions with no curvature, along which a real step would soon reach a zero.
KINK_DAMPING = 1e-4
# On separated classes, a Newton step moves some row's log-odds by about 1 however far the run goes.
LARGEST_MOVE = 0.5


def has_converged(objective: Objective, point: Point, tol: float) -> bool:
    """`tol` bounds the gradient, and the share of the objective that the step expects to gain."""
    if point.gradient_norm > tol:
        return False
    theta, penalty = point.theta, objective.penalty
    slope = penalty.smallest_subgradient(theta, point.gradient)
    moving = objective.free & ((theta != 0) | (slope != 0) | np.equal(*penalty.slopes))
    diagonal = DiagonalPreconditioner.at(objective, theta)
    curvature = HessianOperator(objective, theta, diagonal.diagonal, diagonal.solve, STEP_ACCURACY)
    curvature.decisive_gain = tol * point.value
    step = curvature.solve(-slope, moving, 0.0 if penalty.is_smooth else KINK_DAMPING)
    if not -np.vdot(slope, step) / 2 <= curvature.decisive_gain:
        return False
    return objective.penalized or not objective.moves_a_row(theta, step, LARGEST_MOVE)
