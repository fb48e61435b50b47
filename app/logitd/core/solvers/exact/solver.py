"""`newton`, `lbfgs` and `auto`: where each starts, and which steps it takes."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from logitd.core.arrays import Floats
from logitd.core.curve import Curve
from logitd.core.design.sampling import sample_size, sampled
from logitd.core.objective.hessian import LARGEST_HESSIAN, hessian
from logitd.core.objective.objective import Objective, Point
from logitd.core.problem import Controls, Run
from logitd.core.solvers.exact.costs import Costs
from logitd.core.solvers.exact.descent import (
    DEFAULT_TOL,
    Progress,
    Stepper,
    approach,
    descend,
    promise,
)
from logitd.core.solvers.exact.lbfgs import Lbfgs
from logitd.core.solvers.exact.newton import Newton, QuasiNewton
from logitd.core.solvers.exact.newton_cg import NewtonCG
from logitd.core.solvers.exact.working_set import FIRST_COLUMNS, on_working_sets
from logitd.errors import Refusal

MAX_ITER = {"newton": 200, "lbfgs": 1000, "auto": 500}
# In passes over the data: a Hessian that is worth taking at every step, and one worth holding.
CHEAP_HESSIAN = 2.5
DEAR_HESSIAN = 8.0
# Without the matrix, L1 pays for products on every face that it tries.
DEAR_L1_HESSIAN = 25.0
LONGEST_GUESS = 2.0
# After a step that gains this share of the objective, the Hessian is good for one more.
SHORT_STEP = 1e-4


def newton(objective: Objective, controls: Controls, start: Floats, curve: Curve) -> Run:
    def steps(part: Objective, theta: Floats) -> Stepper:
        return Newton(part) if theta.size <= LARGEST_HESSIAN else NewtonCG(part)

    progress, tol = _limits(controls, curve)
    return _finish(objective, steps, _begin(objective, start, progress), tol, progress)


def lbfgs(objective: Objective, controls: Controls, start: Floats, curve: Curve) -> Run:
    if objective.has_l1:
        raise Refusal("invalid_parameter", "Solver 'lbfgs' cannot fit L1. Use 'auto' or 'newton'.")
    progress, tol = _limits(controls, curve)
    point = _begin(objective, start, progress)
    return descend(objective, Lbfgs(objective), point, tol, progress)


def auto(objective: Objective, controls: Controls, start: Floats, curve: Curve) -> Run:
    def steps(part: Objective, theta: Floats) -> Stepper:
        if part.curvature:
            return QuasiNewton(part, Costs.of(part).hessian)
        if not _wants_sample(part):
            return _cheapest_steps(part)
        return _steps_from(sampled(part, controls.seed), part, theta)

    progress, tol = _limits(controls, curve)
    if not np.array_equal(start, objective.zeros()):
        return _finish(objective, steps, _begin(objective, start, progress), tol, progress)

    # The first update is a guess: a fit to a sample where that pays.
    at_zero = _value_at_zero(objective)
    curve.append(0, at_zero)
    sample = None
    if _wants_sample(objective) and not _wants_working_sets(objective):
        sample = sampled(objective, controls.seed)
    point = objective.evaluate(_fit_sample(sample, objective) if sample else _guess(objective))
    if not point.value <= at_zero:
        point = objective.evaluate(objective.base_rates())
    if not point.value <= at_zero:
        point = objective.evaluate(start)
    progress.iterations += not np.array_equal(point.theta, start)
    progress.record(point)
    if sample is None:
        return _finish(objective, steps, point, tol, progress)
    return descend(objective, _steps_from(sample, objective, point.theta), point, tol, progress)


def _finish(
    objective: Objective,
    steps: Callable[[Objective, Floats], Stepper],
    point: Point,
    tol: float,
    progress: Progress,
) -> Run:
    if _wants_working_sets(objective):
        return on_working_sets(objective, steps, point, tol, progress)
    return descend(objective, steps(objective, point.theta), point, tol, progress)


def _value_at_zero(objective: Objective) -> float:
    found = objective.survey
    if found.has_offset or not found.class_weights.all():
        return objective.evaluate(objective.zeros()).value
    return math.log(objective.problem.classes)


def _guess(objective: Objective) -> Floats:
    """Linear discriminant analysis where that is cheap, or else the base rates.

    The first Newton step is least squares, which is the discriminant shrunk by 1 - R^2.
    """
    base = objective.base_rates()
    if len(base) > 1 or objective.has_l1 or Costs.of(objective).hessian > CHEAP_HESSIAN:
        return base
    point = objective.evaluate(base)
    step = Newton(objective).step(point, 0.0)
    theta = base + step / max(1 - 2 * promise(objective, point, step), 1 / LONGEST_GUESS)
    return theta if objective.evaluate(theta).value < point.value else base


def _fit_sample(sample: Objective, whole: Objective) -> Floats:
    if not whole.penalized:  # A sample may be separated where the whole is not.
        problem = replace(whole.problem, alpha=1 / whole.blocks.rows, l1_ratio=0.0)
        sample = replace(sample, problem=problem, unit=np.append(0.0, whole.deviation))
    # The sample's own optimum is about size / rows above the whole's, so more would be wasted.
    share = 0.05 * whole.free.size / sample.blocks.rows
    first = sample.evaluate(_guess(sample))
    return approach(sample, _cheapest_steps(sample), first, share, Progress(Curve(), 50)).theta


def _steps_from(sample: Objective, whole: Objective, theta: Floats) -> Stepper:
    whole.curvature[:] = [(hessian(sample, theta), theta)]
    return QuasiNewton(whole, Costs.of(whole).hessian)


def _limits(controls: Controls, curve: Curve) -> tuple[Progress, float]:
    progress = Progress(curve, controls.max_iter or MAX_ITER[controls.solver])
    return progress, DEFAULT_TOL if controls.tol is None else controls.tol


def _begin(objective: Objective, start: Floats, progress: Progress) -> Point:
    point = objective.evaluate(start)
    progress.record(point)
    first, levelled = point, objective.level(start)
    if np.abs(levelled - start)[:, 1:].max(initial=0.0) > 1e-12 * np.abs(start).max():
        point = objective.evaluate(levelled)
    # Far from the optimum the loss is all but flat in every direction, and curvature is no guide.
    if not point.value <= math.log(objective.problem.classes) * (1 + 1e-9):
        plain = objective.evaluate(objective.base_rates())
        point = point if point.value <= plain.value else plain
    if point is not first:
        progress.update(point)
    return point


def _wants_working_sets(objective: Objective) -> bool:
    return objective.has_l1 and len(objective.mean) > 2 * FIRST_COLUMNS


def _wants_sample(objective: Objective) -> bool:
    size = sample_size(objective)
    return size > 0 and Costs(objective, size).hessian < DEAR_HESSIAN / 2


def _cheapest_steps(objective: Objective) -> Stepper:
    cost = Costs.of(objective).hessian
    if objective.has_l1 and cost > DEAR_L1_HESSIAN:
        return NewtonCG(objective)
    if not objective.has_l1 and cost > DEAR_HESSIAN:
        return Lbfgs(objective)
    if cost >= CHEAP_HESSIAN:
        return QuasiNewton(objective, cost)
    return Newton(objective, SHORT_STEP) if objective.penalized else Newton(objective)
