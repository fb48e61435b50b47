"""`newton`, `lbfgs` and `auto`: where each starts, and which steps it takes."""

import math
from dataclasses import replace

import numpy as np

from logitd.core.arrays import Floats
from logitd.core.costs import Costs
from logitd.core.curve import Curve
from logitd.core.hessian import LARGEST_HESSIAN, hessian
from logitd.core.objective import Objective, Point
from logitd.core.problem import Controls, Run
from logitd.core.sampling import sample_size, sampled
from logitd.core.solvers.exact.descent import DEFAULT_TOL, Progress, Stepper, descend
from logitd.core.solvers.exact.lbfgs import Lbfgs
from logitd.core.solvers.exact.newton import Newton, QuasiNewton
from logitd.core.solvers.exact.newton_cg import NewtonCG
from logitd.core.solvers.exact.working_set import FIRST_COLUMNS, on_working_sets
from logitd.errors import Refusal

MAX_ITER = {"newton": 200, "lbfgs": 1000, "auto": 500}
# In passes over the data: a Hessian that is worth taking at every step, and one worth holding.
CHEAP_HESSIAN = 2.5
DEAR_HESSIAN = 12.0
SAMPLE_TOL = 0.03


def newton(objective: Objective, controls: Controls, start: Floats, curve: Curve) -> Run:
    def fit(part: Objective, point: Point, tol: float, progress: Progress) -> Run:
        return descend(part, _newton_steps(part), point, tol, progress)

    progress, tol = _limits(controls, curve)
    point = _begin(objective, start, progress)
    if _wants_working_sets(objective):
        return on_working_sets(objective, fit, point, tol, progress)
    return fit(objective, point, tol, progress)


def lbfgs(objective: Objective, controls: Controls, start: Floats, curve: Curve) -> Run:
    if objective.has_l1:
        raise Refusal("invalid_parameter", "Solver 'lbfgs' cannot fit L1. Use 'auto' or 'newton'.")
    progress, tol = _limits(controls, curve)
    point = _begin(objective, start, progress)
    return descend(objective, Lbfgs(objective, _cheapest_steps(objective)), point, tol, progress)


def auto(objective: Objective, controls: Controls, start: Floats, curve: Curve) -> Run:
    def fit(part: Objective, point: Point, tol: float, progress: Progress) -> Run:
        steps = _cheapest_steps(part)
        if _wants_sample(part):
            estimate = hessian(sampled(part, controls.seed), point.theta)
            steps = QuasiNewton(part, Costs.of(part).hessian, estimate)
        return descend(part, steps, point, tol, progress)

    progress, tol = _limits(controls, curve)
    if not np.array_equal(start, objective.zeros()) or objective.survey.has_offset:
        point = _begin(objective, start, progress)
    else:
        # The loss at zero is known without a pass, and the first update is a guess that beats it.
        classes = objective.survey.class_weights > 0
        present = classes.sum() if objective.problem.fit_intercept else len(classes)
        curve.append(0, math.log(present))
        if _wants_sample(objective) and not _wants_working_sets(objective):
            return _from_sample(objective, controls.seed, math.log(present), tol, progress)
        point = objective.evaluate(objective.base_rates())
        progress.iterations += not np.array_equal(point.theta, start)
        progress.record(objective, point)
    if _wants_working_sets(objective):
        return on_working_sets(objective, fit, point, tol, progress)
    return fit(objective, point, tol, progress)


def _from_sample(
    objective: Objective, seed: int, to_beat: float, tol: float, progress: Progress
) -> Run:
    """A fit to a sample gives a start and a Hessian, after which a few passes finish the job."""
    sample = tamed = sampled(objective, seed)
    if not objective.penalized:  # A sample may be separated where the whole is not.
        problem = replace(objective.problem, alpha=1 / objective.blocks.rows, l1_ratio=0.0)
        tamed = replace(sample, problem=problem, unit=np.append(0.0, objective.deviation))
    first = tamed.evaluate(objective.base_rates())
    theta = descend(tamed, _dense_steps(tamed), first, SAMPLE_TOL, Progress(Curve(), 30)).theta
    point = objective.evaluate(theta)
    if not point.value <= to_beat:
        point = objective.evaluate(objective.base_rates())
    progress.update(objective, point)
    steps = QuasiNewton(objective, Costs.of(objective).hessian, hessian(sample, point.theta))
    return descend(objective, steps, point, tol, progress)


def _limits(controls: Controls, curve: Curve) -> tuple[Progress, float]:
    progress = Progress(curve, controls.max_iter or MAX_ITER[controls.solver])
    return progress, DEFAULT_TOL if controls.tol is None else controls.tol


def _begin(objective: Objective, start: Floats, progress: Progress) -> Point:
    point = objective.evaluate(start)
    progress.record(objective, point)
    # Far from the optimum the loss is all but flat in every direction, and curvature is no guide.
    if not point.value <= math.log(objective.problem.classes) * (1 + 1e-9):
        plain = objective.evaluate(objective.base_rates())
        if not point.value <= plain.value:
            point = plain
            progress.update(objective, point)
    return point


def _wants_working_sets(objective: Objective) -> bool:
    return objective.has_l1 and len(objective.mean) > 2 * FIRST_COLUMNS


def _wants_sample(objective: Objective) -> bool:
    size = sample_size(objective)
    return objective.blocks.rows > 3 * size and Costs.of(objective, size).hessian < DEAR_HESSIAN / 3


def _newton_steps(objective: Objective) -> Stepper:
    return Newton(objective) if objective.free.size <= LARGEST_HESSIAN else NewtonCG(objective)


def _dense_steps(objective: Objective) -> Stepper:
    cost = Costs.of(objective).hessian
    return Newton(objective) if cost < CHEAP_HESSIAN else QuasiNewton(objective, cost)


def _cheapest_steps(objective: Objective) -> Stepper:
    dear = Costs.of(objective).hessian > DEAR_HESSIAN
    return NewtonCG(objective) if dear else _dense_steps(objective)
