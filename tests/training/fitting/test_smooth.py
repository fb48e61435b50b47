"""Curves, surfaces and the pairs that the data chooses, through the whole of training."""

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError
from scipy.special import expit, logit

from logitd.errors import Refusal
from logitd.model.describe import coefficient_table
from logitd.schemas.params import TrainParams
from logitd.training import pipeline
from logitd.training.encoding import checks
from logitd.training.fitting import sample
from tests.support.training import (
    estimates,
    fit,
    noisy_table,
    positive_probabilities,
    predictions,
    warning_codes,
)

AUTO = {"transforms": "smooth", "interactions": "auto", "validation": "none"}


def curved(rows=1200, seed=0):
    """A wave in `a`, a product of `b` and `g`, and nothing in `c`. With the true log-odds."""
    rng = np.random.default_rng(seed)
    a, b, c = rng.uniform(-3, 3, (3, rows))
    g = rng.integers(0, 3, rows)
    score = 1.5 * np.sin(2 * a) + np.tanh(b) * (g - 1) * 2
    y = (rng.logistic(size=rows) < score).astype(int)
    return pd.DataFrame({"a": a, "b": b, "c": c, "g": np.array(list("pqr"))[g], "y": y}), score


def pairs(trained):
    terms = trained.model.encoder.terms
    return [{factor.column for factor in term.factors} for term in terms if term.factors[1:]]


def error(trained):
    table, score = curved(300, seed=1)
    return np.abs(positive_probabilities(trained, table) - expit(score)).mean()


@pytest.fixture(scope="module")
def trained():
    return fit(curved()[0], **AUTO)


def test_it_finds_the_curve_and_the_pair(trained):
    assert pairs(trained)[0] == {"b", "g"}
    assert error(trained) < 0.06 < 0.15 < error(fit(curved()[0], validation="none"))
    assert trained.report.summary.fit.converged
    assert trained.report.loss.items[-1].loss == trained.report.summary.fit.objective


def test_a_curve_is_flat_beyond_the_training_range(trained):
    table = curved()[0]
    rows = {"a": [table.a.max(), 4, 1e300], "b": [table.b.min(), -4, -1e300], "c": 0, "g": "p"}
    assert len(set(positive_probabilities(trained, rows))) == 1


def test_it_has_no_p_values_and_its_parameters_can_be_sent_again(trained):
    table = coefficient_table(trained.model)
    assert "`smooth`" in table["reason"]
    assert {item["p_value"] for item in table["items"]} == {None}
    again = fit(curved()[0], **trained.report.summary.params)
    assert estimates(again) == pytest.approx(estimates(trained), abs=1e-3)


@pytest.mark.parametrize("params", [{}, {"solver": "newton"}, {"monotone": {"a": "increasing"}}])
def test_the_fit_is_the_optimum_of_its_penalized_likelihood(monkeypatch, params):
    seen = []
    monkeypatch.setattr(
        pipeline, "diagnose", lambda f, run=pipeline.diagnose: seen.append(f) or run(f)
    )
    table = curved(400)[0].assign(c=lambda table: table.a + table.c / 9)  # Leaves cells empty.
    fit(table, **AUTO | {"interactions": [["b", "c"], ["b", "g"]], "tol": 1e-7} | params)
    problem, [theta] = seen[0].problem, seen[0].solution.theta
    x = np.column_stack([np.ones(400), problem.blocks.take(np.arange(400)).matrix.to_dense()])
    penalty = getattr(problem.penalty, "penalty", problem.penalty)
    pull = np.zeros(len(theta))
    for span, precision in penalty.precisions:
        pull[span] = precision @ theta[span]
    gradient = (x.T @ (expit(x @ theta) - table.y) + pull) / 400
    at_bound = (getattr(problem.penalty, "signs", 0) > 0) & (theta == 0)
    assert at_bound.any() == ("monotone" in params)
    assert np.where(at_bound, -gradient, np.abs(gradient)).max() < 1e-6


@pytest.mark.parametrize("transform", ["smooth", "bins"])
def test_noise_scores_as_noise(transform):
    rng = np.random.default_rng(2)
    table = pd.DataFrame(rng.normal(size=(400, 12))).add_prefix("x")
    table["y"] = rng.integers(0, 2, 400)
    metrics = fit(table, transforms=transform, interactions="auto", folds=3).report.summary.metrics
    assert metrics.train.roc_auc > 0.6
    assert abs(metrics.validation.roc_auc - 0.5) < 0.06


def test_chance_brings_few_surfaces_among_many_pairs():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(0, 2, (600, 30))).add_prefix("x")
    table["y"] = (rng.logistic(size=600) < 2 * (table.x0 ^ table.x1) - 1).astype(int)
    found = pairs(fit(table, **AUTO))
    assert found[0] == {"x0", "x1"}
    assert len(found) <= 3


def test_a_sample_is_enough_to_learn_from(monkeypatch):
    monkeypatch.setattr(sample, "MOST_ROWS", 800)
    table = curved(3000)[0]
    table = table[(table.y == 0) | (table.index % 3 == 0)]
    trained = fit(table, **AUTO)
    assert {"b", "g"} in pairs(trained)
    assert positive_probabilities(trained, table).mean() == pytest.approx(table.y.mean(), abs=1e-3)


