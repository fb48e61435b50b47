"""Average marginal effects, against statsmodels and against differences of predictions."""

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from patsy import dmatrix
from statsmodels.miscmodels.ordinal_model import OrderedModel
from statsmodels.tools.numdiff import approx_fprime, approx_hess

from logitd.training.report import margins
from tests.support.training import fit, positive_probabilities
from tests.training.report.births import COUNTED, TABLE, unpenalized

CHANGES = {
    "age": None,
    "lwt": None,
    "race=2": ("race", 1, 2),
    "race=3": ("race", 1, 3),
    "smoke": ("smoke", 0, 1),
}


def figures(trained):
    return {(m.class_, m.term): [m.estimate, m.std_error] for m in trained.report.margins.items}


def difference(predict, term, table=TABLE):
    """By definition, from a function that gives each row's probabilities."""
    if change := CHANGES[term]:
        (column, low, high), step = change, 1
    else:
        column, step = term, 1e-3
        low, high = table[term] - step / 2, table[term] + step / 2
    before, after = (predict(table.assign(**{column: value})) for value in (low, high))
    return np.asarray(after - before).mean(axis=0) / step


def by_delta_method(result, predict, term):
    def average(params):
        return np.atleast_1d(difference(lambda table: predict(params, table), term))

    params = np.asarray(result.params).ravel("F")
    gradient = approx_fprime(params, average, 1e-5, centered=True).reshape(-1, len(params))
    covariance = result.cov_params()
    if isinstance(result.model, OrderedModel):  # Its own Hessian takes steps that rounding spoils.
        covariance = np.linalg.inv(-approx_hess(params, result.model.loglike, 1e-3))
    errors = np.sqrt(np.diag(gradient @ covariance @ gradient.T))
    return np.column_stack([average(params), errors])


@pytest.mark.parametrize("clustered", [False, True])
def test_two_classes_equal_statsmodels(clustered):
    table = TABLE.assign(clinic=TABLE.index % 25)
    ours = {"group_by": "clinic"} if clustered else {}
    theirs = {"cov_type": "cluster", "cov_kwds": {"groups": table.clinic}} if clustered else {}
    found = figures(unpenalized("low ~ ward + age + lwt + smoke", table, **ours))
    result = smf.logit("low ~ ward + age + lwt + smoke", table).fit(disp=0, **theirs)
    expected = result.get_margeff(dummy=True).summary_frame().to_numpy()[:, :2]
    assert [term for _, term in found] == ["ward=west", "age", "lwt", "smoke"]
    assert np.array(list(found.values())) == pytest.approx(expected, rel=1e-6)


def test_many_classes_equal_statsmodels():
    found = figures(unpenalized("stage ~ age + lwt"))
    expected = smf.mnlogit("stage ~ age + lwt", TABLE).fit(disp=0).get_margeff()
    expected = np.column_stack([expected.margeff.T.ravel(), expected.margeff_se.T.ravel()])
    assert np.array(list(found.values())) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("family", ["binary", "softmax", "ordinal"])
def test_margins_go_through_transforms_and_interactions(family):
    target = "low" if family == "binary" else "stage"
    params = {"ordinal": True} if family == "ordinal" else {}
    found = figures(unpenalized(f"{target} ~ factor(race) * age + smoke * log(lwt)", **params))
    x = dmatrix("C(race) * I(age / 30 - 1) + smoke * np.log(lwt / 120)", TABLE)
    first = int(family == "ordinal")
    kind = {"binary": sm.Logit, "softmax": sm.MNLogit}.get(family)
    y, columns = TABLE[target].to_numpy(), np.asarray(x)[:, first:]
    model = kind(y, columns) if kind else OrderedModel(y, columns, distr="logit")
    result, matrices = model.fit(method="newton", disp=0), {}

    def predict(params, table):
        key = table[["race", "age", "smoke", "lwt"]].to_numpy().tobytes()
        if key not in matrices:
            matrices[key] = np.asarray(dmatrix(x.design_info, table))[:, first:]
        return model.predict(params.reshape(result.params.shape, order="F"), matrices[key])

    for term in CHANGES:
        ours = [value for (_, name), value in found.items() if name == term]
        assert np.array(ours) == pytest.approx(by_delta_method(result, predict, term), rel=1e-5)


def test_frequency_weights_count_as_rows():
    formula = "low ~ ward + lwt + age + log(age)"
    weighted = figures(unpenalized(formula, **COUNTED, offset="exposure"))
    repeated = figures(
        unpenalized(formula, TABLE.loc[TABLE.index.repeat(TABLE.w)], offset="exposure")
    )
    assert np.array([*weighted.values()]) == pytest.approx(np.array([*repeated.values()]), rel=1e-6)


