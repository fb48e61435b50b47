"""A kinked penalty on many columns: fit the few that matter, then look for others to join them."""

from collections.abc import Callable

import numpy as np

from logitd.core.arrays import Flags, Floats
from logitd.core.objective.hessian import Hessians
from logitd.core.objective.objective import Objective
from logitd.core.problem import Point, Solution
from logitd.core.solvers.exact.descent import Iterations, Method, approach, descend

FIRST_COLUMNS = 100
ROUGH_SHARE = 1e-3
# A column whose gradient is this share of what it takes to leave zero may well leave it soon.
LIKELY = 0.85

Choose = Callable[[Objective, Floats, Hessians], Method]
"""The method for a working set's objective, given the theta that it will start from."""


def has_only_kinks(objective: Objective) -> bool:
    """Only a kink can hold a coefficient at zero, so a working set needs all to have one."""
    return not objective.penalty.is_smooth and bool(np.less(*objective.penalty.slopes)[1:].all())


def wants_working_sets(objective: Objective) -> bool:
    return len(objective.stats.mean) > 2 * FIRST_COLUMNS and has_only_kinks(objective)


def on_working_sets(
    objective: Objective, choose: Choose, point: Point, iterations: Iterations
) -> Solution:
    chosen = np.zeros(len(objective.stats.mean), bool)
    fit: Solution | None = None
    while True:
        violated = violations(objective, point, 1.0).any(axis=0)
        waiting = np.count_nonzero(violated & ~chosen)
        if fit is not None and not (fit.converged and waiting):
            return iterations.finish(objective, point, fit.solver, fit.stop_reason)
        used = np.logical_or.reduce(point.theta[:, 1:] != 0)
        room = max(FIRST_COLUMNS, len(used) // 50, int(used.sum()))
        # Once the fits are exact the set only grows, so the rounds must end.
        chosen = used if fit is None else chosen
        rough = np.count_nonzero(violated & ~chosen) > room or (waiting > 0 and not used.any())
        rough &= iterations.count < iterations.limit / 2
        excess = violations(objective, point, LIKELY).max(axis=0) * ~chosen
        best = np.argsort(-excess)[:room]
        chosen[best[excess[best] > 0]] = True

        before = point.value
        point, fit = _fit(objective, chosen, choose, point, bool(rough), iterations)
        if rough and point.value >= before:
            point, fit = _fit(objective, chosen, choose, point, False, iterations)
        iterations.record(point)


def _fit(
    objective: Objective,
    chosen: Flags,
    choose: Choose,
    point: Point,
    rough: bool,
    iterations: Iterations,
) -> tuple[Point, Solution | None]:
    """The point on all columns, and the working set's solution unless the fit is rough."""
    part, kept = objective.restricted(np.flatnonzero(chosen)), np.append(True, chosen)
    start = part.point(point.theta[:, kept], point.loss, point.loss_gradient[:, kept])
    method, theta = choose(part, start.theta, Hessians()), np.zeros_like(point.theta)
    fit = None if rough else descend(part, method, start, iterations)
    end = fit.point if fit else approach(part, method, start, ROUGH_SHARE, iterations)
    theta[:, kept] = end.theta
    return objective.evaluate(theta), fit


def violations(objective: Objective, point: Point, share: float) -> Floats:
    """[k, p], on standardized columns: by how much the gradient, once the intercept has adjusted,
    exceeds this share of the penalty's slope. Where it exceeds the whole, zero is not optimal."""
    below, above = (share * slope[1:] for slope in objective.penalty.slopes)
    downhill = point.gradient[:, :1] * objective.stats.mean - point.gradient[:, 1:]
    excess = np.maximum(downhill - above, below - downhill).clip(0.0)
    return np.asarray(excess * objective.free[:, 1:] / objective.stats.deviation)