def test_a_frequency_weight_is_a_repeated_row_and_other_weights_have_no_unit():
    table = curved(300)[0].assign(w=np.arange(300) % 3 + 1)
    repeated = fit(table.loc[table.index.repeat(table.w)].drop(columns="w"), **AUTO)
    counted = fit(table, weights="w", weight_kind="frequency", **AUTO)
    assert estimates(counted) == pytest.approx(estimates(repeated), abs=1e-3)
    small, large = (fit(table.assign(w=table.w * unit), weights="w", **AUTO) for unit in (1, 1e4))
    assert estimates(large) == pytest.approx(estimates(small), abs=1e-3)


def test_counts_that_follow_a_curve_are_not_overdispersed():
    rng = np.random.default_rng(0)
    a = rng.normal(size=200)
    table = {"a": a, "n": 20, "y": rng.binomial(20, expit(np.sin(3 * a)))}
    assert "overdispersed" not in warning_codes(fit(table, trials="n", **AUTO))


def test_an_offset_is_not_learned_again():
    table, score = curved()
    trained = fit(table.assign(o=score), offset="o", class_weight={"1": 2}, **AUTO)
    rest = logit(positive_probabilities(trained, table.assign(o=0)))
    assert np.abs(rest).mean() < 0.2


def test_gaps_texts_dates_and_a_fit_on_disk():
    table = curved(600)[0]
    table["a"] = table.a.mask((table.y == 1) & (table.index % 4 == 0))
    table["note"] = [f"the parcel {n % 7} came on day {n}" for n in table.index]
    table["when"] = pd.date_range("2020-01-01", periods=600).strftime("%Y-%m-%d")
    params = AUTO | {"types": {"note": "text"}}
    found = estimates(fit(table, **params))
    assert found["a (missing)"] > 2
    assert estimates(fit(table, memory=1000, **params)) == pytest.approx(found, abs=1e-6)


def test_words_beside_a_curve_predict_as_well_as_in_a_plain_model():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 400)
    notes = [" ".join(f"w{n}" for n in rng.integers(0, 300, 8) + 280 * label) for label in y]
    table, params = {"note": notes, "a": rng.normal(size=400), "y": y}, {"types": {"note": "text"}}
    plain, smooth = (
        fit(table, transforms=transforms, validation="holdout", **params).report.summary.metrics
        for transforms in (None, "smooth")
    )
    assert smooth.validation.log_loss < plain.validation.log_loss + 0.02


@pytest.mark.parametrize("ordinal", [None, ["low", "middle", "top"]])
def test_more_classes_have_curves_too(ordinal):
    def graded(seed):
        table, score = curved(800, seed)
        grade = np.digitize(score + np.random.default_rng(9).logistic(size=800), [-1, 1])
        return table.assign(y=np.array(["low", "middle", "top"])[grade])

    def loss(trained):
        answers = zip(predictions(trained, graded(1)), graded(1).y, strict=True)
        return -np.mean([np.log(answer["probabilities"][y]) for answer, y in answers])

    smooth = fit(graded(0), ordinal=ordinal, **AUTO)
    assert {"b", "g"} in pairs(smooth)
    assert loss(smooth) < 0.9 * loss(fit(graded(0), ordinal=ordinal, validation="none"))


def test_a_named_interaction_is_a_surface_of_few_knots():
    trained = fit(curved()[0], formula="y ~ s(a) + s(b) * g", validation="none")
    assert [term.width for term in trained.model.encoder.terms if term.factors[1:]] == [12 * 3]
    assert error(trained) < 0.06


def test_without_curves_a_chosen_pair_is_a_product_with_no_p_value():
    trained = fit(curved()[0], interactions="auto", penalty="none", validation="none")
    items = coefficient_table(trained.model)["items"]
    assert [item["term"] for item in items if item["p_value"] is None] == ["b*g=q", "b*g=r"]
    assert "chosen with the target" in items[-1]["reason"]


@pytest.mark.parametrize(
    ("params", "words"),
    [
        ({"penalty": "l1"}, "Penalty 'l1' cannot fit `smooth`"),
        ({"penalty": "none"}, "Penalty 'none' cannot fit `smooth`"),
        ({"solver": "adam"}, "Solver 'adam' cannot fit `smooth`"),
        ({"alpha": "cv"}, "`alpha` would be ignored"),
    ],
)
def test_what_cannot_fit_a_curve_says_so(params, words):
    for request in ({"transforms": {"a": "smooth"}}, {"formula": "y ~ s(a)"}):
        with pytest.raises(ValidationError, match=words):
            TrainParams(**request, **params)


def test_too_many_curves_are_refused(monkeypatch):
    monkeypatch.setattr(checks, "MOST_CURVES", 2)
    with pytest.raises(Refusal, match="3 curves"):
        fit(curved(50)[0], **AUTO)


@pytest.mark.parametrize("formula", ["y ~ s(a) * (a + b)", "y ~ s(b):a:log1p(a)"])
def test_a_surface_of_a_column_with_itself_is_refused(formula):
    with pytest.raises(Refusal, match="'a' twice"):
        fit(noisy_table(50), formula=formula)


def test_a_surface_that_is_named_in_two_ways_is_fitted_once():
    table, _ = curved(200)
    assert pairs(fit(table, formula="y ~ s(a):b + s(b):s(a)", validation="none")) == [{"a", "b"}]
