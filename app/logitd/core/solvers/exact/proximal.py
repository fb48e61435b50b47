"""The minimum of a quadratic model plus the penalty, with the Hessian known by its products.

A kinked penalty is smooth on each active set: a choice of which entries are not zero, and of their
signs. Newton steps on an active set, cut off where entries reach zero, lead from one to the next.
"""

import numpy as np

from logitd.core.arrays import Floats
from logitd.core.objective.objective import Objective
from logitd.core.objective.products import HessianOperator
from logitd.core.problem import Point

LEAST_DAMPING = 1e-11
FIRST_DAMPING = 1e-4
ROUNDING = 1e-28


def model_step(
    objective: Objective, curvature: HessianOperator, point: Point, most_sets: int, leave: float
) -> tuple[Floats, bool]:
    """The step, and whether it left less than the share `leave` of the model's fall."""
    penalty = objective.penalty
    if penalty.is_smooth:
        return curvature.solve(-point.gradient, objective.free), True
    kinked = np.less(*penalty.slopes)
    theta, gradient = point.theta, point.gradient
    gained, damping = 0.0, LEAST_DAMPING
    for _ in range(most_sets):
        slope = penalty.smallest_subgradient(theta, gradient) * objective.free
        signs = np.sign(np.where(theta == 0, -slope, theta)) * kinked
        active = objective.free & ((signs != 0) | ~kinked)
        step = curvature.solve(-slope, active, damping)
        step[(theta == 0) & (step * signs < 0)] = 0.0
        left = -np.vdot(slope, step)
        if left <= ROUNDING * point.value or (damping == LEAST_DAMPING and left <= leave * gained):
            return theta - point.theta, True

        moved, change, gain, whole = _along(curvature, theta, step, slope, signs)
        theta, gradient, gained = moved, gradient + change, gained + gain
        if whole and damping == LEAST_DAMPING:
            at_kink = objective.free & kinked & (theta == 0)
            if not penalty.smallest_subgradient(theta, gradient)[at_kink].any():
                return theta - point.theta, True
        # Dependent columns make the model flat along some direction, and an undamped step useless.
        damping = (
            max(damping / 1e3, LEAST_DAMPING)
            if whole
            else min(max(damping * 10, FIRST_DAMPING), 1.0)
        )
    return theta - point.theta, False


def _along(
    curvature: HessianOperator, theta: Floats, step: Floats, slope: Floats, signs: Floats
) -> tuple[Floats, Floats, float, bool]:
    """The new theta, the change of the gradient, the gain, and whether the step was whole."""
    crossing = (theta + step) * signs < 0
    zero_at = np.full(theta.shape, np.inf)
    zero_at[crossing] = -theta[crossing] / step[crossing]
    stops, length = np.sort(zero_at[crossing]), 1.0
    while True:
        moved = np.where(zero_at <= length, 0.0, theta + length * step)
        change = curvature.times(moved - theta)
        fall, second = -float(np.vdot(slope, moved - theta)), float(np.vdot(moved - theta, change))
        if fall - second / 2 >= 0.1 * fall > 0:
            return moved, change, fall - second / 2, length == 1
        if len(stops):
            length, stops = stops[len(stops) // 2], stops[: len(stops) // 2]
        else:  # No entry reaches zero before here, so the model is one parabola.
            share = min(max(fall / second, 0.0), 1.0) if second > 0 else 0.0
            return theta + share * (moved - theta), share * change, share * fall / 2, False
