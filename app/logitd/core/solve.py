"""From a problem to its solution, by any solver."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from logitd.core.arrays import Floats
from logitd.core.curve import Curve
from logitd.core.inference.dependence import Collinearity, find_collinear
from logitd.core.inference.separating_features import narrow
from logitd.core.inference.separation import may_hide_separation
from logitd.core.objective.objective import Objective
from logitd.core.problem import Controls, Problem, Run, Solution
from logitd.core.solvers.exact.solver import auto, lbfgs, newton
from logitd.core.solvers.first_order.rules import RULES
from logitd.core.solvers.first_order.solver import first_order
from logitd.core.solvers.firth.solver import firth

Solver = Callable[[Objective, Controls, Floats, Curve], Run]

SOLVERS: dict[str, Solver] = {
    "auto": auto,
    "newton": newton,
    "lbfgs": lbfgs,
    "firth": firth,
    **dict.fromkeys(RULES, first_order),
}


def solve(
    problem: Problem,
    controls: Controls | None = None,
    start: Floats | None = None,
    curve: Curve | None = None,
) -> Solution:
    """`start` is [k, 1 + p] in the user's units, like the solution's theta."""
    return minimize(Objective.of(problem), controls or Controls(), start, curve or Curve())


def minimize(
    objective: Objective, controls: Controls, start: Floats | None, curve: Curve
) -> Solution:
    collinear = Collinearity() if objective.penalized else find_collinear(objective)
    if collinear.dropped:
        objective = objective.without(np.array(collinear.dropped))
    # A trial step may overflow. Solvers judge it by its value, which is then no number.
    with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
        run = SOLVERS[controls.solver](objective, controls, _start(objective, start), curve)
        if not objective.penalized and controls.solver != "firth":
            run = _with_separation(objective, run)
    solution = solution_of(objective, run)
    return replace(solution, collinear=collinear.groups, dropped=collinear.dropped)


def solution_of(objective: Objective, run: Run) -> Solution:
    with np.errstate(over="ignore", invalid="ignore"):
        point = objective.evaluate(run.theta)
    return Solution(
        theta=_centred(objective, objective.basis.to_user(run.theta)),
        solver=run.solver,
        converged=run.converged,
        stop_reason=run.stop_reason,
        iterations=run.iterations,
        objective=point.value,
        gradient_norm=point.gradient_norm,
        log_likelihood=-point.loss * objective.weight,
        max_iter=run.max_iter,
        tol=run.tol,
        learning_rate=run.learning_rate,
        schedule=run.schedule,
        separation=run.separation,
    )


def _with_separation(objective: Objective, run: Run) -> Run:
    proof = run
    if run.solver in RULES:  # These never get far enough to tell separation from slow progress.
        proof = auto(objective, Controls(), objective.zeros(), Curve())
    if proof.separation is None and may_hide_separation(objective, proof.theta):
        proof = newton(objective, Controls("newton"), objective.zeros(), Curve())
    if proof.separation is None:
        return run
    reason = "separation" if run.stop_reason in ("converged", "stalled") else run.stop_reason
    separation = narrow(objective, proof.theta, proof.separation)
    return replace(run, converged=False, stop_reason=reason, separation=separation)


def _start(objective: Objective, given: Floats | None) -> Floats:
    theta = objective.zeros()
    if given is None:
        return theta
    if len(given) > 1 and not objective.penalized:
        given = given - given[objective.problem.reference_class]
    given = objective.basis.from_user(given)
    # The intercept takes over the average effect of the columns that are held at zero.
    given[:, 0] += (given * ~objective.free)[:, 1:] @ objective.mean
    return np.where(objective.free, given, theta)


def _centred(objective: Objective, theta: Floats) -> Floats:
    """Softmax is the same for any shift of all classes. Each fit reports one agreed choice."""
    if len(theta) > 1 and not objective.penalized:
        theta -= theta[objective.problem.reference_class].copy()
    elif len(theta) > 1 and objective.free[:, 0].any():
        theta[:, 0] -= theta[objective.free[:, 0], 0].mean()
    return theta
