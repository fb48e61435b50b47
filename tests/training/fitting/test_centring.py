"""A penalized product does not depend on where its numbers have their zeros."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

from tests.support.training import estimates, fit, predictions

RANDOM = np.random.default_rng(0)
NEAR = pd.DataFrame(RANDOM.normal(size=(600, 3)).round(2), columns=list("abc"))
NEAR["g"] = RANDOM.choice(list("pqr"), 600)
SCORES = 1.5 * NEAR.a * NEAR.b + NEAR.a * (NEAR.g == "q") + RANDOM.logistic(size=600)
NEAR["y"], NEAR["grade"] = 1 * (SCORES > 0), np.digitize(SCORES, [-1, 1])
FAR = NEAR.assign(a=NEAR.a + 170, b=NEAR.b + 37)


def chances(trained, table):
    return np.array([[*each["probabilities"].values()] for each in predictions(trained, table)])


@pytest.mark.parametrize(
    "params",
    [
        {"features": ["a", "b", "g"], "interactions": "auto"},
        {"formula": "y ~ a * b * c", "class_weight": "balanced"},
        {"formula": "y ~ g * a * b"},
        {"formula": "y ~ s(c) + a * b"},
        {"formula": "grade ~ a * b + g:a + g", "target": "grade"},
        {"formula": "grade ~ a * b", "target": "grade", "ordinal": True},
    ],
)
def test_moving_a_number_s_zero_changes_no_prediction(params):
    near, far = (fit(table, **params) for table in (NEAR, FAR))
    assert chances(far, FAR) == pytest.approx(chances(near, NEAR), abs=1e-4)
    losses = (each.report.summary.metrics.validation.log_loss for each in (near, far))
    assert next(losses) == pytest.approx(next(losses), rel=1e-4)


def test_the_fit_is_a_ridge_on_standardized_products_of_centred_numbers():
    numbers = FAR[["a", "b"]]
    x = scale(numbers.assign(ab=(numbers - numbers.mean()).prod(axis=1)))
    expected = LogisticRegression(solver="newton-cholesky", tol=1e-10).fit(x, FAR.y)
    trained = fit(FAR, formula="y ~ a * b", validation="none")
    assert chances(trained, FAR) == pytest.approx(expected.predict_proba(x), abs=1e-5)


def test_a_product_without_its_lower_terms_stays_as_written():
    product = FAR.assign(ab=FAR.a * FAR.b)
    named, given = (fit(product, formula=f"y ~ a + {term}") for term in ("a:b", "ab"))
    assert chances(named, product) == pytest.approx(chances(given, product), abs=1e-6)


def test_a_model_s_coefficients_start_a_fit_at_its_optimum():
    request = {"formula": "y ~ a * b * g", "validation": "none"}
    first = fit(FAR, **request)
    numbers = list(estimates(first).values())
    for again in (
        fit(FAR, start=first.model, max_iter=1, **request),
        fit(FAR, initial_weights=numbers, max_iter=1, **request),
    ):
        assert again.report.summary.fit.objective == pytest.approx(
            first.report.summary.fit.objective
        )
