"""Each feature as a whole, against R's `drop1` and against statsmodels."""

import json
from pathlib import Path

import numpy as np
import pytest
import statsmodels.formula.api as smf

from logitd.training.report import feature_tests
from tests.training.report.births import COUNTED, TABLE, unpenalized

# By record.R, under R 4.5.3.
RECORDED = json.loads(Path(__file__).with_name("recorded.json").read_text())
REQUESTS = {
    "plain": ("low ~ age + lwt + factor(race) + smoke + ward", {}),
    "terms": ("low ~ ns(age, 3) + log(lwt) + factor(race) * smoke + ward:visits", {}),
    "weights": ("low ~ age + factor(race)", COUNTED | {"offset": "exposure"}),
    "no_intercept": ("low ~ factor(race) + age - 1", {}),
    "separated": ("low ~ rare + lwt + ward", {}),
    "ordinal": ("stage ~ age + factor(race) + ward", {"ordinal": True}),
}


def by_name(trained):
    return {"*".join(item.columns): item for item in trained.report.tests.items}


@pytest.mark.parametrize("case", RECORDED)
def test_likelihood_ratios_equal_rs(case):
    formula, params = REQUESTS[case]
    tests = unpenalized(formula, **params).report.tests
    assert tests.method.startswith("Likelihood ratio")
    found = [[item.df, item.statistic, item.p_value] for item in tests.items]
    assert np.array(found) == pytest.approx(np.array(RECORDED[case]), rel=1e-5, abs=1e-9)


def test_a_feature_in_an_interaction_is_tested_through_it():
    assert list(by_name(unpenalized("low ~ age * ward + lwt + log(lwt)"))) == ["lwt", "age*ward"]


def test_many_classes_drop_a_feature_from_every_class():
    def log_likelihood(terms):
        return smf.mnlogit(f"stage ~ {terms}", TABLE).fit(disp=0).llf

    found = by_name(unpenalized("stage ~ age + factor(race)"))["race"]
    expected = 2 * (log_likelihood("age + C(race)") - log_likelihood("age"))
    assert (found.df, found.statistic) == (4, pytest.approx(expected, rel=1e-6))


@pytest.mark.parametrize("clustered", [False, True])
def test_wald_where_errors_are_robust_or_refits_take_too_long(clustered, monkeypatch):
    table, ours, theirs = TABLE.assign(clinic=TABLE.index % 25), {}, {}
    if clustered:
        ours = {"group_by": "clinic"}
        theirs = {"cov_type": "cluster", "cov_kwds": {"groups": table.clinic}}
    else:
        monkeypatch.setattr(feature_tests, "MOST_REFIT_WORK", 100)
    trained = unpenalized("low ~ factor(race) + lwt", table, **ours)
    expected = smf.logit("low ~ C(race) + lwt", table).fit(disp=0, **theirs)
    expected = expected.wald_test_terms(scalar=True).table.statistic[1:]
    assert trained.report.tests.method.startswith("Wald")
    assert [t.statistic for t in trained.report.tests.items] == pytest.approx(list(expected), 1e-6)


def test_firths_test_of_one_term_is_that_of_its_coefficient():
    trained = unpenalized("low ~ rare + lwt", penalty="firth")
    found = [item.p_value for item in trained.report.tests.items]
    assert found == pytest.approx(trained.model.inference.p_values[0, 1:], rel=1e-3)


def test_what_cannot_be_tested_says_why():
    found = by_name(unpenalized("low ~ lwt + kg + age", TABLE.assign(kg=TABLE.lwt / 2)))
    assert [item.p_value is None for item in found.values()] == [True, True, False]
    assert "determine" in found["lwt"].reason
    penalized = unpenalized("low ~ age", penalty="l2").report.tests
    assert not penalized.items
    assert "`penalty: none`" in penalized.reason


def test_chosen_bands_have_no_test_even_where_one_separates_the_classes():
    table = TABLE.assign(x=TABLE.index % 4, y=(TABLE.index % 4 > 0) * (TABLE.index // 4 % 2))
    request = {"target": "y", "features": ["x", "lwt"], "transforms": {"x": "bins"}}
    trained = unpenalized(None, table, **request)
    assert trained.report.summary.fit.stop_reason == "separation"
    found = by_name(trained)
    assert (found["x"].p_value, found["lwt"].reason) == (None, None)
    assert "chosen with the target" in found["x"].reason
