from dataclasses import is_dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose

from logitd.core.families import family_for
from logitd.core.objective.hessian import DenseHessian, Hessians
from logitd.core.objective.objective import Objective
from logitd.core.objective.products import HessianOperator
from logitd.core.solvers.exact.preconditioners.diagonal import DiagonalPreconditioner
from logitd.core.solvers.exact.preconditioners.schur import SchurPartition, SchurPreconditioner
from tests.core.problems import labels_for, mixed_matrix, probabilities, problem

STEP = 1e-6


def weighted_case(classes, **shape):
    rng = np.random.default_rng(classes)
    matrix = mixed_matrix(rng, 60, **shape)
    y, weights = labels_for(rng, matrix, classes), rng.random(60)
    y[:classes] = range(classes)
    offset = rng.normal(size=60) if classes == 2 else None
    objective = Objective.of(problem(matrix, y, 0.1, weights, offset))
    theta, direction = 0.3 * rng.normal(size=(2, *objective.free.shape)) * objective.free
    return objective, theta, direction, (matrix, y, weights, offset)


@pytest.mark.parametrize("classes", [2, 4, 20])
def test_the_value_is_the_stated_formula(classes):
    objective, theta, _, (matrix, y, weights, offset) = weighted_case(classes)
    losses = -np.log(probabilities(matrix, theta, offset)[np.arange(60), y])
    expected = np.average(losses, weights=weights) + 0.1 / 2 * np.square(theta[:, 1:]).sum()
    assert objective.evaluate(theta).value == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("shape", [{}, {"levels": (200,)}], ids=["narrow", "many levels"])
@pytest.mark.parametrize("classes", [2, 4])
def test_derivatives_match_finite_differences(classes, shape):
    objective, theta, direction, _ = weighted_case(classes, **shape)
    ahead, behind = (objective.evaluate(theta + sign * STEP * direction) for sign in (1, -1))
    slope = np.vdot(objective.evaluate(theta).gradient, direction)
    assert slope == pytest.approx((ahead.value - behind.value) / (2 * STEP), rel=1e-6)

    change = (ahead.gradient - behind.gradient) / (2 * STEP)
    by_matrix = Hessians().at(objective, theta) @ direction.ravel()
    assert_allclose(by_matrix, (change - objective.penalty.diagonal * direction).ravel(), atol=1e-7)
    diagonal = DiagonalPreconditioner.at(objective, theta)
    operator = HessianOperator(objective, theta, diagonal.diagonal, diagonal.solve, 0.1)
    for _ in range(2):  # The second product uses what the first remembered.
        assert_allclose(operator.times(direction), change, atol=1e-7)


def test_the_schur_preconditioner_is_exact_for_numbers_and_coded_features():
    _, _, _, (matrix, y, weights, offset) = weighted_case(2, levels=(4, 30, 3))
    matrix = matrix.select(np.arange(40))
    objective = Objective.of(problem(matrix, y, 0.1, weights, offset))
    theta, vector = np.random.default_rng(0).normal(size=(2, 1, 41)) * objective.free
    schur = SchurPreconditioner.build(
        objective, theta, SchurPartition.of(objective.stats), shared=False
    )
    exact = DenseHessian(objective, Hessians().at(objective, theta)).solve(vector)
    assert_allclose(schur.solve(vector, objective.free), exact, rtol=1e-6)


@pytest.mark.parametrize("classes", [2, 3])
def test_losses_are_exact_at_extreme_scores(classes):
    scores = np.zeros((1 if classes == 2 else classes, 4))
    scores[-1] = [1e6, -1e6, 50, 1e300]
    labels = np.full(4, classes - 1)
    losses, residuals = family_for(classes).losses_and_residuals(scores, labels)
    others = classes - 1
    assert_allclose(losses, [0, 1e6 + np.log(others), others * np.exp(-50), 0], atol=1e-300)
    assert_allclose(residuals[-1], [0, -1, -others * np.exp(-50), 0], atol=1e-300)


def held_values(value):
    """What a record holds, cached values included, but for the table's own rows."""
    if is_dataclass(value):
        value = tuple(v for name, v in vars(value).items() if name not in ("blocks", "layout"))
    if isinstance(value, tuple):
        return [each for part in value for each in held_values(part)]
    return [value]


def test_an_objective_holds_nothing_that_can_change():
    objective, theta, _, _ = weighted_case(4)
    objective.evaluate(theta)
    values = held_values(objective)
    arrays = [value for value in values if isinstance(value, np.ndarray)]
    assert len(arrays) > 10
    assert not any(array.flags.writeable for array in arrays)
    assert all(isinstance(value, np.ndarray | int | float) for value in values)
