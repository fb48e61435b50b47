"""Firth's method as a solver: estimates that stay finite, with less bias in small samples."""

import numpy as np

from logitd.core.arrays import Floats
from logitd.core.curve import Curve
from logitd.core.objective.objective import Objective
from logitd.core.problem import Controls, Solution
from logitd.core.solvers.firth.jeffreys import evaluate, maximize, to_theta
from logitd.errors import Refusal

MAX_ITER = 200
TOL = 1e-10
MOST_TERMS = 2_000


def firth(objective: Objective, controls: Controls, start: Floats, curve: Curve) -> Solution:
    """The curve shows the mean log loss, with the gradient of the penalized likelihood."""
    _check(objective)
    max_iter = controls.max_iter or MAX_ITER
    tol = TOL if controls.tol is None else controls.tol
    # A start with extreme scores has no information to step by, so zeros compete with it.
    starts = [start, objective.zeros()] if start.any() else [start]
    points = filter(None, (evaluate(objective, theta[objective.free]) for theta in starts))
    first = max(points, key=lambda each: each.value, default=None)
    if first is None:
        raise Refusal(
            "invalid_parameter",
            "Penalty 'firth' cannot start: some terms are all but collinear, or `offset` gives "
            "extreme scores. Leave those out, or use 'l2'.",
        )
    stop_reason, weight = "stalled", max(objective.weight, objective.blocks.rows)
    steps = maximize(objective, first, held=np.empty((0, len(first.estimates))))
    for iteration, step in enumerate(steps):
        theta = to_theta(objective, step.point.estimates)
        loss = -step.point.log_likelihood / objective.weight
        point = objective.point(theta, loss, to_theta(objective, -step.point.gradient / weight))
        curve.append(iteration, loss, point.gradient_norm)
        if np.sqrt(2 * step.gain / weight) <= tol:
            stop_reason = "converged"
            break
        if iteration == max_iter:
            stop_reason = "max_iter"
            break
    return objective.solution(point, "newton", stop_reason, iteration, max_iter, tol)


def _check(objective: Objective) -> None:
    if (classes := objective.family.classes) != 2:
        detail = f"Penalty 'firth' is for two classes, and the target has {classes}. Use 'l2'."
        raise Refusal("invalid_parameter", detail)
    if (terms := len(objective.stats.mean)) > MOST_TERMS:
        detail = (
            f"Penalty 'firth' takes at most {MOST_TERMS:,} terms, and this model has {terms:,}. "
            "Use fewer features, or 'l2'."
        )
        raise Refusal("limit_exceeded", detail)
