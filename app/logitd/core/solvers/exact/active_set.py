"""The minimum of a quadratic model plus a kinked penalty, with the Hessian held as a matrix.

This is an active-set method, like Lawson and Hanson's for non-negative least squares. Each round
lets the entries that gain most leave zero, and moves to the minimum for the present signs. An entry
that reaches zero on the way is held there. So correlated columns slow it little, where they make
coordinate descent and projected steps crawl.
"""

import numpy as np

from logitd.core.arrays import Flags, Floats
from logitd.core.objective.hessian import Cholesky
from logitd.core.penalties.penalty import Penalty

MOST_ROUNDS = 200
FEWEST_ENTERING = 16
# Dependent columns make the model flat along some direction. A damped step then reaches a zero.
DAMPING = 1e-11
# The share of the model's fall that a step may leave.
LEAVE = 1e-2


def active_set_step(
    matrix: Floats, free: Flags, penalty: Penalty, theta: Floats, gradient: Floats
) -> tuple[Floats, bool]:
    """The step, and whether it is to the minimum. `matrix` is for a flattened theta."""
    kinked, start, gained = free & np.less(*penalty.slopes), theta, 0.0
    diagonal = np.maximum(matrix.diagonal(), 1e-300).reshape(theta.shape)
    room = max(FEWEST_ENTERING, int(np.count_nonzero(theta)) // 8)
    slope = penalty.smallest_subgradient(theta, gradient) * free
    for _ in range(MOST_ROUNDS):
        held = kinked & (theta == 0)
        waiting = np.flatnonzero(held & (slope != 0))
        entering = waiting[np.argsort(-(slope**2 / diagonal).take(waiting))[:room]]
        active = free & ~held
        active.put(entering, True)
        signs = np.sign(np.where(held, -slope, theta)) * kinked
        moved, factor = theta.copy(), Cholesky(matrix, active, DAMPING)
        moved[active] = _to_minimum(factor, theta[active], slope[active], signs[active])

        change = (matrix @ (moved - theta).ravel()).reshape(theta.shape)
        gain = -float(np.vdot(slope + change / 2, moved - theta))
        theta, gradient, gained = moved, gradient + change, gained + gain
        slope = penalty.smallest_subgradient(theta, gradient) * free
        settled = not gain > LEAVE * gained
        if (settled and len(waiting) <= room) or not slope[kinked & (theta == 0)].any():
            return theta - start, True
        stayed = int(np.count_nonzero(theta.take(entering)))
        room = theta.size if settled else max(FEWEST_ENTERING, 2 * stayed)
    return theta - start, False


def _to_minimum(factor: Cholesky, theta: Floats, slope: Floats, signs: Floats) -> Floats:
    """Holding an entry changes the inverse by rank one, so one factor serves to the end."""
    step, corrections = factor.solve_free(-slope), np.empty((len(theta), len(theta)))
    held: list[int] = []
    while len(crossing := ((theta + step) * signs < 0).nonzero()[0]):
        lengths = theta[crossing] / -step[crossing]
        first, length = int(crossing[lengths.argmin()]), float(lengths.min())
        theta = theta + length * step
        step *= 1 - length
        unit, earlier = np.zeros(len(theta)), corrections[: len(held)]
        theta[first], unit[first] = 0.0, 1.0
        column = factor.solve_free(unit) - earlier[:, first] @ earlier
        if not column[first] > 0:  # Rounding: the next round starts with a new factor.
            return theta
        corrections[len(held)] = column / column[first] ** 0.5
        step -= step[first] / column[first] * column
        held.append(first)
        step[held] = 0.0
    return theta + step
