"""The checks that are for ordered classes, and for trials."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit

from tests.support.training import fit, noisy_table, warning_codes


def last_check(table, **params):
    trained = fit(table, validation="none", **params)
    return trained.report.diagnostics.items[-1], warning_codes(trained)


def grades(rows=1500, unequal=0.0, bend=0.0):
    random = np.random.default_rng(1)
    a, b, g = random.normal(size=rows), random.uniform(-1, 1, rows), random.integers(0, 3, rows)
    score = a + bend * a**2 + (g == 1) + random.logistic(size=rows)
    y = sum(score + unequal * cut * b > 1.5 * cut for cut in (-1, 0, 1))
    return pd.DataFrame({"a": a, "b": b, "g": np.array(list("pqr"))[g], "y": y})


def trials(scatter):
    random = np.random.default_rng(0)
    a, n = random.normal(size=200), random.integers(5, 40, 200)
    y = random.binomial(n, expit(a + scatter * random.normal(size=200)))
    return {"id": np.arange(200), "a": a, "n": n, "y": y}


@pytest.mark.parametrize("penalty", ["none", "l2"])
def test_a_feature_with_unequal_effects_is_named(penalty):
    check, warnings = last_check(grades(), ordinal=True, penalty=penalty)
    assert (check.name, check.status, warnings) == ("proportional_odds", "passed", {})
    assert check.figures["overall"]["df"] == 8
    _, warnings = last_check(grades(unequal=0.6), ordinal=True, penalty=penalty)
    assert {code: each.columns for code, each in warnings.items()} == {"unequal_odds": ["b"]}


def test_the_statistic_is_close_to_brants_from_whole_fits():
    table = grades(unequal=0.2)[["a", "b", "y"]]
    x = sm.add_constant(table[["a", "b"]].to_numpy())
    fits = [sm.Logit(table.y > cut, x).fit(disp=False) for cut in range(3)]

    def covariance(one, other):
        shared = fits[max(one, other)].predict() * (1 - fits[min(one, other)].predict())
        left, right = (np.asarray(fits[at].cov_params()) for at in (one, other))
        return (left @ (x.T * shared) @ x @ right)[1:, 1:]

    contrast = np.kron(np.diff(np.eye(3), axis=0), np.eye(2))
    whole = np.block([[covariance(one, other) for other in range(3)] for one in range(3)])
    differences = contrast @ np.concatenate([np.asarray(each.params)[1:] for each in fits])
    expected = differences @ np.linalg.solve(contrast @ whole @ contrast.T, differences)
    check, _ = last_check(table, ordinal=True, penalty="none")
    assert check.figures["overall"]["statistic"] == pytest.approx(expected, rel=0.1)


def test_counted_rows_are_tested_as_if_written_out_and_copies_in_a_group_as_one():
    table = grades(500).assign(w=4, id=range(500))
    copies, usual = table.loc[table.index.repeat(4)], {"ordinal": True, "features": ["a", "b"]}
    once, counted, written, grouped = (
        last_check(rows, penalty="none", **usual, **params)[0].figures["overall"]["statistic"]
        for rows, params in [
            (table, {}),
            (table, {"weights": "w", "weight_kind": "frequency"}),
            (copies, {}),
            (copies, {"group_by": "id"}),
        ]
    )
    assert [counted, written] == pytest.approx([4 * once] * 2, rel=1e-4)
    assert grouped == pytest.approx(once, rel=0.3)


def test_a_curve_is_found_in_ordered_classes():
    assert last_check(grades(bend=0.5), ordinal=True)[1]["nonlinear"].columns == ["a"]


def test_a_rare_grade_shares_its_coefficients_with_the_others():
    table = grades()
    table.loc[:4, "y"] = 4
    assert "few_events" not in last_check(table, ordinal=True)[1]


def test_overdispersion_is_found_and_group_by_allows_for_it():
    check, warnings = last_check(trials(0.0), trials="n", features=["a"])
    assert (check.name, check.status, warnings) == ("overdispersion", "passed", {})
    check, warnings = last_check(trials(0.6), trials="n", features=["a"])
    assert check.figures["dispersion"] > 2
    assert list(warnings) == ["overdispersed"]
    assert last_check(trials(0.6), trials="n", group_by="id")[1] == {}


def test_other_targets_have_neither_check():
    assert last_check(noisy_table())[0].name == "leakage"
