"""L1 on many columns: fit the few that matter, then look for others that should join them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from logitd.core.arrays import Floats
from logitd.core.objective import Objective, Point, smallest_subgradient
from logitd.core.problem import Run
from logitd.core.solvers.exact.descent import Progress

FIRST_COLUMNS = 100
ROUGH_TOL = 0.03


def on_working_sets(
    objective: Objective,
    fit: Callable[[Objective, Point, float, Progress], Run],
    point: Point,
    tol: float,
    progress: Progress,
) -> Run:
    chosen = point.theta[:, 1:].any(axis=0)
    run: Run | None = None
    while True:
        pull = _pull(objective, point)
        pull[chosen] = 0.0
        waiting = np.count_nonzero(pull)
        if run is not None and (not run.converged or (not waiting and run.tol <= tol)):
            return replace(run, theta=point.theta, tol=tol)
        used = point.theta[:, 1:].any(axis=0)
        room = max(FIRST_COLUMNS, 2 * int(used.sum()))
        if waiting > room:
            chosen = used
            pull[np.argpartition(pull, -room)[:-room]] = 0.0
        chosen |= pull > 0

        columns = np.flatnonzero(chosen)
        part, kept = objective.restricted(columns), np.append(0, 1 + columns)
        loss_gradient = point.gradient - objective.l2 * point.theta
        start = part.point(point.theta[:, kept], point.loss, loss_gradient[:, kept])
        run = fit(part, start, max(tol, ROUGH_TOL) if waiting > room else tol, progress)
        theta = np.zeros_like(point.theta)
        theta[:, kept] = run.theta
        point = objective.evaluate(theta)
        progress.record(objective, point)


def _pull(objective: Objective, point: Point) -> Floats:
    """[p]: how hard the loss pulls each column away from where the penalty would leave it."""
    gradient = point.gradient.copy()
    gradient[:, 1:] -= gradient[:, :1] * objective.mean
    slope = smallest_subgradient(gradient, point.theta, objective.l1) * objective.free
    pull: Floats = np.abs(slope[:, 1:]).max(axis=0) / objective.deviation
    return pull
