"""Exact solvers against other libraries and the optimality conditions, on each of their routes."""

import gc
import pickle
import tracemalloc
import weakref
from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import PolynomialFeatures

from logitd.core.curve import Curve
from logitd.core.design.blocks import LocalBlocks
from logitd.core.design.matrix import Matrix
from logitd.core.objective import sampling
from logitd.core.problem import Controls
from logitd.core.solve import solve
from logitd.core.solvers.exact import solver as exact_solver
from logitd.core.solvers.exact import sparse_newton
from logitd.errors import Refusal
from tests.core.problems import (
    EXACT,
    assert_near_optimum,
    fit,
    labels_for,
    mixed_matrix,
    probabilities,
    problem,
    table,
    violation,
)


@pytest.mark.parametrize("solver", EXACT)
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("intercept", [True, False])
def test_l2_agrees_with_scikit_learn(solver, classes, intercept):
    x, y = table(0, 300, 6, classes)
    weights = np.random.default_rng(1).random(300) * 3
    theirs = LogisticRegression(solver="newton-cg", tol=1e-12, fit_intercept=intercept)
    theirs.fit(x, y, sample_weight=weights)
    ours = fit(x, y, 1 / weights.sum(), solver, 1e-9, weights=weights, fit_intercept=intercept)
    assert ours.converged
    assert ours.gradient_norm <= 1e-9
    assert_allclose(ours.coefficients, theirs.coef_, atol=1e-6)
    assert_allclose(probabilities(x, ours.theta), theirs.predict_proba(x), atol=1e-6)


@pytest.mark.parametrize("solver", EXACT)
def test_no_penalty_agrees_with_statsmodels_at_the_default_tolerance(solver):
    x, y = table(1, 300, 4)
    weights, offset = np.random.default_rng(2).integers(1, 4, (2, 300)).astype(float)
    family = sm.families.Binomial()
    theirs = sm.GLM(y, sm.add_constant(x), family, offset, freq_weights=weights).fit(tol=1e-13)
    ours = fit(x, y, solver=solver, weights=weights, offset=offset)
    assert_allclose(ours.theta[0], theirs.params, atol=1e-8)
    assert ours.log_likelihood == pytest.approx(theirs.llf)

    x, y = table(2, 400, 3, 4)
    theirs = sm.MNLogit(y, sm.add_constant(x)).fit(disp=False, tol=1e-12)
    expected = np.vstack([np.zeros(4), theirs.params.T])
    assert_allclose(
        fit(x, y, solver=solver, reference_class=2).theta, expected - expected[2], atol=1e-8
    )


@pytest.mark.parametrize("l1_ratio", [1.0, 0.5])
def test_l1_agrees_with_scikit_learn_zeros_included(l1_ratio):
    x, y = table(3, 200, 12)
    theirs = LogisticRegression(
        C=1 / (200 * 0.04),
        l1_ratio=l1_ratio,
        solver="saga",
        tol=1e-12,
        max_iter=10_000,
        random_state=0,
    ).fit(x, y)
    ours = fit(x, y, 0.04, tol=1e-9, l1_ratio=l1_ratio)
    assert (ours.coefficients == 0).any()
    assert_array_equal(ours.coefficients == 0, theirs.coef_ == 0)
    assert_allclose(ours.coefficients, theirs.coef_, atol=1e-6)


