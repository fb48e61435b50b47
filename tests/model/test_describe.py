import math

import numpy as np
import pytest
from msgspec.structs import replace

from logitd.model.columns.reading import frame_of_cells
from logitd.model.describe import coefficient_table, feature_infos, typical_row
from logitd.model.prediction.predictor import Predictor
from logitd.schemas.models import CoefficientQuery, Coefficients
from tests.model.building import (
    BANDS,
    CURVES,
    MIXED,
    TERMS,
    encoder_of,
    mixed_columns,
    mixed_model,
    model_of,
    spec,
)


def by_term(model):
    table = coefficient_table(model)
    assert Coefficients.model_validate(table).model_dump() == table
    return {item["term"]: item for item in table["items"]}


def test_a_penalized_levels_odds_ratio_is_against_the_reference_level():
    items = by_term(mixed_model(reference_levels={"city": "Oslo"}))
    for term, reference in [("city=Lima", "city=Oslo"), ("joined:month=May", "joined:month=Jan")]:
        assert items[reference]["odds_ratio"] == 1
        difference = items[term]["estimate"] - items[reference]["estimate"]
        assert items[term]["odds_ratio"] == pytest.approx(math.exp(difference))
        assert items[term]["contrast"] == pytest.approx(difference)
        assert items[term]["ratio"] == items[term]["odds_ratio"]
        assert items[term]["reference"] == reference
    age = items["age"]
    assert age["odds_ratio"] == pytest.approx(math.exp(age["estimate"]))
    assert (age["class"], age["std_error"], age["reason"]) == ("yes", None, "The fit is penalized.")


@pytest.mark.parametrize("terms", [TERMS, BANDS, CURVES, {"fit_intercept": False}])
def test_the_contrasts_give_the_models_scores(terms):
    model = replace(mixed_model(3, **terms), fit_intercept=terms.get("fit_intercept", True))
    items = coefficient_table(model)["items"]
    theta = np.reshape([item["contrast"] for item in items], (3, -1))
    intercept = theta[:, 0] if model.fit_intercept else model.intercept
    recoded = replace(model, coefficients=theta[:, model.fit_intercept :], intercept=intercept)
    frame = frame_of_cells(mixed_columns(300), MIXED)
    assert recoded.scores(frame) == pytest.approx(model.scores(frame))
    references = {item["reference"] for item in items} - {None}
    assert bool(references) == model.fit_intercept
    products = {f"{name}*age" for name in references} | references
    assert not any(item["contrast"] for item in items if item["term"] in products)


def test_terms_are_found_by_class_and_name_and_knots_left_out():
    model = mixed_model(3, **CURVES)
    table = coefficient_table(model, CoefficientQuery(class_="c1", search="OSLO", knots=False))
    found = [(item["class"], item["term"]) for item in table["items"]]
    assert (found, table["total"]) == ([("c1", "(Intercept)"), ("c1", "city=Oslo")], 1)


@pytest.mark.parametrize(
    "spelling", [{}, {"decimal": ","}, {"decimal": ",", "thousands": "."}, {"unit": "h:mm:ss"}]
)
@pytest.mark.parametrize(
    ("values", "typical"),
    [([0, 0.11, 1], 0.37), ([2.6, 2.697, 2.8], 2.699), ([18, 30, 80], 43), ([1e-7, 3e-7], 2e-7)],
)
def test_a_typical_row_is_read_back_as_it_was_meant(spelling, values, typical):
    model = model_of(encoder_of({"x": values}, [spec("x", "numeric", **spelling)]))
    assert Predictor(model).one(typical_row(model)) == Predictor(model).one({"x": typical})


def test_inference_is_null_only_for_the_terms_that_lack_it():
    items = by_term(mixed_model(penalty="none"))
    assert list(items)[:3] == ["(Intercept)", "age", "age (missing)"]
    age, flag = items["age"], items["age (missing)"]
    assert (age["z"], age["reason"]) == (age["estimate"] / age["std_error"], None)
    assert (flag["z"], flag["p_value"], flag["reason"]) == (None, None, "It is collinear.")


def test_no_row_for_the_reference_class_or_an_intercept_that_was_not_fitted():
    encoder = encoder_of({"x": [1, 2]}, [spec("x", "numeric")])
    model = model_of(encoder, 3, coefficients=np.array([[900.0], [0], [2]]))
    assert len(coefficient_table(model)["items"]) == 6
    items = coefficient_table(replace(model, reference_class="c1", fit_intercept=False))["items"]
    assert [(item["class"], item["term"]) for item in items] == [("c0", "x"), ("c2", "x")]
    assert items[0]["odds_ratio"] is None


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_the_largest_effects_are_the_same_in_any_unit(unit):
    columns = {
        "x": [0, unit, 4 * unit],
        "c": ["a", "b", "b"],
        "d": ["2020-01-01", "2030-01-01", None],
    }
    specs = [spec("x", "numeric"), spec("c", "categorical"), spec("d", "date")]
    encoder = encoder_of(columns, specs, degree=2)
    estimates = {"x": -1 / unit, "c=b": 3.5, "d (years)": 0.2, "x^2": 0.1 / unit**2, "c=a": 1}
    coefficients = np.array([[estimates.get(term.name, 0) for term in encoder.regressors]])
    model = model_of(encoder, coefficients=coefficients)
    items = coefficient_table(model, CoefficientQuery(limit=4))["items"]
    assert items == [by_term(model)[term] for term in ("(Intercept)", *list(estimates)[:4])]
    assert [item["effect"] for item in items[1:]] == pytest.approx([4, 3.5, 2, 1.6], rel=1e-3)
    assert items[1]["scale"] == 4 * unit
    assert (
        coefficient_table(replace(model, fit_intercept=False), CoefficientQuery(limit=1))["items"]
        == items[1:2]
    )


def test_features_are_described_by_their_training_values():
    columns = {"x": [1, 2, 6], "c": ["a", "b", "b"], "d": ["2025-01-01", None, "2025-01-02"]}
    specs = [spec("x", "numeric"), spec("c", "categorical"), spec("d", "date")]
    number, category, date = feature_infos(encoder_of(columns, specs))
    assert (number.min, number.typical, number.max) == (1, 3, 6)
    assert (category.typical, category.levels) == ("b", ["b", "a"])
    assert (date.min, date.typical) == ("2025-01-01", "2025-01-01T12:00:00Z")
