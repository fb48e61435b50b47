"""Where the first-order solvers end, and whether they say so truly."""

import math

import numpy as np
import pytest

from logitd.core.solve import solve
from tests.core.solvers.first_order.problems import (
    BATCH_SOLVERS,
    SOLVERS,
    draw_labels,
    fit,
    mixed,
    probabilities,
    problem_of,
    quick,
    unit_square,
)

every_solver = pytest.mark.parametrize("solver", SOLVERS)


@pytest.mark.parametrize(("solver", "classes"), list(zip(SOLVERS, [3, 2, 2, 2, 3, 2], strict=True)))
def test_default_controls_reach_the_optimum(solver, classes):
    problem = problem_of(*mixed(classes))
    solution, curve = fit(problem, solver=solver)
    assert (solution.converged, solution.stop_reason) == (True, "converged")
    assert solution.gradient_norm <= solution.tol
    assert solution.objective == pytest.approx(solve(problem).objective, rel=1e-4)
    assert solution.max_iter >= 4000
    first, last = curve.items[0], curve.items[-1]
    assert (first.iteration, first.loss) == (0, pytest.approx(math.log(classes)))
    assert (last.iteration, last.loss) == (solution.iterations, pytest.approx(solution.objective))


@every_solver
@pytest.mark.parametrize(("classes", "l1_ratio"), [(2, 1.0), (3, 0.5)])
def test_l1_gives_the_optimums_exact_zeros(solver, classes, l1_ratio):
    problem = problem_of(*mixed(classes), alpha=0.02, l1_ratio=l1_ratio)
    exact, (solution, _) = solve(problem), fit(problem, **quick(solver))
    assert solution.converged
    assert solution.objective == pytest.approx(exact.objective, rel=1e-4)
    assert 0.3 < (exact.coefficients == 0).mean() < 0.95
    np.testing.assert_array_equal(solution.coefficients == 0, exact.coefficients == 0)


def test_wide_sparse_columns_reach_the_optimum():
    problem = problem_of(*mixed(words=1000))
    solution, _ = fit(problem, **quick("momentum"))
    assert solution.converged
    assert solution.objective == pytest.approx(solve(problem).objective, rel=1e-3)


def test_rmsprop_is_not_led_astray_by_rare_extreme_rows():
    rng = np.random.default_rng(0)
    gain = np.where(rng.uniform(size=4000) < 0.02, rng.lognormal(0, 1, 4000), 0)
    y = draw_labels(np.array([0 * gain, 2 * gain - 2]), rng)
    y[gain.argmax()] = 0
    problem = problem_of(gain, y)
    solution, _ = fit(problem, **quick("rmsprop") | {"max_iter": 5000})
    assert solution.converged
    assert solution.objective == pytest.approx(solve(problem).objective, rel=1e-4)


@pytest.mark.parametrize(("batch_size", "rate"), [(1, 0.03), (128, 1.0)])
def test_weights_and_an_offset_count_in_every_batch(batch_size, rate):
    (x, y), rng = mixed(), np.random.default_rng(1)
    weights, offset = rng.integers(0, 3, 600) * (1.0 + 3 * y), rng.normal(size=600)
    problem = problem_of(x, y, weights, offset, alpha=0.03)
    controls = quick("sgd") | {"batch_size": batch_size, "learning_rate": rate}
    solution, _ = fit(problem, **controls)
    assert solution.objective == pytest.approx(solve(problem).objective, rel=0.02 / batch_size)


@every_solver
def test_all_solvers_agree_and_a_unit_changes_no_probability(solver):
    rng = np.random.default_rng(0)
    plain = np.column_stack([rng.integers(0, 2, 400), rng.normal(size=(400, 2))])
    y = draw_labels(np.array([[0, 0, 0], [-0.6, 1.5, 0.2]]) @ plain.T, rng)
    x = plain * [1, 400, 13_000] + [0, 1000, 40_000]
    usual, huge = problem_of(x, y), problem_of(x * [1, 1, 1e6], y)
    found = [probabilities(problem, fit(problem, **quick(solver))[0]) for problem in (usual, huge)]
    np.testing.assert_allclose(found[0], probabilities(usual, solve(usual)), atol=2e-3)
    np.testing.assert_allclose(found[0], found[1], atol=2e-3)


