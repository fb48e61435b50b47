import numpy as np
import pytest
from numpy.testing import assert_allclose

from logitd.core.design.matrix import Matrix
from logitd.core.families.ordinal import Ordinal

STEP = 1e-6


@pytest.mark.parametrize("classes", [3, 6])
def test_derivatives_match_finite_differences(classes):
    random, family = np.random.default_rng(0), Ordinal(classes)
    x, labels, weights = random.normal(size=(60, 2)), np.arange(60) % classes, random.random(60)
    columns = np.vstack([np.ones(60), x.T])
    free = family.free(np.ones(3, bool), np.ones(classes, bool), False)
    theta, direction = random.normal(size=(2, *free.shape)) * free
    theta[:, 0] = family.intercepts(random.uniform(1, 3, classes), False)
    scores, moves = theta @ columns, direction @ columns

    losses, residuals = family.losses_and_residuals(scores, labels)
    assert_allclose(np.exp(-losses), family.probabilities(scores)[labels, np.arange(60)])
    ahead, behind = (family.losses_and_residuals(scores + s * moves, labels) for s in (STEP, -STEP))
    slopes, changes = ((a - b) / (2 * STEP) for a, b in zip(ahead, behind, strict=True))
    assert_allclose((residuals * moves).sum(axis=0), slopes, atol=1e-7)
    curvature = family.curvature(scores, labels)
    assert_allclose(family.curvature_times(curvature, moves), changes, atol=1e-7)
    by_matrix = family.hessian(Matrix.of(x), curvature, weights) @ direction.ravel()
    assert_allclose(by_matrix[free.ravel()], ((changes * weights) @ columns.T)[free], atol=1e-6)
    for at, unit in enumerate(np.eye(classes - 1)):
        own = family.curvature_times(curvature, np.outer(unit, np.ones(60)))[at]
        assert_allclose(family.variances(scores, labels)[at], own)


def test_the_tails_are_exact():
    family, scores = Ordinal(3), np.array([[50, 1e6, -1e6, 50], [1.0] * 4])
    losses, _ = family.losses_and_residuals(scores, np.array([2, 0, 1, 1]))
    narrow = -np.log(1 - np.exp(-1))
    assert_allclose(losses, [np.exp(-49), 1e6, 1e6 + narrow, 49 + narrow])
    assert_allclose(family.probabilities(scores)[:, 0], np.exp([-50, -49 - narrow, 0]))


def test_crossed_cut_points_have_no_loss_that_a_search_could_accept():
    losses, _ = Ordinal(3).losses_and_residuals(np.array([[0, 0], [-1.0, 0]]), np.array([1, 1]))
    assert not np.isfinite(losses).any()
