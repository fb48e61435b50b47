import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from logitd.errors import Refusal
from tests.support.training import (
    PENGUINS,
    estimates,
    fit,
    noisy_table,
    positive_probabilities,
    warning_codes,
)


def test_the_default_fit_is_scikit_learns_on_scaled_numbers_and_every_level():
    table = noisy_table()
    numbers = table[["a", "b"]].to_numpy()
    levels = table[["g"]].to_numpy() == ["p", "q", "r"]
    matrix = np.column_stack([(numbers - numbers.mean(0)) / numbers.std(0), levels])
    peer = LogisticRegression(tol=1e-12, solver="newton-cholesky").fit(matrix, table["y"])
    ours = positive_probabilities(fit(table, tol=1e-10), table)
    assert ours == pytest.approx(peer.predict_proba(matrix)[:, 1], abs=1e-6)


def test_identifiers_and_constants_are_left_out_unless_listed():
    table = noisy_table().assign(customer_id=lambda t: [f"C{n:05}" for n in t.index], fee=14.62)
    trained = fit(table)
    assert trained.report.summary.params["features"] == ["a", "b", "g"]
    assert warning_codes(trained)["identifier"].columns == ["customer_id"]
    assert warning_codes(trained)["constant"].columns == ["fee"]
    listed = fit(table, features=["fee", "a"])
    assert estimates(listed)["fee"] == 0
    assert not warning_codes(listed).keys() & {"identifier", "constant"}


def test_an_unknown_column_is_refused_with_the_nearest():
    with pytest.raises(Refusal, match="Did you mean 'species'"):
        fit(PENGUINS, target="Speceis")


def test_a_table_with_nothing_to_predict_from_is_refused():
    with pytest.raises(Refusal) as refusal:
        fit({"same": [1] * 20, "y": [0, 1] * 10})
    assert refusal.value.code == "no_features"


@pytest.mark.parametrize("features", [["g"], ["g", "flag"]])
def test_a_degree_that_would_add_no_term_is_refused(features):
    table = noisy_table(50).assign(flag=lambda t: (t["a"] > 0) * 1)
    with pytest.raises(Refusal, match="`interactions`"):
        fit(table, features=features, degree=2)


def test_rings_need_the_second_degree():
    rng = np.random.default_rng(0)
    y, angle = np.arange(600) % 2, rng.uniform(0, 2 * np.pi, 600)
    radius = 1 + y + rng.normal(0, 0.15, 600)
    rings = {"u": radius * np.cos(angle), "v": radius * np.sin(angle), "y": y}
    assert fit(rings).report.summary.metrics.validation.accuracy < 0.6
    assert fit(rings, degree=2).report.summary.metrics.validation.accuracy > 0.95


def test_the_mean_probability_of_an_unpenalized_fit_is_the_share_of_positives():
    table = noisy_table(intercept=-1)
    mean = positive_probabilities(fit(table, penalty="none"), table).mean()
    assert mean == pytest.approx(table["y"].mean(), abs=1e-9)


def test_the_echoed_parameters_give_the_same_model_again():
    for params in ({}, {"penalty": "none"}, {"solver": "adam"}, {"target": "g", "alpha": "cv"}):
        first = fit(noisy_table(150), validation="none", **params)
        again = fit(noisy_table(150), **first.report.summary.params)
        assert estimates(again) == pytest.approx(estimates(first), abs=1e-4)
