"""Ordered classes, held to what R's polr made of targets.csv."""

import json
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError
from sklearn.metrics import cohen_kappa_score, log_loss, roc_auc_score

from logitd.errors import Refusal
from logitd.exports.document import export_document, import_document
from logitd.model.describe import coefficient_table
from logitd.schemas.datasets import ReadOptions
from logitd.schemas.limits import Limits
from logitd.schemas.predictions import PredictOptions
from logitd.training.validation.evaluation import evaluate
from tests.support.predicting import Predictor
from tests.support.training import estimates, fit, predictions, warning_codes

TABLE = Path(__file__).with_name("targets.csv")
RECORDED = json.loads(TABLE.with_name("recorded.json").read_text())
GRADES = ["Low", "Medium", "High", "Severe"]
FEATURES = ["age", "dose", "ward"]
FRAME = pd.read_csv(TABLE)


def fit_grades(data=TABLE, **params):
    usual = {"target": "grade", "ordinal": GRADES, "features": FEATURES, "validation": "none"}
    return fit(data, **usual | params)


def probabilities(trained, frame):
    return np.array([list(each["probabilities"].values()) for each in predictions(trained, frame)])


@pytest.fixture(scope="module")
def trained():
    return fit_grades(penalty="none", validation="kfold")


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("polr", {}),
        ("polr", {"solver": "lbfgs"}),
        ("polr, weights", {"weights": "w", "weight_kind": "frequency", "solver": "newton"}),
        ("polr, terms", {"formula": "grade ~ ns(age, 3) + log(dose) * ward", "features": None}),
    ],
)
def test_it_equals_polr(name, params):
    trained, expected = fit_grades(penalty="none", **params), RECORDED[name]
    items = coefficient_table(trained.model)["items"]
    assert [item["term"] for item in items[-3:]] == ["Low|Medium", "Medium|High", "High|Severe"]
    for figure in ("estimate", "std_error"):
        assert [item[figure] for item in items] == pytest.approx(expected[figure], abs=1e-5)
    assert all(item["ci_low"] < item["estimate"] < item["ci_high"] for item in items)
    for figure in ("deviance", "aic", "bic"):
        found = getattr(trained.report.summary.statistics, figure)
        assert [found] == pytest.approx(expected[figure], abs=1e-5)
    found = probabilities(trained, FRAME[:3]).ravel()
    assert found == pytest.approx(expected["probabilities"], abs=1e-5)


@pytest.mark.parametrize(("penalty", "l1"), [("l2", 0.0), ("l1", 1.0), ("elasticnet", 0.5)])
def test_a_penalty_shrinks_the_coefficients_and_leaves_the_cut_points(penalty, l1):
    params = {"features": ["age", "dose"], "standardize": False, "alpha": 0.1, "penalty": penalty}
    found = np.array(list(estimates(fit_grades(**params)).values()))
    x, y = FRAME[["age", "dose"]].to_numpy(), FRAME.grade.map(GRADES.index).to_numpy()

    def objective(theta):
        b, cuts = theta[:2], np.array([-np.inf, *theta[2:], np.inf])
        upper, lower = (1 / (1 + np.exp(x @ b - cuts[at])) for at in (y + 1, y))
        return -np.log(upper - lower).mean() + 0.1 * (l1 * np.abs(b).sum() + (1 - l1) * b @ b / 2)

    steps = 1e-3 * np.vstack([np.eye(5), -np.eye(5)])
    assert all(objective(found + step) > objective(found) for step in steps)


def test_the_metrics_follow_the_predictions(trained):
    shares, labels = probabilities(trained, FRAME), FRAME.grade.map(GRADES.index).to_numpy()
    below = labels[:, None] <= np.arange(3)
    expected = {
        "log_loss": log_loss(labels, shares),
        "roc_auc": roc_auc_score(labels, shares, multi_class="ovr"),
        "quadratic_kappa": cohen_kappa_score(labels, shares.argmax(axis=1), weights="quadratic"),
        "ranked_probability_score": np.square(shares.cumsum(axis=1)[:, :3] - below).mean(),
    }
    metrics = trained.report.summary.metrics
    for found in (metrics.train, evaluate(trained.model, TABLE, ReadOptions(), Limits())):
        assert found.model_dump(include=set(expected)) == pytest.approx(expected)
    assert metrics.validation.ranked_probability_score > expected["ranked_probability_score"]
    assert list(trained.report.curves.validation) == GRADES


