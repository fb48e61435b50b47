from types import SimpleNamespace

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit
from scipy.stats import chi2

from logitd.core.design.blocks import Block, LocalBlocks
from logitd.core.design.matrix import Matrix
from logitd.core.solvers.firth import profiles
from logitd.core.solvers.firth.jeffreys import evaluate
from logitd.errors import Refusal
from logitd.model.describe import coefficient_table
from logitd.training.report import inference
from tests.support import training


def fit(columns, **params):
    features = [name for name in columns if name not in ("y", "n", "o")]
    return training.fit(columns, penalty="firth", validation="none", features=features, **params)


def figures(trained, *names):
    return np.array([[row[n] for n in names] for row in coefficient_table(trained.model)["items"]])


def small_table(seed, rows=40):
    random = np.random.default_rng(seed)
    a, b = random.normal(3, 1, rows), random.binomial(1, 0.25, rows)
    return {"a": a, "b": b, "y": np.maximum(random.binomial(1, expit(a - 3)), b)}


def highest(x, y, held, offset=0.0):
    """The penalized likelihood's maximum by a general optimizer, with some estimates held."""
    free = [j for j in range(x.shape[1]) if j not in held]

    def cost(values):
        scores = offset + x[:, free] @ values + x[:, list(held)] @ np.array(list(held.values()))
        information = (x.T * expit(scores) * expit(-scores)) @ x
        return (np.logaddexp(0, scores) - y * scores).sum() - np.linalg.slogdet(information)[1] / 2

    found = minimize(cost, np.zeros(len(free)), jac="3-point", tol=1e-8)
    return -found.fun, found.x


def test_a_two_by_two_table_gets_a_half_in_each_cell():
    trained = fit({"x": np.repeat([0, 0, 1], [7, 3, 5]), "y": np.repeat([0, 1, 1], [7, 3, 5])})
    expected = [np.log(3.5 / 7.5), np.log(5.5 / 0.5) - np.log(3.5 / 7.5)]
    np.testing.assert_allclose(figures(trained, "estimate")[:, 0], expected, 1e-8)
    summary = trained.report.summary
    assert summary.fit.converged
    assert summary.fit.gradient_norm < 1e-8
    assert "separation" not in [warning.code for warning in summary.warnings]


@pytest.mark.parametrize("seed", range(3))
def test_estimates_intervals_and_tests_meet_their_definitions(seed):
    table = small_table(seed) | {"o": np.linspace(0, seed / 2, 40)}
    x, y, offset = np.column_stack([np.ones(40), table["a"], table["b"]]), table["y"], table["o"]
    trained = fit(table, offset="o")
    best, estimates = highest(x, y, {}, offset)
    np.testing.assert_allclose(figures(trained, "estimate")[:, 0], estimates, atol=1e-5)
    scores = x @ estimates + offset
    covariance = np.linalg.inv((x.T * expit(scores) * expit(-scores)) @ x)
    np.testing.assert_allclose(figures(trained, "std_error")[:, 0] ** 2, np.diag(covariance), 1e-4)

    def p_value(held):
        return chi2.sf(2 * (best - highest(x, y, held, offset)[0]), len(held))

    for j, (low, high, p) in enumerate(figures(trained, "ci_low", "ci_high", "p_value")):
        assert low < estimates[j] < high
        assert [p_value({j: end}) for end in (low, high, 0)] == pytest.approx([0.05, 0.05, p], 1e-4)
    assert trained.report.summary.statistics.lr_p_value == pytest.approx(p_value({1: 0, 2: 0}))


@pytest.mark.parametrize("limit", ["MOST_EXACT_ROWS", "MOST_WRITTEN_ENTRIES"])
def test_the_way_of_long_tables_gives_the_same_intervals(limit, monkeypatch):
    table, names = training.noisy_table(300), ("ci_low", "ci_high", "p_value")
    expected = figures(fit(table), *names)
    monkeypatch.setattr(profiles, limit, 0)
    np.testing.assert_allclose(figures(fit(table), *names), expected, 1e-5)


