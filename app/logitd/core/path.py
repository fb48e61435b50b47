"""Fits along falling strengths of a penalty, each started from those before it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from logitd.core.curve import Curve
from logitd.core.objective.hessian import Hessians
from logitd.core.objective.objective import Objective
from logitd.core.problem import Controls, FitProblem, Point, Solution
from logitd.core.solvers.exact.costs import hessian_cost
from logitd.core.solvers.exact.descent import Iterations, Method, approach
from logitd.core.solvers.exact.lbfgs import Lbfgs
from logitd.core.solvers.exact.newton import QuasiNewton
from logitd.core.solvers.exact.solver import iterations_for, solve_from

STEPS_PER_DECADE = 3
# Fits on a path are only compared, and their held-out losses differ by more than this leaves.
PATH_GAP = 1e-5
# L-BFGS gains slowly, and on text that last digit would take many passes.
LBFGS_PATH_GAP = 1e-4
PROXIMAL_PATH_TOL = 1e-3
# In passes. A path spreads the cost of a Hessian over many fits.
DEAR_HESSIAN = 60.0


def alpha_grid(problem: FitProblem) -> list[float]:
    """From a strength that leaves next to no model, to one that hardly matters."""
    objective = Objective.of(problem.with_alpha(1.0))
    penalty, default = objective.penalty, 1 / max(objective.weight, problem.blocks.rows)
    unit, l1 = penalty.unit[1:], np.abs(penalty.slopes).min(axis=0)[1:]
    # The curvature that the penalty competes with.
    variances = objective.stats.variance / np.square(unit)
    typical = float(np.median(variances[variances > 0])) if variances.any() else 1.0
    strongest = float(variances.max(initial=0.0)) or 1.0
    weakest = default / 100 * min(1.0, max(typical * problem.blocks.rows, 1e-12))
    if l1.any():  # From the weakest that holds every coefficient at zero.
        gradient = objective.evaluate(objective.base_rates()).gradient[:, 1:]
        strongest = float((np.abs(gradient) / np.maximum(l1, 1e-3 * unit)).max()) or 1.0
        weakest = max(strongest * 1e-4, default / 10)
    weakest = min(weakest, strongest / 10)
    steps = min(round(STEPS_PER_DECADE * np.log10(strongest / weakest)), 30)
    return [float(alpha) for alpha in np.geomspace(strongest, weakest, steps + 1)]


def solve_path(
    problem: FitProblem, alphas: Sequence[float], controls: Controls
) -> Iterator[Solution]:
    """The alphas are positive, and evenly spaced in their logarithm. Each fit is made on demand.

    With no `tol` the fits are close enough to compare, but are not proved to have converged.
    """
    objective, hessians = Objective.of(problem.with_alpha(alphas[0])), Hessians()
    rough = controls.tol is None and objective.penalty.is_smooth
    controls = replace(controls, tol=PROXIMAL_PATH_TOL) if controls.tol is None else controls
    last, earlier = objective.evaluate(objective.base_rates()), None
    for index, alpha in enumerate(alphas):
        objective = replace(objective, penalty=replace(objective.penalty, alpha=alpha))
        start = objective.point(last.theta, last.loss, last.loss_gradient)
        iterations = iterations_for(controls, Curve())
        with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
            if rough:
                solution = _follow(objective, start, earlier, hessians, iterations)
            else:
                solution = solve_from(objective, controls, start, hessians, iterations)
        last, earlier = solution.point, last if index else None
        yield solution


def _follow(
    objective: Objective,
    point: Point,
    earlier: Point | None,
    hessians: Hessians,
    iterations: Iterations,
) -> Solution:
    """From the last fit, and the one before that, to the next."""
    method: Method
    if (cost := hessian_cost(objective)) < DEAR_HESSIAN:
        method, gap = QuasiNewton(objective, hessians, cost / 3), PATH_GAP
    else:
        method, gap = Lbfgs(objective, hessians), LBFGS_PATH_GAP
        if earlier:  # A Newton step follows the path's tangent by itself; L-BFGS has to be shown.
            ahead = objective.evaluate(2 * point.theta - earlier.theta)
            point = ahead if ahead.value < point.value else point
    point = approach(objective, method, point, gap, iterations)
    return iterations.finish(objective, point, method.name, "unproved")
