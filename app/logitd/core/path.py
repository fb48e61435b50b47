"""Fits along falling strengths of a penalty, each started from those before it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from logitd.core.arrays import Floats
from logitd.core.curve import Curve
from logitd.core.objective.objective import Objective
from logitd.core.problem import Controls, Problem, Run, Solution
from logitd.core.solve import minimize, solution_of
from logitd.core.solvers.exact.costs import Costs
from logitd.core.solvers.exact.descent import Progress, approach
from logitd.core.solvers.exact.lbfgs import Lbfgs
from logitd.core.solvers.exact.newton import QuasiNewton
from logitd.core.solvers.exact.solver import MAX_ITER

STEPS_PER_DECADE = 3
# Fits on a path are only compared, and their held-out losses differ by more than this leaves.
PATH_GAP = 1e-5
L1_PATH_TOL = 1e-3
# In passes. A path spreads the cost of a Hessian over many fits.
DEAR_HESSIAN = 60.0


def alpha_grid(problem: Problem) -> list[float]:
    """From a strength that leaves next to no model, to one that hardly matters."""
    objective = Objective.of(replace(problem, alpha=1.0))
    unit, default = objective.unit[1:], 1 / max(objective.weight, problem.blocks.rows)
    # The curvature that the penalty competes with.
    variances = objective.survey.variance / np.square(unit)
    typical = float(np.median(variances[variances > 0])) if variances.any() else 1.0
    strongest = float(variances.max(initial=0.0)) or 1.0
    weakest = default / 100 * min(1.0, max(typical * problem.blocks.rows, 1e-12))
    if problem.l1_ratio > 0:
        gradient = objective.evaluate(objective.base_rates()).gradient[:, 1:]
        pull = float((np.abs(gradient) / unit).max(initial=0.0))
        strongest = pull / max(problem.l1_ratio, 1e-3) or 1.0
        weakest = max(strongest * 1e-4, default / 10)
    weakest = min(weakest, strongest / 10)
    steps = min(round(STEPS_PER_DECADE * np.log10(strongest / weakest)), 30)
    return [float(alpha) for alpha in np.geomspace(strongest, weakest, steps + 1)]


def solve_path(problem: Problem, alphas: Sequence[float], controls: Controls) -> Iterator[Solution]:
    """The alphas are positive, and evenly spaced in their logarithm. Each fit is made on demand.

    With no `tol` the fits are close enough to compare, but are not proved to have converged.
    """
    objective = Objective.of(replace(problem, alpha=alphas[0]))
    thetas: list[Floats] = []
    for alpha in alphas:
        objective = objective.with_alpha(alpha)
        if controls.tol is None and not objective.has_l1:
            run = _follow(objective, thetas)
            solution, theta = solution_of(objective, run), run.theta
        else:
            start = objective.basis.to_user(thetas[-1]) if thetas else None
            loose = replace(controls, tol=L1_PATH_TOL) if controls.tol is None else controls
            solution = minimize(objective, loose, start, Curve())
            theta = objective.basis.from_user(solution.theta)
        thetas = [*thetas[-1:], theta]
        yield solution


def _follow(objective: Objective, thetas: list[Floats]) -> Run:
    """From the last one or two fits to the next."""
    point = objective.evaluate(thetas[-1] if thetas else objective.base_rates())
    cost = Costs.of(objective).hessian
    stepper = QuasiNewton(objective, cost / 3) if cost < DEAR_HESSIAN else Lbfgs(objective)
    progress = Progress(Curve(), MAX_ITER["auto"])
    with np.errstate(over="ignore", invalid="ignore"):
        # A Newton step follows the path's tangent by itself; L-BFGS has to be shown it.
        if cost >= DEAR_HESSIAN and len(thetas) == 2:
            ahead = objective.evaluate(2 * thetas[1] - thetas[0])
            point = ahead if ahead.value < point.value else point
        theta = approach(objective, stepper, point, PATH_GAP, progress).theta
    return Run(stepper.name, theta, False, "unproved", progress.iterations, progress.max_iter, 0.0)
