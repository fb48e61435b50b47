"""Fits along falling strengths of a penalty, each started from those before it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from logitd.core.arrays import Floats
from logitd.core.curve import Curve
from logitd.core.objective import Objective
from logitd.core.problem import Controls, Problem, Solution
from logitd.core.solve import minimize

STEPS_PER_DECADE = 3
# These fits are only compared, and their held-out losses differ by far more than this leaves.
PATH_TOL = 1e-3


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
    """The alphas are positive. Each fit is made only when it is asked for."""
    objective = Objective.of(replace(problem, alpha=alphas[0]))
    controls = replace(controls, tol=PATH_TOL) if controls.tol is None else controls
    start: Floats | None = None
    for alpha in alphas:
        objective = objective.with_alpha(alpha)
        solution = minimize(objective, controls, start, Curve())
        start = solution.theta
        yield solution
