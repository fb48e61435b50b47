"""Each rule against the steps that record_torch.py took with PyTorch's optimizers."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit

from logitd.core.solvers.first_order import batches
from tests.core.solvers.first_order.problems import SOLVERS, fit, mixed, problem_of, quick

RECORDED = json.loads(Path(__file__).with_name("torch_steps.json").read_text())
RUNS = [
    pytest.param(
        table, run, id=f"{table['classes']}-{'-'.join(map(str, run['controls'].values()))}"
    )
    for table in RECORDED["tables"]
    for run in table["runs"]
]


@pytest.mark.parametrize(("table", "run"), RUNS)
def test_every_step_is_pytorchs(table, run):
    problem = problem_of(RECORDED["x"], table["y"], alpha=RECORDED["alpha"], standardized=False)
    controls = RECORDED["controls"] | run["controls"]
    solution, curve = fit(problem, table["start"], standardize=False, tol=0, **controls)

    points = curve.items[1:]
    assert len(points) >= 5
    expected = [run["losses"][point.iteration - 1] for point in points]
    np.testing.assert_allclose([point.loss for point in points], expected, rtol=1e-12)
    np.testing.assert_allclose(solution.coefficients, np.array(run["theta"])[:, 1:], atol=1e-12)


def test_every_solver_has_recorded_steps():
    assert {run["controls"]["solver"] for run in RECORDED["tables"][0]["runs"]} == set(SOLVERS)


def test_a_long_cosine_run_is_the_textbook_rule_to_its_end():
    x, y = np.array(RECORDED["x"]), np.array(RECORDED["tables"][0]["y"])
    problem = problem_of(x, y, alpha=0.1, fit_intercept=False, standardized=False)
    controls = {"learning_rate": 0.1, "schedule": "cosine", "max_iter": 2000, "batch_size": 2}
    solution, _ = fit(problem, solver="sgd", standardize=False, tol=0, **controls)
    weights = np.zeros(x.shape[1])
    for step, rows in zip(range(2000), batches.shuffled_rows(len(y), 2, seed=0), strict=False):
        gradient = (expit(x[rows] @ weights) - y[rows]) @ x[rows] / 2 + 0.1 * weights
        weights -= 0.1 * (1 + np.cos(np.pi * step / 2000)) / 2 * gradient
    np.testing.assert_allclose(solution.coefficients[0], weights, rtol=1e-9)


def test_standardized_steps_are_raw_steps_on_standardized_columns():
    x, y = np.array(RECORDED["x"]) * [1e3, 1e-3] + [5e3, 0], RECORDED["tables"][0]["y"]
    controls = {"solver": "adam", "learning_rate": 0.1, "max_iter": 5, "batch_size": 4}
    inside, _ = fit(problem_of(x, y), **controls)
    by_hand = problem_of((x - x.mean(axis=0)) / x.std(axis=0), y, standardized=False)
    outside, _ = fit(by_hand, standardize=False, **controls)
    np.testing.assert_allclose(inside.coefficients * x.std(axis=0), outside.coefficients)


@pytest.mark.parametrize("classes", [2, 3])
def test_steps_do_not_depend_on_how_a_batch_is_stored(classes, monkeypatch):
    problem, controls = problem_of(*mixed(classes)), quick("adam") | {"max_iter": 30}
    plain, _ = fit(problem, **controls)
    monkeypatch.setattr(batches, "PLAIN_COLUMNS_PER_ENTRY", 0)
    compact, _ = fit(problem, **controls)
    np.testing.assert_allclose(compact.theta, plain.theta, rtol=1e-6)


def test_steps_do_not_depend_on_how_many_rows_are_held_at_once(monkeypatch):
    problem, controls = problem_of(*mixed()), quick("sgd") | {"max_iter": 30}
    whole, _ = fit(problem, **controls)
    monkeypatch.setattr(batches, "POOL_ENTRIES", 6000)
    pooled, _ = fit(problem, **controls)
    np.testing.assert_allclose(pooled.theta, whole.theta, rtol=1e-9)
