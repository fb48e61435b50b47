"""Separation and collinearity."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import linprog

from logitd.core.design.matrix import Matrix
from logitd.core.problem import Controls
from logitd.core.solve import solve
from tests.core.problems import EXACT, fit, labels_for, probabilities, problem, table


@pytest.mark.parametrize("solver", [*EXACT, "gd"])
def test_a_threshold_separates_unless_there_is_a_penalty(solver):
    x = np.column_stack([np.random.default_rng(0).normal(size=6), np.arange(1, 7)])
    y = x[:, 1] > 3
    assert fit(x, y, 1 / 6, solver).separation is None
    found = fit(x, y, solver=solver, max_iter=200)
    assert not found.converged
    assert found.separation.columns == (1,)
    assert np.isfinite(found.theta).all()


@pytest.mark.parametrize("solver", EXACT)
def test_a_pure_level_is_named_and_the_rest_reaches_its_limit(solver):
    z, y = table(1, 200, 2)
    x = np.column_stack([z, np.arange(200) < 5])
    y[:5] = 1
    found = fit(x, y, solver=solver)
    assert (found.converged, found.stop_reason) == (False, "separation")
    assert found.separation.columns == (2,)
    assert found.separation.unbounded.tolist() == [[False, False, False, True]]
    assert_allclose(found.theta[:, :3], fit(z[5:], y[5:]).theta, atol=1e-5)


def test_a_pure_reference_level_blames_its_own_feature():
    rng = np.random.default_rng(2)
    x = Matrix(rng.normal(size=(300, 1)), rng.integers(-1, 2, (2, 300)), (2, 2))
    y = labels_for(rng, x) | (x.codes[1] == -1)
    assert fit(x, y).separation.columns == (3, 4)


@pytest.mark.parametrize("solver", EXACT)
def test_one_class_of_three_set_apart_names_the_column_that_does_it(solver):
    x, y = table(3, 150, 4, 3)
    x[y == 1, 2] += 12
    assert fit(x, y, solver=solver).separation.columns == (2,)


def test_a_combination_is_named_without_the_noise_beside_it():
    x = np.random.default_rng(4).random((400, 6))
    assert fit(x, 2 * x[:, 1] > 3 * x[:, 4]).separation.columns == (1, 4)


def test_a_start_far_along_the_separation_does_not_pass_for_converged():
    z, y = table(5, 100, 1)
    y[:5] = 1
    separated = problem(np.column_stack([z, np.arange(100) < 5]), y)
    found = solve(separated, Controls(), np.array([[0.0, 0.0, 900.0]]))
    assert not found.converged
    assert found.separation.columns == (1,)


def test_pure_levels_are_found_among_too_many_for_a_matrix():
    codes = np.arange(3200).repeat(4)
    y = np.tile([0, 1, 1, 0], 3200) | (codes == 17)
    found = fit(Matrix(np.empty((len(y), 0)), codes[None] - 1, (3199,)), y)
    assert found.separation.columns == (16,)


def separable(x, y, classes):
    """By a linear program: can some margin rise while none falls?"""
    x, unit = np.column_stack([np.ones(len(y)), x]), np.eye(classes)
    rises = np.array(
        [np.kron(unit[own] - other, row) for row, own in zip(x, y, strict=True) for other in unit]
    )
    return -linprog(-rises.sum(axis=0), -rises, np.zeros(len(rises)), bounds=(-1, 1)).fun > 1e-6


@pytest.mark.parametrize("classes", [2, 3])
def test_the_verdict_agrees_with_a_linear_program(classes):
    verdicts = []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(8 * classes, 3)).round(seed % 2)
        y = labels_for(rng, x, classes, strength=1.5)
        y[:classes] = range(classes)
        found = fit(x, y, solver=EXACT[seed % 3])
        verdicts.append(separable(x, y, classes))
        assert (found.separation is not None, not found.converged) == (verdicts[-1],) * 2, seed
    assert 3 < sum(verdicts) < 37


@pytest.mark.parametrize("solver", EXACT)
@pytest.mark.parametrize("classes", [2, 3])
def test_dependent_columns_are_named_and_change_no_probability(solver, classes):
    rng = np.random.default_rng(6)
    days, numbers = rng.integers(0, 7, 400), rng.normal(size=(400, 2))
    needed = np.column_stack([numbers, np.eye(7)[days][:, 1:]])
    x = np.column_stack([needed, days >= 5, numbers[:, 0] * 1.8 + 32, np.full(400, 3.0)])
    y = labels_for(rng, needed, classes, strength=0.5)
    found = fit(x, y, solver=solver)
    assert found.converged
    assert found.collinear == ((0, 9), (6, 7, 8), (10,))
    assert found.dropped == (8, 9, 10)
    assert_allclose(
        probabilities(x, found.theta), probabilities(needed, fit(needed, y).theta), atol=1e-8
    )


@pytest.mark.parametrize("solver", EXACT)
def test_under_l2_twins_share_their_weight(solver):
    x, y = table(7, 200, 2)
    found = fit(x[:, [0, 1, 0]], y, 1 / 200, solver)
    assert not found.collinear
    assert found.coefficients[0, 0] == pytest.approx(found.coefficients[0, 2], abs=1e-6)


def test_columns_that_are_only_nearly_alike_are_kept():
    x, y = table(8, 300, 2)
    found = fit(np.column_stack([x[:, 0], x[:, 0] + 1e-5 * x[:, 1]]), y)
    assert found.converged
    assert not found.collinear
    assert found.objective == pytest.approx(fit(x, y).objective, rel=1e-9)
