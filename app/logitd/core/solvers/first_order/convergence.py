"""Whether a first-order run has converged.

A small gradient does not show it: along a flat valley, or on separated classes, much of the
objective is still to be gained. So a small gradient is confirmed by a Newton step, never taken.
"""

from logitd.core.objective.objective import Objective
from logitd.core.objective.products import HessianOperator
from logitd.core.problem import Point
from logitd.core.solvers.exact.convergence import newton_decrement
from logitd.core.solvers.exact.preconditioners.diagonal import DiagonalPreconditioner
from logitd.core.solvers.exact.proximal import model_step

STEP_ACCURACY = 0.03
ACTIVE_SETS = 10
# On separated classes, a Newton step moves some row's log-odds by about 1 however far the run goes.
LARGEST_MOVE = 0.5


def has_converged(objective: Objective, point: Point, tol: float) -> bool:
    """`tol` bounds the gradient, and the share of the objective that the step expects to gain."""
    if point.gradient_norm > tol:
        return False
    theta = point.theta
    diagonal = DiagonalPreconditioner.at(objective, theta)
    curvature = HessianOperator(objective, theta, diagonal.diagonal, diagonal.solve, STEP_ACCURACY)
    curvature.decisive_gain = tol * point.value
    step, _ = model_step(objective, curvature, point, ACTIVE_SETS, STEP_ACCURACY**2)
    if not newton_decrement(objective, point, step) <= curvature.decisive_gain:
        return False
    return objective.penalized or not objective.moves_a_row(theta, step, LARGEST_MOVE)
