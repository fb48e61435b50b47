import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from logitd.errors import Refusal
from logitd.model.describe import coefficient_table
from tests.support.training import estimates, fit, noisy_table, warning_codes


@pytest.fixture(scope="module")
def confounded():
    """Severity decides both treatment and outcome, and treatment does nothing."""
    random = np.random.default_rng(0)
    severity = random.normal(size=2000)
    treated, y = (random.logistic(size=(2, 2000)) < 1.5 * severity).astype(int)
    severity[random.random(2000) < 0.4] = np.nan
    return pd.DataFrame({"treated": treated, "severity": severity, "y": y})


def p_value_and_method(trained):
    table = coefficient_table(trained.model)
    return next(i["p_value"] for i in table["items"] if i["term"] == "treated"), table["method"]


@pytest.mark.parametrize("params", [{"penalty": "none"}, {"penalty": "firth"}, {"alpha": 0}])
def test_a_fit_with_tests_drops_incomplete_rows(confounded, params):
    trained = fit(confounded, validation="none", **params)
    peer = smf.logit("y ~ treated + severity", confounded).fit(disp=0)
    p_value, method = p_value_and_method(trained)
    assert p_value == pytest.approx(peer.pvalues["treated"], rel=0.02)
    assert "imputed" not in method
    assert trained.report.summary.fit.rows_left_out == {"missing_feature": 2000 - peer.nobs}
    assert trained.report.summary.params["missing"] == "drop"


def test_imputing_for_tests_says_what_it_risks(confounded):
    params = {"penalty": "none", "missing": "impute", "validation": "none"}
    p_value, method = p_value_and_method(fit(confounded, **params))
    assert p_value < 1e-3
    assert f"imputed in {confounded['severity'].isna().sum()} rows, which can bias" in method
    assert "imputed" not in p_value_and_method(fit(confounded.dropna(), **params))[1]


def test_the_columns_that_cost_most_rows_are_named():
    table = noisy_table(100)
    table.loc[:2, "a"], table.loc[:29, "g"], table.loc[:0, "y"] = np.nan, None, np.nan
    warning = warning_codes(fit(table, penalty="none"))["rows_left_out"]
    assert warning.columns == ["g", "a"]
    assert "'g' (29), 'a' (2)" in warning.detail
    table.loc[table["y"] == 1, "b"] = np.nan
    with pytest.raises(Refusal, match=r"only one class.*Most often missing: 'b'"):
        fit(table, penalty="none")


def test_missing_features_are_imputed_dropped_or_refused():
    table = noisy_table(100)
    table.loc[[4, 9], "b"] = np.nan
    assert "b (missing)" in estimates(fit(table))
    dropped = fit(table, missing="drop")
    assert dropped.report.summary.fit.rows_left_out == {"missing_feature": 2}
    assert estimates(dropped) == pytest.approx(estimates(fit(table.dropna())))
    with pytest.raises(Refusal) as refusal:
        fit(table, missing="error")
    assert (refusal.value.code, refusal.value.row, refusal.value.column) == (
        "missing_value",
        5,
        "b",
    )