SHAPES = {
    "narrow": {},
    "many numbers": {"dense": 220},
    "many levels": {"levels": (4, 1500)},
    "many words": {"words": 3200},
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("l1_ratio", [0.0, 0.5, 1.0])
def test_optimality_conditions_hold(shape, classes, l1_ratio):
    rng = np.random.default_rng(4)
    x = mixed_matrix(rng, 400, **SHAPES[shape])
    y, alpha = labels_for(rng, x, classes), 0.01 if l1_ratio else 1 / 400
    best = fit(x, y, alpha, tol=1e-8, l1_ratio=l1_ratio)
    assert violation(x, y, best.theta, alpha, l1_ratio) < 1e-7
    dear = shape == "many levels" and classes == 2 and not l1_ratio
    for solver in ["auto"] + ["newton"] * (not dear) + ["lbfgs"] * (not l1_ratio):
        assert_near_optimum(x, fit(x, y, alpha, solver, l1_ratio=l1_ratio), best)


@pytest.mark.parametrize(("classes", "l1_ratio"), [(2, 1.0), (6, 1.0), (5, 0.5)])
def test_l1_on_powers_and_copies_of_columns_takes_few_steps(classes, l1_ratio):
    rng = np.random.default_rng(13)
    plain = rng.normal(size=(400, 6))
    x = PolynomialFeatures(3, include_bias=False).fit_transform(plain + 10)
    x = np.tile((x - x.mean(axis=0)) / x.std(axis=0), 2)
    y, weights = labels_for(rng, plain + np.square(plain), classes, 2.0), rng.random(400) + 0.5
    found = fit(x, y, 1 / 400, tol=1e-7, weights=weights, l1_ratio=l1_ratio)
    assert found.converged
    assert found.iterations < 40
    assert violation(x, y, found.theta, 1 / 400, l1_ratio, weights) < 1e-7


@pytest.mark.parametrize("limit", ["LARGEST_HESSIAN", "sample"])
def test_softmax_with_l1_reaches_its_optimum_without_a_whole_hessian(limit, monkeypatch):
    x, y = table(14, 1500, 60, 4)
    if limit == "sample":  # One that is far too small, so that steps are slow.
        monkeypatch.setattr(sampling, "ROWS_PER_COLUMN", 1)
        monkeypatch.setattr(sampling, "FEWEST_ROWS", 1)
        monkeypatch.setattr(exact_solver, "_wants_sample", lambda objective: False)
    else:
        monkeypatch.setattr(sparse_newton, limit, 80)
    found = fit(x, y, 0.003, tol=1e-7, l1_ratio=1.0)
    assert found.converged
    assert violation(x, y, found.theta, 0.003, 1.0) < 1e-7


def test_lbfgs_refuses_l1():
    with pytest.raises(Refusal, match="'auto' or 'newton'"):
        fit(*table(0, 20, 2), 0.1, "lbfgs", l1_ratio=1.0)


def hard_table(kind):
    rng, rows = np.random.default_rng(5), 70_000
    x = rng.normal(size=(rows, 4))
    if kind == "heavy tails":
        x = np.exp(3 * x)
    if kind == "near collinear":
        x = x[:, :1] + 1e-4 * x
    if kind == "rare levels":
        x = Matrix(x, np.minimum(rng.zipf(3, (1, rows)) - 1, 29), (30,))
    y = labels_for(rng, x, 3 if kind == "softmax" else 2)
    if kind == "rare class":
        y *= rng.random(rows) < 0.001
    if kind == "sorted":
        order = np.lexsort((x[:, 0], y))
        x, y = x[order], y[order]
    return x, y


class Remote:
    """Blocks that count their rounds, and whose work and results must survive a pickle."""

    def __init__(self, blocks):
        self._blocks, self.rows, self.rounds = blocks, blocks.rows, 0

    def _round(self, method, *args):
        self.rounds += 1
        return pickle.loads(pickle.dumps(method(*pickle.loads(pickle.dumps(args)))))

    def sum(self, *args):
        return self._round(self._blocks.sum, *args)

    def map(self, *args):
        return self._round(self._blocks.map, *args)

    def take(self, rows):
        return self._round(self._blocks.take, rows)


@pytest.mark.parametrize(
    "kind", ["heavy tails", "near collinear", "rare levels", "rare class", "sorted", "softmax"]
)
def test_a_sampled_start_reaches_the_optimum_of_hard_data_in_few_rounds(kind):
    x, y = hard_table(kind)
    local = problem(x, y, 1 / len(y))
    remote = Remote(local.blocks)
    found = solve(replace(local, blocks=remote))
    assert found.solver == "quasi-newton"
    assert remote.rounds <= 20
    assert_near_optimum(x, found, solve(local, Controls("newton", tol=1e-8)))


@pytest.mark.parametrize(("alpha", "l1_ratio"), [(0.0, 0.0), (0.01, 1.0)])
def test_a_sampled_start_serves_every_penalty(alpha, l1_ratio):
    x, y = hard_table("sorted")
    best = fit(x, y, alpha, "newton", 1e-9, l1_ratio=l1_ratio)
    assert_allclose(
        fit(x, y, alpha, l1_ratio=l1_ratio).theta, best.theta, atol=1e-3 if alpha else 1e-8
    )


@pytest.mark.parametrize("l1_ratio", [0.0, 1.0])
def test_the_answer_does_not_depend_on_where_blocks_are_kept_or_cut(l1_ratio):
    rng = np.random.default_rng(6)
    x = mixed_matrix(rng, 300, dense=150, words=200)
    x.dense[:, 0] += 1e6
    whole = problem(x, labels_for(rng, x, 3), 0.02, l1_ratio=l1_ratio)
    pieces = LocalBlocks([whole.blocks.take(rows) for rows in np.split(np.arange(300), [1, 120])])
    found, best = (
        solve(one, Controls(tol=1e-9)) for one in (replace(whole, blocks=Remote(pieces)), whole)
    )
    assert_allclose(found.coefficients, best.coefficients, atol=1e-6)


@pytest.mark.parametrize(
    ("rows", "levels", "classes"), [(60_000, 50_000, 2), (3000, 4, 1000)], ids=["levels", "classes"]
)
def test_many_levels_or_classes_need_no_large_matrix(rows, levels, classes):
    rng = np.random.default_rng(7)
    x = Matrix(rng.normal(size=(rows, 2)), rng.integers(0, levels, (1, rows)), (levels,))
    y = (np.argsort(np.argsort(x.dense[:, 0] + rng.normal(size=rows))) * classes) // rows
    tracemalloc.start()
    try:
        found = fit(x, y, 1 / rows)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert found.converged
    assert peak < 60e6
    assert violation(x, y, found.theta, 1 / rows) < 1e-4


@pytest.mark.parametrize("solver", EXACT)
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("start", [0.0, 0.2, 1e6])
def test_the_curve_falls_from_the_start_to_the_fit(solver, classes, start):
    (x, y), curve = table(8, 200, 3, classes), Curve()
    first = np.full((1 if classes == 2 else classes, 4), start)
    found = solve(problem(x, y, 0.01), Controls(solver), first, curve)
    points = curve.snapshot().items
    assert [point.iteration for point in points] == list(range(found.iterations + 1))
    assert np.diff([point.loss for point in points]).max() < 1e-12
    assert points[-1].loss == found.objective
    if start < 1:
        loss = -np.log(probabilities(x, first)[np.arange(200), y]).mean()
        assert points[0].loss == pytest.approx(loss + 0.005 * np.square(first[:, 1:]).sum())
    assert_near_optimum(x, found, fit(x, y, 0.01, tol=1e-9))


@pytest.mark.parametrize("solver", EXACT)
def test_a_tolerance_that_cannot_be_met_is_not_claimed(solver):
    found = fit(*table(9, 100, 3), 0.01, solver, tol=0.0)
    assert (found.converged, found.stop_reason) == (False, "stalled")
    assert found.gradient_norm < 1e-9


@pytest.mark.parametrize("solver", EXACT)
def test_a_fit_lets_go_of_its_rows_without_the_garbage_collector(solver):
    posed = problem(*table(12, 100, 3), 0.01)
    rows = weakref.ref(posed.blocks)
    gc.disable()
    try:
        found = solve(posed, Controls(solver))
        del posed
        assert found.converged
        assert rows() is None
    finally:
        gc.enable()


def test_l1_by_products_alone_finds_a_gain_between_nearly_equal_columns(monkeypatch):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(3000, 40))
    y = labels_for(rng, x[:, :3])
    x[:, 1] = x[:, 0] + 1e-5 * x[:, 1]
    best = fit(x, y, 1e-7, "newton", l1_ratio=1.0)
    monkeypatch.setattr("logitd.core.solvers.exact.costs.LARGEST_HESSIAN", 0)
    assert_near_optimum(x, fit(x, y, 1e-7, l1_ratio=1.0), best)
