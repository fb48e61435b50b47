"""Transforms, interactions and formulas through the whole of training."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit, ndtri

from logitd.errors import Refusal
from logitd.model.describe import coefficient_table
from logitd.schemas.predictions import PredictOptions
from tests.model.building import rows_of
from tests.support.predicting import Predictor
from tests.support.training import estimates, fit, positive_probabilities, warning_codes

BIRTHS = Path(__file__).with_name("births.csv")
# By record.R, under R 4.5.3.
RECORDED = json.loads(Path(__file__).with_name("recorded.json").read_text())
NEW = {
    "age": [5, 20, 30, 70],
    "lwt": [20, 110, 150, 400],
    "visits": [0, 2, 5, 20],
    "race": [1, 2, 3, 2],
    "smoke": [0, 1, 1, 0],
    "ward": ["east", "west", "west", "east"],
    "exposure": [0, 1, -1, 0],
    "dose": [-3, 2, 5, 14],
}
REQUESTS = {
    "formula": {"formula": "low ~ ns(age, 3) + log(lwt) + factor(race) + smoke * ward"},
    "splines": {"formula": "low ~ ns(age, 1) + ns(lwt, df = 2) + ns(exposure, 6)"},
    "tied_knots": {"features": ["visits"], "transforms": {"spline": 4}},
    "bands": {
        "features": ["age", "visits"],
        "transforms": {"age": {"bins": [20, 30]}, "visits": "log1p"},
        "interactions": [["age", "visits"]],
    },
    "products": {
        "features": ["race", "age", "smoke"],
        "types": {"race": "categorical"},
        "transforms": {"spline": 2},
        "interactions": [["race", "age"], ["race", "smoke"]],
    },
    "three_way": {"formula": "low ~ factor(race) * ward * lwt"},
    "no_margin": {"formula": "low ~ ward + ward:age + smoke:lwt"},
    "no_intercept": {"formula": "low ~ age + log(age) + factor(race) * ward - 1"},
    "gaps": {"formula": "low ~ ns(lwt, 3) + ns(dose, 2)"},
    "weights": {
        "formula": "low ~ ns(lwt, 3) * smoke",
        "weights": "w",
        "weight_kind": "frequency",
        "offset": "exposure",
    },
}


def births(data=BIRTHS, **params):
    return fit(data, **{"target": "low", "validation": "none"} | params)


def names(trained):
    return [regressor.name for regressor in trained.model.encoder.regressors]


@pytest.mark.parametrize("case", RECORDED)
def test_an_unpenalized_fit_equals_rs(case):
    model, expected = births(penalty="none", **REQUESTS[case]).model, RECORDED[case]
    items = coefficient_table(model)["items"]
    assert [item["estimate"] for item in items] == pytest.approx(expected["estimates"], 1e-6)
    assert [item["std_error"] for item in items] == pytest.approx(expected["errors"], 1e-6)
    answers = Predictor(model).many(rows_of(NEW), PredictOptions(interval=True, explain=True))
    scores, errors = np.array(expected["scores"]), np.array(expected["score_errors"])
    assert [a["probabilities"]["1"] for a in answers] == pytest.approx(expit(scores), 1e-6)
    assert [a["interval"][0] for a in answers] == pytest.approx(
        expit(scores - ndtri(0.975) * errors), 1e-6
    )
    explained = [answer["explanation"] for answer in answers]
    sums = [each["base"] + sum(each["contributions"].values()) for each in explained]
    assert sums == pytest.approx(scores, 1e-6)


def test_terms_are_named_as_they_were_asked_for():
    trained = births(formula="low ~ ns(lwt, 2) + log1p(visits) + factor(race) * age", alpha=0)
    assert names(trained) == [
        *("ns(lwt, 2)1", "ns(lwt, 2)2", "log1p(visits)", "race=2", "race=3", "age"),
        *("race=2*age", "race=3*age"),
    ]


def test_a_band_with_no_row_joins_its_neighbour_and_gaps_have_their_own():
    trained = births(features=["dose"], transforms={"bins": [-1, 2.5, 6.01, 6.02, 50]})
    bands = ["(-inf, 2.5)", "[2.5, 6.02)", "[6.02, inf)", "(missing)"]
    assert names(trained) == [f"dose={band}" for band in bands]
    intercept, *by_band = estimates(trained).values()
    scores = logit(positive_probabilities(trained, {"dose": [-9, 2.5, 99, None]}))
    assert scores - intercept == pytest.approx(by_band)


def test_degree_multiplies_numbers_and_logs_and_repeats_no_interaction():
    trained = births(
        features=["age", "lwt", "smoke"],
        transforms={"age": {"spline": 1}, "lwt": "log"},
        interactions=[["smoke", "lwt"], ["lwt", "smoke"]],
        degree=2,
    )
    assert names(trained) == ["ns(age, 1)1", "log(lwt)", "smoke", "smoke*log(lwt)", "log(lwt)^2"]


def test_a_formulas_parameters_train_the_same_model_again():
    trained = births(formula="low ~ . - w - lwt + log(lwt) + factor(race):dose", exclude=["visits"])
    assert "visits" not in names(trained)
    assert estimates(fit(BIRTHS, **trained.report.summary.params)) == estimates(trained)


def test_a_spline_fits_a_column_that_is_nearly_all_zero():
    table = pd.read_csv(BIRTHS).assign(rare=lambda t: t.lwt.where(t.age > 41, 0))
    items = coefficient_table(births(table, formula="low ~ ns(rare, 3)", alpha=0).model)["items"]
    assert all(item["std_error"] > 0 for item in items)


@pytest.mark.parametrize("solver", ["auto", "lbfgs"])
def test_a_sparse_product_of_many_classes_is_free_of_units_and_of_memory(solver):
    table = pd.read_csv(BIRTHS).assign(shop=lambda t: t.index % 12)
    params = {"target": "race", "formula": "race ~ factor(shop) * lwt + ns(dose, 2)", "tol": 1e-9}
    trained = births(table, **params, solver=solver)
    assert trained.model.encoder.terms[-1].storage == "sparse"
    scaled = estimates(births(table.assign(lwt=table.lwt * 1000), **params, memory=1))
    for (label, term), estimate in estimates(trained).items():
        assert scaled[label, term] * (1000 if "lwt" in term else 1) == pytest.approx(
            estimate, abs=1e-5
        )


def test_a_spline_answers_the_nonlinear_warning_and_raises_no_other():
    line, curve = (
        births(formula=f"low ~ {age} + ward * factor(race)", alpha=0, validation="kfold")
        for age in ("age", "ns(age, 4)")
    )
    assert "nonlinear" in warning_codes(line)
    assert warning_codes(curve) == {}
    assert (
        curve.report.summary.metrics.validation.log_loss
        < line.report.summary.metrics.validation.log_loss
    )


def test_a_logarithm_refuses_a_value_outside_its_domain_by_row():
    with pytest.raises(Refusal, match="log1p") as caught:
        births(transforms={"visits": "log"})
    first_zero = 1 + int((pd.read_csv(BIRTHS).visits == 0).argmax())
    assert (caught.value.row, caught.value.column) == (first_zero, "visits")
    predictor = Predictor(births(formula="low ~ log1p(visits):age").model)
    for count in (1, 100):
        with pytest.raises(Refusal, match="above -1") as caught:
            predictor.many([{"visits": 1, "age": 0}] * count + [{"visits": -1, "age": 0}])
        assert (caught.value.row, caught.value.column) == (count + 1, "visits")


@pytest.mark.parametrize(
    ("params", "fault"),
    [
        ({"transforms": {"age": "logg"}}, "Did you mean 'log'"),
        ({"transforms": {"agee": "log"}}, "Did you mean 'age'"),
        ({"transforms": {"ward": "log"}}, "needs numbers"),
        ({"transforms": {"age": {"log": 2}}}, "must be as in"),
        ({"transforms": {"spline": 1000}}, "1 to 30"),
        ({"transforms": {"race": {"spline": 3}}}, "needs 4 distinct values"),
        ({"transforms": {"age": {"bins": [30, 20]}}}, "rising order"),
        ({"transforms": {"age": "log"}, "exclude": ["age"]}, "list it in `features`"),
        ({"interactions": [["age", "low"]]}, "is the target"),
        ({"interactions": [["age", "ward"]], "types": {"ward": "text"}}, "is text"),
        ({"formula": "low ~ ns(age, 20):ns(lwt, 20):ns(dose, 20)"}, "8,000 terms"),
        ({"formula": "low ~ age", "exclude": ["age"]}, "`exclude` contradicts"),
        ({"formula": "low ~ age - age"}, "no column"),
    ],
)
def test_terms_that_cannot_be_built_are_refused(params, fault):
    with pytest.raises(Refusal, match=fault):
        births(**params)
