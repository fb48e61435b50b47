import numpy as np
import pytest

from logitd.core.path import alpha_grid, solve_path
from logitd.core.problem import Controls
from tests.core.problems import (
    assert_near_optimum,
    fit,
    labels_for,
    mixed_matrix,
    problem,
    table,
)


@pytest.mark.parametrize("l1_ratio", [0.0, 1.0])
@pytest.mark.parametrize(("rows", "columns", "classes"), [(200, 8, 2), (5000, 30, 3)])
def test_a_path_equals_separate_fits(l1_ratio, rows, columns, classes):
    x, y = table(10, rows, columns, classes)
    whole = problem(x, y, 1.0, l1_ratio=l1_ratio)
    alphas = alpha_grid(whole)
    assert alphas == sorted(alphas, reverse=True)
    assert alphas[0] > 10 / rows
    path = list(solve_path(whole, alphas, Controls(tol=1e-4)))
    if l1_ratio:
        assert np.abs(path[0].coefficients).max() < 1e-9 < np.abs(path[1].coefficients).max()
    for alpha, found in list(zip(alphas, path, strict=True))[1::3]:
        assert_near_optimum(x, found, fit(x, y, alpha, tol=1e-8, l1_ratio=l1_ratio))


@pytest.mark.parametrize(("dense", "words", "classes"), [(8, 6, 2), (30, 6, 4), (2, 3200, 2)])
def test_a_default_path_is_close_enough_to_compare(dense, words, classes):
    rng = np.random.default_rng(11)
    x = mixed_matrix(rng, 600, dense=dense, words=words)
    whole = problem(x, labels_for(rng, x, classes), 1.0)
    alphas = alpha_grid(whole)
    rough, exact = (solve_path(whole, alphas, Controls(tol=tol)) for tol in (None, 1e-4))
    for found, best in zip(rough, exact, strict=True):
        assert found.objective == pytest.approx(best.objective, rel=1e-3)
