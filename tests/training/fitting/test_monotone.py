"""`monotone` holds for every row, also against the data and beyond the training range."""

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError
from scipy.special import logit

from logitd.errors import Refusal
from logitd.model.describe import coefficient_table
from tests.support.training import estimates, fit, noisy_table, positive_probabilities, predictions

SHAPES = [
    {},
    {"penalty": "none", "transforms": {"a": "log"}},
    {"penalty": "l1", "alpha": "cv", "interactions": "auto"},
    {"transforms": {"a": {"bins": [1, 2, 3, 4, 5]}}, "penalty": "none", "missing": "impute"},
    {"transforms": "bins", "interactions": "auto"},
    {"transforms": "smooth", "interactions": "auto"},
    {"transforms": {"a": "smooth"}, "degree": 2, "class_weight": "balanced", "solver": "newton"},
    {"formula": "y ~ a + log(a) + b * g"},
]


def wavy(seed, rows=300):
    """The effect of `a` rises and falls, and depends on the other features."""
    rng = np.random.default_rng(seed)
    a, b, g = rng.uniform(0.1, 6, rows), rng.normal(size=rows), rng.integers(0, 3, rows)
    score = 2 * np.sin(rng.uniform(0.5, 2) * a + rng.uniform(0, 6)) + (a - 3) * b * (g - 1)
    y = (rng.logistic(size=rows) < score).astype(int)
    a[rng.random(rows) < 0.1] = np.nan
    return pd.DataFrame({"a": a, "b": b, "g": np.array(list("pqr"))[g], "y": y})


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("seed", range(len(SHAPES)))
def test_the_probability_never_moves_the_other_way(seed, sign):
    monotone = {"a": "increasing" if sign > 0 else "decreasing"}
    trained = fit(wavy(seed), monotone=monotone, validation="none", **SHAPES[seed])
    assert trained.report.summary.fit.converged
    rng = np.random.default_rng(seed)
    values = np.sort([1e-9, 50, 1e6, *rng.uniform(0, 7, 60)])
    for b, g in zip(rng.normal(0, 3, 4), ["p", "q", "r", "unseen"], strict=True):
        found = positive_probabilities(trained, {"a": values, "b": b, "g": g})
        assert (sign * np.diff(found)).min() > -1e-12


def test_a_line_against_the_data_is_left_out_and_one_with_it_is_unchanged():
    table, params = noisy_table(), {"penalty": "none", "validation": "none"}
    trained = fit(table, monotone={"a": "increasing", "b": "increasing"}, **params)
    expected = estimates(fit(table, exclude=["b"], **params)) | {"b": 0.0}
    assert estimates(trained) == pytest.approx(expected, abs=1e-6)
    assert "`monotone`" in coefficient_table(trained.model)["reason"]


def test_a_repeated_column_may_still_move_the_other_way():
    table, params = noisy_table().assign(copy=lambda table: table.b), {"penalty": "none"}
    found = estimates(fit(table, monotone={"b": "increasing"}, validation="none", **params))
    expected = estimates(fit(table, exclude=["copy"], validation="none", **params))["b"]
    assert found["b"] >= 0 > expected == pytest.approx(found["b"] + found["copy"], abs=1e-6)


def test_bands_out_of_order_are_pooled():
    positives = {1: 2, 2: 6, 3: 4, 4: 8}
    table = {"a": np.repeat(list(positives), 10)}
    table["y"] = [int(row < count) for count in positives.values() for row in range(10)]
    params = {"transforms": {"bins": [2, 3, 4]}, "penalty": "none", "validation": "none"}
    found = estimates(fit(table, monotone={"a": "increasing"}, **params))
    middle, top = logit([0.5, 0.8]) - logit(0.2)
    expected = {"a=[2, 3)": middle, "a=[3, 4)": middle, "a=[4, inf)": top}
    assert found == pytest.approx({"(Intercept)": logit(0.2)} | expected, abs=1e-6)


def test_a_cards_steps_are_penalized_by_their_number_at_five_times_the_usual_strength():
    table = {"a": np.repeat([1, 2, 3, 4], 10)}
    table["y"] = [int(row < count) for count in (1, 3, 6, 9) for row in range(10)]
    params = {"transforms": {"bins": [2, 3, 4]}, "scorecard": {}, "validation": "none"}
    trained = fit(table, monotone={"a": "increasing"}, **params)
    third, top = positive_probabilities(trained, {"a": [3, 4]})
    # At the optimum, the top band's residuals balance the penalty's pull on the last of 3 steps.
    assert 9 - 10 * top == pytest.approx(5 * 3 * (logit(top) - logit(third)), abs=1e-5)


def test_a_curve_keeps_the_part_of_its_shape_that_it_may():
    rng = np.random.default_rng(0)
    a = rng.uniform(-2, 4, 1500)
    table = {"a": a, "y": rng.logistic(size=1500) < 1.5 * np.abs(a) - 2}
    trained = fit(table, transforms="smooth", monotone={"a": "increasing"})
    left, middle, right = logit(positive_probabilities(trained, {"a": [-2, 0, 3]}))
    assert middle - left < 0.1 < 2.5 < right - middle
    assert trained.report.summary.metrics.validation.roc_auc > 0.75


def test_with_ordered_classes_it_is_the_later_ones_that_gain():
    table = wavy(0).assign(y=lambda table: np.array(list("xyz"))[table.y + (table.b > 1)])
    params = {"transforms": "smooth", "monotone": {"a": "increasing"}, "validation": "none"}
    answers = predictions(
        fit(table, ordinal=list("xyz"), **params), {"a": range(8), "b": 0, "g": "p"}
    )
    assert np.diff([answer["probabilities"]["z"] for answer in answers]).min() > -1e-12
    with pytest.raises(Refusal, match="two classes"):
        fit(table, **params)


@pytest.mark.parametrize(
    ("params", "words"),
    [
        ({"interactions": [["a", "b"]]}, "in an interaction"),
        ({"degree": 2}, "`degree`"),
        ({"transforms": {"spline": 2}}, "a spline may turn back"),
        ({"monotone": {"g": "increasing"}}, "needs numbers"),
        ({"monotone": {"z": "increasing"}}, "z"),
        ({"features": ["b"]}, "list it in `features`"),
        ({"formula": "y ~ b"}, "in no term"),
        ({"features": ["a"], "offset": "a"}, "`offset`"),
        ({"transforms": "smooth", "fit_intercept": False}, "needs an intercept"),
        ({"penalty": "firth"}, "'firth' cannot keep"),
        ({"solver": "lbfgs"}, "'lbfgs' cannot keep"),
    ],
)
def test_what_could_break_it_is_refused(params, words):
    with pytest.raises((Refusal, ValidationError), match=words):
        fit(noisy_table(50), **{"monotone": {"a": "increasing"}} | params)
