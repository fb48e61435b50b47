"""From a problem to its solution, by any solver."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from logitd.core.arrays import Floats
from logitd.core.curve import Curve
from logitd.core.inference.dependence import find_collinear
from logitd.core.inference.separating_features import separating_features
from logitd.core.inference.separation import may_hide_separation
from logitd.core.objective.objective import Objective
from logitd.core.problem import Controls, FitProblem, Solution
from logitd.core.solvers.exact.solver import exact
from logitd.core.solvers.first_order import RULES
from logitd.core.solvers.first_order.solver import first_order
from logitd.core.solvers.firth.solver import firth

SOLVERS: dict[str, Callable[[Objective, Controls, Floats, Curve], Solution]] = {
    "auto": exact,
    "newton": exact,
    "lbfgs": exact,
    "firth": firth,
    **dict.fromkeys(RULES, first_order),
}


def solve(
    problem: FitProblem,
    controls: Controls | None = None,
    start: Floats | None = None,
    curve: Curve | None = None,
) -> Solution:
    """`start` is [k, 1 + p] in the user's units, like the solution's theta."""
    objective, controls = Objective.of(problem), controls or Controls()
    groups, dropped = ([], []) if objective.penalized else find_collinear(objective)
    objective = objective.without(np.array(dropped, np.intp))
    # A trial step may overflow. Solvers judge it by its value, which is then no number.
    with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
        solver = SOLVERS[controls.solver]
        solution = solver(objective, controls, _start(objective, start), curve or Curve())
        if not objective.penalized and controls.solver != "firth":
            solution = _with_separation(objective, solution)
    return replace(solution, collinear=tuple(groups), dropped=tuple(dropped))


def _with_separation(objective: Objective, solution: Solution) -> Solution:
    proof = solution
    if solution.solver in RULES:  # These never get far enough to tell it from slow progress.
        proof = exact(objective, Controls("auto"), objective.zeros(), Curve())
    if proof.separation is None and may_hide_separation(objective, proof.point.theta):
        proof = exact(objective, Controls("newton"), objective.zeros(), Curve())
    if proof.separation is None:
        return solution
    reason = solution.stop_reason
    reason = "separation" if reason in ("converged", "stalled") else reason
    separation = separating_features(objective, proof.point.theta, proof.separation)
    return replace(solution, converged=False, stop_reason=reason, separation=separation)


def _start(objective: Objective, given: Floats | None) -> Floats:
    if given is None:
        return objective.zeros()
    if not objective.penalized:
        given = objective.family.identify(given, objective.free, penalized=False)
    given = objective.basis.from_user(given)
    # The intercept takes over the average effect of the columns that are held at zero.
    given[:, 0] += (given * ~objective.free)[:, 1:] @ objective.stats.mean
    allowed = objective.free & np.isfinite(objective.penalty.slope_at(given))
    return np.where(allowed, given, objective.zeros())