def test_one_row_is_answered_as_many_are_and_explained(trained):
    predictor, rows = Predictor(trained.model), FRAME[FEATURES].to_dict("records")
    many = predictor.many(rows, PredictOptions(explain=True, interval=True))
    for row, answer in zip(rows[:20], many, strict=False):
        one, explanation = predictor.one(row), answer["explanation"]
        assert (one["label"], one["probabilities"]) == (answer["label"], answer["probabilities"])
        score = explanation["base"] + sum(explanation["contributions"].values())
        assert 1 / (1 + np.exp(-score)) == pytest.approx(one["probabilities"]["Severe"])
        assert answer["warnings"][0]["code"] == "no_interval"


def test_it_is_exported_and_trained_again(trained):
    model, _ = import_document(export_document(trained.model, trained.report), Limits())
    assert coefficient_table(model) == coefficient_table(trained.model)
    again = fit(TABLE, start=model, **trained.report.summary.params | {"initial_weights": "first"})
    assert estimates(again) == pytest.approx(estimates(trained), abs=1e-6)
    with pytest.raises(Refusal, match="another `ordinal`"):
        fit_grades(start=model, initial_weights="first", ordinal=False)
    with pytest.raises(ValueError, match="cut points do not rise"):
        msgspec.structs.replace(model, intercept=model.intercept * [1, 1, -1])


def test_numbers_are_ordered_by_size(trained):
    frame = FRAME.assign(grade=FRAME.grade.map(dict(zip(GRADES, [-1, 0.5, 2, 10], strict=True))))
    numbered = fit_grades(frame, ordinal=True, penalty="none")
    assert numbered.model.classes == ("-1", "0.5", "2", "10")
    assert list(estimates(numbered).values()) == pytest.approx(list(estimates(trained).values()))
    assert not warning_codes(numbered).keys() & {"numeric_classes", "unequal_odds"}


def test_a_class_with_no_rows_is_left_out():
    trained = fit_grades(ordinal=["none at all", *map(str.upper, GRADES)])
    assert list(trained.model.classes) == GRADES
    assert "'none at all'" in warning_codes(trained)["empty_class"].detail


def test_a_separating_term_loses_only_its_own_error():
    frame = FRAME.assign(flag=((FRAME.grade == "Severe") & (FRAME.w == 1)).astype(int))
    separated = fit_grades(frame, penalty="none", features=[*FEATURES, "flag"])
    assert warning_codes(separated)["separation"].columns == ["flag"]
    rest = fit_grades(frame[frame.flag == 0], penalty="none")
    found, expected = (
        {item["term"]: item["std_error"] for item in coefficient_table(each.model)["items"]}
        for each in (separated, rest)
    )
    assert found.pop("flag") is None
    assert found == pytest.approx(expected, rel=1e-4)


def test_a_fit_on_disk_is_the_same(trained):
    assert estimates(fit_grades(penalty="none", memory=10_000)) == pytest.approx(estimates(trained))


@pytest.mark.parametrize(
    ("params", "words"),
    [
        ({"ordinal": ["Low", "Medium", "Severe"]}, "omits 'High'"),
        ({"ordinal": ["Low", "Medium", "Hihg", "Severe"], "penalty": "none"}, "'High'.*'Hihg'"),
        ({"ordinal": [*GRADES, "low"]}, "'Low' twice"),
        ({"ordinal": True}, "from lowest to highest"),
        ({"penalty": "firth"}, "'firth' is for two classes"),
        ({"offset": "exposure"}, "`offset` is for two classes"),
        ({"solver": "adam"}, "cannot take solver 'adam'"),
        ({"class_weight": "balanced"}, "cannot take `class_weight`"),
        ({"fit_intercept": False}, "no intercept"),
        ({"initial_weights": [0.0]}, "numbers in `initial_weights`"),
        ({"reference_class": "Low"}, "would be ignored"),
        ({"trials": "n"}, "cannot take `trials`"),
    ],
)
def test_what_it_cannot_take_is_refused(params, words):
    with pytest.raises((Refusal, ValidationError), match=words):
        fit_grades(**params)


def test_two_classes_are_refused():
    with pytest.raises(Refusal, match="three or more"):
        fit_grades(FRAME[FRAME.grade.isin(GRADES[:2])])


def test_a_few_very_heavy_rows_do_not_cross_the_cut_points():
    rng = np.random.default_rng(0)
    table = {"a": rng.normal(size=200).round(2), "c": rng.choice(list("pqrstuvw"), 200)}
    table["y"] = np.digitize(table["a"] + rng.logistic(size=200), [-2, -1, 0, 1, 2])
    table["w"] = np.where(np.arange(200) < 5, 10**6, 1)
    assert fit(table, ordinal=True, weights="w", validation="none").report.summary.fit.converged