def test_the_exact_curvature_is_the_slope_of_the_gradient():
    table = small_table(0)
    matrix = Matrix.of(np.column_stack([table["a"], table["b"]]))
    block = Block(matrix, table["y"], np.arange(40) % 4 + 1.0)
    objective = SimpleNamespace(blocks=LocalBlocks([block]), free=np.ones((1, 3), bool), weight=100)
    at = np.array([-2.0, 0.8, 3.0])
    point = evaluate(objective, at, exact=True)
    slopes = [
        (evaluate(objective, at - step).gradient - evaluate(objective, at + step).gradient) / 2e-5
        for step in 1e-5 * np.eye(3)
    ]
    np.testing.assert_allclose(
        point.information + point.prior_curvature - point.excess, slopes, 1e-6
    )


def test_an_interval_holds_zero_if_the_test_does_though_the_profile_has_two_peaks():
    x = [0.07, 3.0, 0.06, 3.14, 2.64, 7.55, 0.16, 1.35, 0.62, 7.21, 31.25, 0.68]
    trained = fit({"x": x, "y": np.arange(12) > 0})
    low, p_value = figures(trained, "ci_low", "p_value")[0]
    assert p_value > 0.05
    assert low < 0


def test_complete_separation_gives_finite_intervals():
    trained = fit({"x": np.arange(1.0, 7), "y": np.arange(6) > 2})
    assert trained.report.summary.fit.converged
    assert np.isfinite(figures(trained, "estimate", "ci_low", "ci_high").astype(float)).all()


def test_frequency_weights_equal_the_expanded_table():
    table, counts = small_table(0), np.arange(40) % 4
    weighted = fit(table | {"n": counts}, weights="n", weight_kind="frequency")
    expanded = fit({name: values.repeat(counts) for name, values in table.items()})
    names = ("estimate", "std_error", "ci_low", "ci_high", "p_value")
    np.testing.assert_allclose(figures(weighted, *names), figures(expanded, *names), 1e-5)


def test_huge_counts_of_two_rows_keep_the_closed_form():
    table = {"x": [0, 1], "y": [0, 1], "n": [2e6, 3e6]}
    trained = fit(table, weights="n", weight_kind="frequency")
    expected = [-np.log(4e6 + 1), np.log(4e6 + 1) + np.log(6e6 + 1)]
    np.testing.assert_allclose(figures(trained, "estimate")[:, 0], expected, 1e-6)


def test_tiny_weights_equal_no_weights():
    weighted = fit(small_table(0) | {"n": np.full(40, 0.001)}, weights="n")
    expected = figures(fit(small_table(0)), "estimate")
    np.testing.assert_allclose(figures(weighted, "estimate"), expected, 1e-7)


def test_a_distant_column_and_its_twin_change_nothing_for_the_others():
    table = small_table(1)
    moved = fit(table | {"a": table["a"] * 600 + 1.7e9, "twin": table["a"] * 600 + 1.7e9})
    names = ("estimate", "ci_low", "ci_high", "p_value")
    expected = figures(fit(table), *names)[2]
    np.testing.assert_allclose(figures(moved, *names)[2].astype(float), expected, 1e-5)


def test_one_iteration_is_not_converged():
    summary = fit(small_table(0), max_iter=1).report.summary
    assert (summary.fit.converged, summary.fit.iterations) == (False, 1)


def test_too_large_a_model_says_that_its_intervals_are_wald(monkeypatch):
    monkeypatch.setattr(inference, "MOST_PROFILE_WORK", 1)
    assert coefficient_table(fit(small_table(0)).model)["method"].startswith("Wald")


def test_three_classes_are_refused():
    with pytest.raises(Refusal, match="two classes"):
        fit(small_table(0) | {"y": np.arange(40) % 3})


def test_a_start_with_extreme_scores_leads_to_the_same_estimates():
    table, params = training.noisy_table(80), {"penalty": "firth", "validation": "none"}
    far = training.fit(table, initial_weights=[0, 50, 50, 0, 0], **params)
    assert training.estimates(far) == pytest.approx(
        training.estimates(training.fit(table, **params))
    )
