"""`newton`, `lbfgs` and `auto`: where each starts, and which method takes its steps."""

import math
from dataclasses import replace

import numpy as np

from logitd.core.arrays import Floats
from logitd.core.curve import Curve
from logitd.core.objective.hessian import LARGEST_HESSIAN, Hessians
from logitd.core.objective.objective import Objective
from logitd.core.objective.sampling import sample_size, sampled
from logitd.core.penalties.elastic_net import ElasticNet
from logitd.core.problem import Controls, Point, Solution
from logitd.core.solvers.exact.convergence import DEFAULT_TOL
from logitd.core.solvers.exact.costs import hessian_cost
from logitd.core.solvers.exact.descent import Iterations, Method, approach, descend
from logitd.core.solvers.exact.lbfgs import Lbfgs
from logitd.core.solvers.exact.newton import Newton, QuasiNewton
from logitd.core.solvers.exact.newton_cg import NewtonCG
from logitd.core.solvers.exact.sparse_newton import SparseNewton, suits_sparse_newton
from logitd.core.solvers.exact.working_set import on_working_sets, wants_working_sets
from logitd.errors import Refusal

MAX_ITER = {"newton": 200, "lbfgs": 1000, "auto": 500}
# In passes over the data: a Hessian that is worth taking at every step, and one worth holding.
CHEAP_HESSIAN = 2.0
DEAR_HESSIAN = 8.0
# Without the matrix, a kinked penalty pays for products on every active set that it tries.
DEAR_PROXIMAL_HESSIAN = 25.0


def exact(objective: Objective, controls: Controls, start: Floats, curve: Curve) -> Solution:
    if controls.solver == "lbfgs" and not objective.penalty.is_smooth:
        detail = "Solver 'lbfgs' cannot fit L1 or a constraint. Use 'auto' or 'newton'."
        raise Refusal("invalid_parameter", detail)
    iterations, hessians = iterations_for(controls, curve), Hessians()
    if controls.solver == "auto" and np.array_equal(start, objective.zeros()):
        point = _first_guess(objective, controls.seed, hessians, iterations)
    else:
        point = _given_start(objective, start, iterations)
    return solve_from(objective, controls, point, hessians, iterations)


def iterations_for(controls: Controls, curve: Curve) -> Iterations:
    tol = DEFAULT_TOL if controls.tol is None else controls.tol
    return Iterations(controls.max_iter or MAX_ITER[controls.solver], tol, curve)


def solve_from(
    objective: Objective,
    controls: Controls,
    point: Point,
    hessians: Hessians,
    iterations: Iterations,
) -> Solution:
    def choose(part: Objective, theta: Floats, hessians: Hessians) -> Method:
        if controls.solver == "lbfgs":
            return Lbfgs(part, hessians)
        if controls.solver == "newton":
            return (Newton if theta.size <= LARGEST_HESSIAN else NewtonCG)(part, hessians)
        if hessians.kept is None and _wants_sample(part):
            hessians.keep(sampled(part, controls.seed), theta)
        return _cheapest_method(part, hessians)

    if suits_sparse_newton(objective) and _is_hessian_dear(objective):
        return descend(objective, SparseNewton(objective, controls.seed), point, iterations)
    if wants_working_sets(objective):
        return on_working_sets(objective, choose, point, iterations)
    return descend(objective, choose(objective, point.theta, hessians), point, iterations)


def _cheapest_method(objective: Objective, hessians: Hessians) -> Method:
    """How `auto` chooses: by what a Hessian costs, unless a sample or an earlier fit left one."""
    cost, smooth = hessian_cost(objective), objective.penalty.is_smooth
    if hessians.kept is None and cost < CHEAP_HESSIAN:
        return Newton(objective, hessians)
    if hessians.kept is None and cost > (DEAR_HESSIAN if smooth else DEAR_PROXIMAL_HESSIAN):
        return (Lbfgs if smooth else NewtonCG)(objective, hessians)
    return QuasiNewton(objective, hessians, cost)


def _is_hessian_dear(objective: Objective) -> bool:
    return hessian_cost(objective) > DEAR_HESSIAN and not _wants_sample(objective)


def _wants_sample(objective: Objective) -> bool:
    size = sample_size(objective)
    return size > 0 and hessian_cost(objective, size) < DEAR_HESSIAN / 2


def _first_guess(
    objective: Objective, seed: int, hessians: Hessians, iterations: Iterations
) -> Point:
    """The first update of `auto`: to the fit of a sample where that pays, or the base rates."""
    at_zero, guesses = _value_at_zero(objective), [objective.base_rates(), objective.zeros()]
    iterations.curve.append(0, at_zero)
    sample = None
    if _wants_sample(objective) and not wants_working_sets(objective):
        sample = sampled(objective, seed)
        guesses.insert(0, _fit_sample(sample, objective.blocks.rows, hessians))
    for theta in guesses:
        if (point := objective.evaluate(theta)).value <= at_zero:
            break
    if sample is not None:
        hessians.keep(sample, point.theta)
    iterations.count += not np.array_equal(point.theta, objective.zeros())
    return iterations.record(point)


def _value_at_zero(objective: Objective) -> float:
    """With no offset, all rows of a class have one loss, so this takes no pass."""
    theta, family = objective.zeros(), objective.family
    if objective.stats.has_offset:
        return objective.evaluate(theta).value
    scores = theta[:, :1].repeat(family.classes, axis=1)
    losses, _ = family.losses_and_residuals(scores, np.arange(family.classes))
    return float(np.average(losses, weights=objective.stats.class_weights))


def _fit_sample(sample: Objective, all_rows: int, hessians: Hessians) -> Floats:
    if not sample.penalized:  # A sample may be separated where the whole is not.
        ridge = ElasticNet(1 / all_rows, unit=np.append(0.0, sample.stats.deviation))
        sample = replace(sample, penalty=ridge)
    # The sample's own optimum is about size / rows above the whole's, so more would be wasted.
    share = 0.05 * sample.free.size / sample.blocks.rows
    first = sample.evaluate(sample.base_rates())
    return approach(sample, _cheapest_method(sample, hessians), first, share, Iterations(50)).theta


def _given_start(objective: Objective, start: Floats, iterations: Iterations) -> Point:
    first = point = iterations.record(objective.evaluate(start))
    centred = objective.centre(start)
    if np.abs(centred - start)[:, 1:].max(initial=0.0) > 1e-12 * np.abs(start).max():
        point = objective.evaluate(centred)
    # Far from the optimum the loss is all but flat in every direction, and curvature is no guide.
    if not point.value <= math.log(objective.family.classes) * (1 + 1e-9):
        plain = objective.evaluate(objective.base_rates())
        point = point if point.value <= plain.value else plain
    return first if point is first else iterations.advance(point)