def test_a_penalized_fit_has_estimates_alone():
    formula = "low ~ ns(age, 3) * factor(race) + lwt + smoke"
    trained = unpenalized(formula, penalty="l2", class_weight="balanced")
    for item in trained.report.margins.items:
        expected = difference(lambda table: positive_probabilities(trained, table), item.term)
        assert (item.estimate, item.std_error) == (pytest.approx(expected, rel=1e-5), None)
        assert "`penalty: none`" in item.reason
    assert len(trained.report.margins.items) == len(CHANGES)


def test_rows_at_the_end_of_a_curve_count_with_its_slope():
    rng = np.random.default_rng(0)
    x = rng.choice([1, 2, 3], 1_000, p=[0.2, 0.2, 0.6])
    table = {"x": x, "y": (rng.logistic(size=len(x)) < x - 2.5).astype(int)}
    [line], [curve] = (
        unpenalized(formula, table, penalty="l2").report.margins.items
        for formula in ("y ~ x", "y ~ s(x)")
    )
    assert curve.estimate == pytest.approx(line.estimate, rel=0.15)


def test_bands_are_levels():
    bands = {"target": "low", "features": ["dose"], "transforms": {"bins": [3, 6]}}
    found = figures(unpenalized(None, **bands, missing="impute"))
    rates = TABLE.groupby(
        np.where(TABLE.dose.isna(), 3, np.digitize(TABLE.dose, [3, 6]))
    ).low.mean()
    assert [term for _, term in found] == ["dose=[3, 6)", "dose=[6, inf)", "dose=(missing)"]
    assert [estimate for estimate, _ in found.values()] == pytest.approx(list(rates[1:] - rates[0]))


def test_a_separated_term_has_no_error_and_the_others_keep_theirs():
    rare, lwt = unpenalized("low ~ rare + lwt").report.margins.items
    assert (rare.std_error, lwt.reason) == (None, None)
    assert "separates" in rare.reason
    assert lwt.std_error > 0


def test_a_large_table_is_sampled(monkeypatch):
    table = TABLE.sample(3_000, replace=True, random_state=0)
    whole = unpenalized("low ~ factor(race) + lwt", table)
    monkeypatch.setattr(margins, "WORK", 4_000)
    sampled = unpenalized("low ~ factor(race) + lwt", table)
    assert (whole.report.margins.rows, sampled.report.margins.rows) == (3_000, 1_000)
    for key, expected in figures(whole).items():
        assert figures(sampled)[key] == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("formula", ["y ~ x + g", "y ~ x * g", "stage ~ x + g"])
def test_errors_include_that_of_the_sample(monkeypatch, formula):
    rng = np.random.default_rng(0)
    x, g = rng.normal(size=20_000), rng.integers(0, 2, 20_000)
    latent = 3 * x + 2 * g + rng.logistic(size=len(x))
    table = {"x": x, "g": g, "y": (latent > 0).astype(int), "stage": np.digitize(latent, [-1, 2])}
    whole = figures(unpenalized(formula, table))
    monkeypatch.setattr(margins, "WORK", 1)
    monkeypatch.setattr(margins, "FEWEST_ROWS", 100)
    sampled = unpenalized(formula, table)
    assert sampled.report.margins.rows == 100
    for key, (estimate, error) in figures(sampled).items():
        assert abs(estimate - whole[key][0]) < 3 * error
        if key[1] == "g":
            assert 2 * whole[key][1] < error < 10 * whole[key][1]


@pytest.mark.parametrize("reference", "123")
def test_a_margin_that_needs_an_empty_cell_has_no_estimate(reference):
    table = TABLE[(TABLE.race != 3) | (TABLE.smoke == 0)]
    params = {"penalty": "none", "validation": "none", "reference_levels": {"race": reference}}
    trained = fit(table, target="low", formula="low ~ factor(race) * smoke + age", **params)
    found = {item.term: item for item in trained.report.margins.items}
    assert (found["smoke"].estimate, found["smoke"].reason) == (None, margins.NOT_ESTIMABLE)
    assert found["age"].std_error > 0


@pytest.mark.parametrize("seed", [0, 1])
def test_a_sample_of_rows_misses_no_heavy_one(seed):
    rng = np.random.default_rng(3)
    x, n = np.append([4, 4.5, 5, 3.5], rng.normal(size=12_000)), np.repeat([12_000, 1], [4, 12_000])
    table = {"x": x, "n": n, "y": rng.binomial(n, 1 / (1 + np.exp(-x)))}
    trained = fit(table, trials="n", seed=seed, validation="none")
    p, slope = positive_probabilities(trained, {"x": x}), trained.model.coefficients[0, 0]
    expected = slope * np.average(p * (1 - p), weights=n)
    assert trained.report.margins.items[0].estimate == pytest.approx(expected, rel=0.02)
