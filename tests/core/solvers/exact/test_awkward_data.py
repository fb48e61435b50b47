"""Inputs on which solvers are known to go quietly wrong."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from logitd.core.design.matrix import Matrix
from tests.core.problems import EXACT, assert_near_optimum, fit, labels_for, probabilities, table

pytestmark = pytest.mark.parametrize("solver", EXACT)


def standardized(x):
    return {"standardized": np.ones(x.shape[1], bool)}


@pytest.mark.parametrize("alpha", [0.0, 1 / 300])
@pytest.mark.parametrize("unit", [1.0, 1e6, 1e200, 1e-200])
def test_a_columns_unit_changes_no_probability(solver, alpha, unit):
    z, y = table(0, 300, 3)
    plain = np.column_stack([z[:, 0] > 0, z[:, 1], z[:, 2]])
    x = (plain * [1, 300, 12_000] + [0, 1000, 40_000]) * [1, 1, unit]
    found, best = (
        fit(x, y, alpha, solver, **standardized(x)),
        fit(plain, y, alpha, tol=1e-9, **standardized(x)),
    )
    assert found.converged
    assert_allclose(probabilities(x, found.theta), probabilities(plain, best.theta), atol=1e-4)


def test_two_groups_give_their_log_odds_and_one_iteration_is_not_enough(solver):
    x, y = [0, 0, 1, 1, 1, 1], [0, 1, 1, 1, 1, 0]
    assert_allclose(fit(x, y, solver=solver).theta, [[0, np.log(3)]], atol=1e-9)
    short = fit(x, y, solver=solver, max_iter=1)
    assert (short.converged, short.stop_reason, short.iterations) == (False, "max_iter", 1)


@pytest.mark.parametrize("alpha", [1e9, 1e100])
def test_a_huge_alpha_leaves_the_intercept(solver, alpha):
    found = fit(table(1, 10, 3)[0], [1] * 7 + [0] * 3, alpha, solver)
    assert found.converged
    assert found.intercept[0] == pytest.approx(np.log(7 / 3), abs=1e-5)


@pytest.mark.parametrize("alpha", [0.0, 0.01])
def test_a_constant_column_is_idle_and_a_tiny_one_is_used(solver, alpha):
    z, y = table(2, 100, 1)
    x = np.column_stack([np.full(100, 14.62), z * 1e-12])
    found, best = (fit(one, y, alpha, solver, **standardized(one)) for one in (x, z))
    assert found.coefficients[0, 0] == 0
    assert found.coefficients[0, 1] * 1e-12 == pytest.approx(best.coefficients[0, 0], rel=1e-4)


@pytest.mark.parametrize("alpha", [0.0, 1 / 200])
@pytest.mark.parametrize("columns", [[0], [0, 1]])
def test_a_huge_cell_hides_no_slope_and_is_no_separation(solver, alpha, columns):
    rng = np.random.default_rng(3)
    x = rng.normal(size=(201, 2))
    y = (x @ [1, 0.5] + rng.logistic(size=201) > 0).astype(int)
    x[200, columns], y[200] = 999_999_999, 1
    found, without = fit(x, y, alpha, solver), fit(x[:200], y[:200], alpha * 201 / 200, tol=1e-9)
    assert found.separation is None
    assert not found.collinear
    assert found.converged
    assert_allclose(probabilities(x, found.theta), probabilities(x, without.theta), atol=0.005)


def test_a_level_with_one_row_in_200_000_gets_its_optimum(solver):
    rng, rows = np.random.default_rng(4), 200_000
    codes = rng.integers(0, 2, (1, rows))
    codes[0, 77] = 2
    x, y = Matrix(rng.normal(size=(rows, 1)), codes, (3,)), (rng.random(rows) < 0.1).astype(int)
    y[77] = 1
    found = fit(x, y, 1 / rows, solver)
    assert found.converged
    # At the optimum the level's one residual balances its penalty.
    assert 1 - probabilities(x, found.theta)[77, 1] == pytest.approx(found.theta[0, -1], abs=0.01)


@pytest.mark.parametrize("alpha", [0.0, 0.01])
def test_unix_times_fit_as_well_as_seconds(solver, alpha):
    rng = np.random.default_rng(5)
    seconds = rng.integers(0, 3600, (300, 1)).astype(float)
    y, times = labels_for(rng, seconds), seconds + 1_700_000_000
    found, best = (fit(x, y, alpha, solver, **standardized(x)) for x in (times, seconds))
    assert found.converged
    assert_allclose(
        probabilities(times, found.theta), probabilities(seconds, best.theta), atol=1e-5
    )


@pytest.mark.parametrize("classes", [2, 3])
def test_integer_weights_equal_repeated_rows_at_any_scale(solver, classes):
    x, y = table(6, 80, 3, classes)
    counts = np.random.default_rng(6).integers(0, 5, 80)
    x[counts == 0] = 1e200
    repeated = fit(x.repeat(counts, 0), y.repeat(counts), 0.01, solver, 1e-9, **standardized(x))
    for scale in (1.0, 0.001):
        found = fit(x, y, 0.01, solver, 1e-9, weights=counts * scale, **standardized(x))
        assert_allclose(found.theta, repeated.theta, atol=1e-7)


@pytest.mark.parametrize("alpha", [0.0, 0.01])
@pytest.mark.parametrize("absent", [0, 2])
def test_a_class_with_no_rows_gets_no_probability(solver, alpha, absent):
    x, y = table(7, 150, 2, 3)
    found, best = fit(x, y + (y >= absent), alpha, solver), fit(x, y, alpha, tol=1e-9)
    assert found.converged
    expected = np.insert(probabilities(x, best.theta), absent, 0, axis=1)
    assert_allclose(probabilities(x, found.theta), expected, atol=1e-3)


def test_one_class_or_no_columns_still_fit(solver):
    x = table(8, 5, 2)[0]
    assert probabilities(x, fit(x, [1] * 5, 0.1, solver).theta)[:, 1].min() > 0.999
    assert fit(x[:, :0], [0, 1, 1, 1, 1], solver=solver).intercept[0] == pytest.approx(np.log(4))
    assert fit(x[:, :0], [0, 1, 1, 1, 1], solver=solver, fit_intercept=False).converged


@pytest.mark.parametrize("shift", [-30.0, 1000.0])
def test_the_intercept_takes_back_a_large_offset(solver, shift):
    x, y = table(9, 100, 2)
    found = fit(x, y, solver=solver, offset=np.full(100, shift))
    assert found.converged
    assert_allclose(found.theta + np.array([shift, 0, 0]), fit(x, y).theta, atol=1e-5)


def with_a_huge_cell(x, y):
    x[0, 0], y[0] = 999_999_999, y[x[:, 0].argmax()]


def with_near_twins(x, y):
    x[:, 1] = x[:, 0] + 1e-4 * x[:, 1]


def with_a_year(x, y):
    x[:, 0] = 2013 + 2 * x[:, 0]


def with_a_tiny_column(x, y):
    x[:, 0] *= 1e-25


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "spoil", [with_a_huge_cell, with_near_twins, with_a_year, with_a_tiny_column]
)
def test_single_precision_does_not_move_the_optimum_of_a_wide_table(
    solver, spoil, classes, monkeypatch
):
    x, y = table(7, 1500, 70, classes)
    spoil(x, y)
    options = {} if spoil is with_a_huge_cell else standardized(x)
    found = fit(x, y, 1e-9, solver, **options)
    monkeypatch.setattr("logitd.core.objective.hessian.SINGLE_SIZE", np.inf)
    best = fit(x, y, 1e-9, "newton", tol=1e-7, **options)
    assert found.converged
    assert found.objective == pytest.approx(best.objective, rel=1e-6)
    assert_allclose(probabilities(x, found.theta), probabilities(x, best.theta), atol=0.005)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(("apart", "alpha"), [(1e-6, 1e-10), (1e-6, 1e-16)])
def test_a_gain_between_nearly_equal_columns_is_not_overlooked(solver, apart, alpha, classes):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(3000, 40))
    y = labels_for(rng, x[:, :3], classes)
    x[:, 1] = x[:, 0] + apart * x[:, 1]
    assert_near_optimum(x, fit(x, y, alpha, solver), fit(x, y, alpha, "newton", tol=1e-6))


@pytest.mark.parametrize("scaled", [False, True])
def test_a_start_and_an_end_in_unix_time_fit_as_they_would_from_zero(solver, scaled):
    z, y = table(8, 200, 3, classes=7)
    start = np.round(1e6 * z[:, 0])
    x = np.column_stack([start, start + np.round(100 * z[:, 1]), z[:, 2]])
    options = standardized(x) if scaled else {}
    found = fit(x + np.array([1.7e9, 1.7e9, 0]), y, 1 / 200, solver, **options)
    best = fit(x, y, 1 / 200, solver, **options)
    assert found.converged == best.converged
    assert found.objective == pytest.approx(best.objective, rel=1e-6)
