"""L1 on many columns: fit the few that matter, then look for others that should join them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from logitd.core.arrays import Flags, Floats
from logitd.core.objective.objective import Objective, Point
from logitd.core.problem import Run
from logitd.core.solvers.exact.descent import Progress, Stepper, approach, descend

FIRST_COLUMNS = 100
ROUGH_SHARE = 1e-3
# A column that is pulled this share as hard as it takes to leave zero may well leave it soon.
LIKELY = 0.85


def on_working_sets(
    objective: Objective,
    steps: Callable[[Objective, Floats], Stepper],
    point: Point,
    tol: float,
    progress: Progress,
) -> Run:
    """`steps` gives the stepper for a set's objective, and the theta that it will start from."""
    chosen = np.zeros(len(objective.mean), bool)
    run: Run | None = None
    while True:
        pull = _pull(objective, point)
        waiting = np.count_nonzero((pull > objective.l1[1:]) & ~chosen)
        if run is not None and not (run.converged and waiting):
            return replace(run, theta=point.theta)
        used = np.logical_or.reduce(point.theta[:, 1:] != 0)
        room = max(FIRST_COLUMNS, len(used) // 50, int(used.sum()))
        # Once the fits are exact the set only grows, so the rounds must end.
        chosen = used if run is None else chosen
        excess = (pull - LIKELY * objective.l1[1:]) / objective.deviation * ~chosen
        rough = np.count_nonzero((pull > objective.l1[1:]) & ~chosen) > room
        rough |= waiting > 0 and not used.any()
        best = np.argsort(-excess)[:room]
        chosen[best[excess[best] > 0]] = True

        rough &= progress.iterations < progress.max_iter / 2
        before = point.value
        theta, run = _fit(objective, chosen, steps, point, None if rough else tol, progress)
        point = objective.evaluate(theta)
        if run is None and point.value >= before:
            theta, run = _fit(objective, chosen, steps, point, tol, progress)
            point = objective.evaluate(theta)
        progress.record(point)


def _fit(
    objective: Objective,
    chosen: Flags,
    steps: Callable[[Objective, Floats], Stepper],
    point: Point,
    tol: float | None,
    progress: Progress,
) -> tuple[Floats, Run | None]:
    """With no `tol` the fit is rough, and there is no run to report."""
    part, kept = objective.restricted(np.flatnonzero(chosen)), np.append(True, chosen)
    loss_gradient = point.gradient - objective.l2 * point.theta
    start = part.point(point.theta[:, kept], point.loss, loss_gradient[:, kept])
    stepper, theta = steps(part, start.theta), np.zeros_like(point.theta)
    if tol is None:
        theta[:, kept] = approach(part, stepper, start, ROUGH_SHARE, progress).theta
        return theta, None
    run = descend(part, stepper, start, tol, progress)
    theta[:, kept] = run.theta
    return theta, run


def _pull(objective: Objective, point: Point) -> Floats:
    """[p]: how hard the smooth part pulls each column, once the intercept has adjusted."""
    gradient = point.gradient[:, 1:] - point.gradient[:, :1] * objective.mean
    pull: Floats = (np.abs(gradient) * objective.free[:, 1:]).max(axis=0)
    return pull