@every_solver
@pytest.mark.parametrize(("alpha", "l1_ratio"), [(1e6, 0.0), (1e100, 1.0)])
def test_a_huge_alpha_leaves_the_intercept_at_the_base_rate(solver, alpha, l1_ratio):
    noise = np.random.default_rng(0).normal(3, 1, (10, 2))
    problem = problem_of(noise, [1] * 7 + [0] * 3, alpha=alpha, l1_ratio=l1_ratio)
    solution, _ = fit(problem, solver=solver, max_iter=300)
    assert solution.converged
    assert solution.intercept[0] == pytest.approx(math.log(7 / 3), abs=1e-3)


@every_solver
def test_an_unpenalized_fit_finds_ln_3_and_one_update_does_not(solver):
    problem = problem_of([0, 0, 1, 1, 1, 1], [0, 1, 1, 1, 1, 0], alpha=0.0)
    solution, _ = fit(problem, solver=solver, max_iter=300)
    assert solution.converged
    np.testing.assert_allclose(solution.theta, [[0, math.log(3)]], atol=2e-3)
    cut_short, _ = fit(problem, solver=solver, max_iter=1)
    assert (cut_short.converged, cut_short.stop_reason) == (False, "max_iter")


def test_separated_classes_never_converge_though_the_gradient_is_tiny():
    problem = problem_of(range(1, 7), [0, 0, 0, 1, 1, 1], alpha=0.0)
    solution, _ = fit(problem, solver="adam", learning_rate=3.0, max_iter=300)
    assert solution.gradient_norm < solution.tol
    assert not solution.converged
    assert solution.separation.columns == (0,)


@pytest.mark.parametrize(
    ("apart", "others", "penalty"),
    [
        (1e-4, 0, {"alpha": 1e-12}),
        (1e-6, 20, {"alpha": 1e-16}),
        (1e-5, 20, {"alpha": 0.0}),
        (1e-4, 20, {"alpha": 1e-6, "l1_ratio": 1.0}),
        (1e-4, 20, {"alpha": 1e-9, "l1_ratio": 0.5}),
    ],
)
def test_a_small_gradient_in_a_flat_valley_is_not_convergence(apart, others, penalty):
    rng = np.random.default_rng(0)
    common, difference, *rest = rng.normal(size=(2 + others, 500))
    y = draw_labels(np.array([0 * difference, 2 * difference]), rng)
    x = np.column_stack([common, common + apart * difference, *rest])
    problem = problem_of(x, y, **penalty)
    solution, _ = fit(problem, solver="gd", learning_rate=1.0, max_iter=200)
    assert solution.gradient_norm < 1e-4
    assert solution.objective > 1.1 * solve(problem).objective
    assert not solution.converged


def test_one_huge_cell_does_not_pass_for_convergence():
    rng = np.random.default_rng(0)
    x = rng.normal(size=300)
    y = draw_labels(np.array([0 * x, 2 * x]), rng)
    x[y.argmax()] = 999_999_999
    solution, _ = fit(problem_of(x, y, alpha=0.0), **quick("gd"))
    assert not solution.converged
    assert solution.separation is None


def test_a_constant_column_is_left_alone_beside_a_tiny_useful_one():
    x, y = mixed()
    problem = problem_of(np.column_stack([np.full(600, 14.62), x.dense[:, 1] * 1e-15]), y)
    solution, _ = fit(problem, **quick("adam"))
    assert solution.coefficients[0, 0] == 0
    assert solution.objective == pytest.approx(solve(problem).objective, rel=1e-5)


@pytest.mark.parametrize("solver", BATCH_SOLVERS)
def test_the_classic_demo(solver):
    x, y = unit_square()
    problem = problem_of(x, y, alpha=0.0, fit_intercept=False, standardized=False)
    rate = 0.1 if solver == "sgd" else 0.05
    controls = {"learning_rate": rate, "max_iter": 4000, "stop_loss": 0.1, "standardize": False}
    solution, curve = fit(problem, [[0, 1, -3]], solver=solver, **controls)

    assert ((x @ solution.coefficients[0] > 0) == y).mean() > 0.97
    least, most = {"sgd": (2500, 4000), "rmsprop": (150, 350), "adam": (150, 350)}.get(
        solver, (500, 1500)
    )
    assert least <= solution.iterations <= most
    assert (solution.stop_reason == "stop_loss") == (curve.items[-1].batch_loss < 0.1)
    assert solution.stop_reason == "stop_loss" or solver == "sgd"
    assert not solution.converged
