import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit

from benchmarks.support.simulated import clean_table
from logitd.core.inference import covariance as core
from logitd.model.describe import coefficient_table
from logitd.model.prediction.predictor import Predictor
from logitd.schemas.predictions import PredictOptions
from tests.support import training

ROWS = 600
RANDOM = np.random.default_rng(0)
TABLE = clean_table(RANDOM, ROWS)
# A category comes first, so that the terms and the matrix are in different orders.
FEATURES = ["region", "age", "score"]
COUNTS, SITES = RANDOM.integers(0, 5, ROWS), RANDOM.integers(0, 40, ROWS)
GRADES = (np.outer(TABLE["score"], [0, 0.5, -1]) + RANDOM.gumbel(size=(ROWS, 3))).argmax(axis=1)
FIGURES = ["estimate", "std_error", "z", "p_value", "ci_low", "ci_high"]


def design(table):
    levels = [table["region"] == name for name in ("north", "south")]
    return np.column_stack([np.ones(len(table["y"])), *levels, table["age"], table["score"]])


def fit(extra=None, **params):
    defaults = {"features": FEATURES, "penalty": "none", "validation": "none"}
    return training.fit(TABLE | (extra or {}), **defaults | params)


def items(trained):
    return coefficient_table(trained.model)["items"]


def by_term(trained, figure):
    return {item["term"]: item[figure] for item in items(trained)}


def assert_same_table(trained, result):
    theirs = [result.params, result.bse, result.tvalues, result.pvalues]
    expected = [np.ravel(each, "F") for each in theirs] + list(result.conf_int().reshape(-1, 2).T)
    found = [[item[figure] for item in items(trained)] for figure in FIGURES]
    np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-9)


def assert_same_statistics(trained, result):
    expected = {
        "deviance": -2 * result.llf,
        "null_deviance": -2 * result.llnull,
        "aic": result.aic,
        "bic": result.bic,
        "mcfadden_r2": result.prsquared,
        "lr_statistic": result.llr,
        "lr_df": result.df_model,
        "lr_p_value": result.llr_pvalue,
    }
    assert trained.report.summary.statistics.model_dump(exclude_none=True) == pytest.approx(
        expected, rel=1e-5
    )


def glm(y, x, **options):
    return sm.GLM(y, x, sm.families.Binomial(), **options)


def test_two_classes_equal_statsmodels():
    trained, result = fit(), sm.Logit(TABLE["y"], design(TABLE)).fit(disp=0)
    assert_same_table(trained, result)
    assert_same_statistics(trained, result)


def test_softmax_equals_statsmodels():
    trained, result = fit({"y": GRADES}), sm.MNLogit(GRADES, design(TABLE)).fit(disp=0)
    assert_same_table(trained, result)
    assert_same_statistics(trained, result)


def test_the_null_model_keeps_the_offset():
    trained = fit(offset="amount")
    result = glm(TABLE["y"], design(TABLE), offset=TABLE["amount"]).fit(tol=1e-12)
    assert_same_table(trained, result)
    assert trained.report.summary.statistics.null_deviance == pytest.approx(result.null_deviance)


def test_without_an_intercept_the_null_model_is_even_odds():
    trained = fit(features=["age", "score"], fit_intercept=False)
    assert_same_table(trained, sm.Logit(TABLE["y"], design(TABLE)[:, 3:]).fit(disp=0))
    statistics = trained.report.summary.statistics
    assert (statistics.null_deviance, statistics.lr_df) == pytest.approx((2 * ROWS * np.log(2), 2))


def test_frequency_weights_equal_the_expanded_table():
    trained = fit({"n": COUNTS}, weights="n", weight_kind="frequency")
    result = sm.Logit(TABLE["y"].repeat(COUNTS), design(TABLE).repeat(COUNTS, 0)).fit(disp=0)
    assert_same_table(trained, result)
    assert_same_statistics(trained, result)


@pytest.mark.filterwarnings("ignore:cov_type not fully supported")
@pytest.mark.parametrize("unit", [1, 1e-3])
def test_sampling_weights_get_robust_errors(unit):
    trained = fit({"w": TABLE["amount"] * unit}, weights="w", weight_kind="sampling")
    model = glm(TABLE["y"], design(TABLE), var_weights=TABLE["amount"])
    assert_same_table(trained, model.fit(cov_type="HC0", tol=1e-12))
    assert trained.report.summary.statistics.aic is None


def test_robust_errors_of_softmax():
    trained = fit({"y": GRADES, "w": np.full(ROWS, 3.0)}, weights="w", weight_kind="sampling")
    assert_same_table(trained, sm.MNLogit(GRADES, design(TABLE)).fit(cov_type="HC0", disp=0))


@pytest.mark.parametrize("chunk", [core.CHUNK_ENTRIES, 60])
@pytest.mark.parametrize(("y", "model"), [(TABLE["y"], sm.Logit), (GRADES, sm.MNLogit)])
def test_group_by_gets_clustered_errors(y, model, chunk, monkeypatch):
    monkeypatch.setattr(core, "CHUNK_ENTRIES", chunk)
    trained = fit({"y": y, "site": SITES}, group_by="site")
    result = model(y, design(TABLE)).fit(cov_type="cluster", cov_kwds={"groups": SITES}, disp=0)
    assert_same_table(trained, result)
    assert "group_by" in trained.report.summary.statistics.reason


@pytest.mark.parametrize(
    ("params", "words"),
    [
        ({"penalty": "l2"}, "penalty: none"),
        ({"penalty": "l1"}, "penalty: none"),
        ({"weights": "amount"}, "weight_kind"),
        ({"class_weight": "balanced"}, "class_weight"),
        ({"max_iter": 1}, "did not converge"),
        ({"solver": "adam", "max_iter": 50, "learning_rate": 0.1}, "solver: auto"),
        ({"group_by": "flag"}, "at least 10 groups"),
        ({"penalty": "firth", "group_by": "amount"}, "independent rows"),
    ],
)
def test_invalid_inference_is_null_with_the_reason(params, words):
    trained = fit(**params)
    for item in items(trained):
        assert {item[figure] for figure in FIGURES[1:]} == {None}
        assert words in item["reason"]
    assert trained.report.summary.statistics.lr_p_value is None


def test_the_levels_of_the_group_column_have_no_clustered_error():
    site = np.char.add("s", (SITES % 12).astype(str))
    errors = by_term(fit({"site": site}, features=["site", "age"], group_by="site"), "std_error")
    assert [term for term, error in errors.items() if error] == ["age"]


def test_a_loose_tolerance_does_not_loosen_inference():
    assert_same_table(fit(tol=0.1), sm.Logit(TABLE["y"], design(TABLE)).fit(disp=0))


@pytest.mark.parametrize(("scale", "shift"), [(1e-12, 0), (1e130, 0), (1e-170, 0), (60, 1.7e9)])
def test_errors_and_intervals_do_not_depend_on_a_column_s_units(scale, shift):
    trained = fit({"age": TABLE["age"] * scale + shift})
    result = sm.Logit(TABLE["y"], design(TABLE)).fit(disp=0)
    np.testing.assert_allclose(list(by_term(trained, "z").values())[1:], result.tvalues[1:], 1e-6)
    intercept = result.t_test([1, 0, 0, -shift / scale, 0])
    assert by_term(trained, "std_error")["(Intercept)"] == pytest.approx(intercept.sd.item())

    row = {"region": "south", "age": 40 * scale + shift, "score": 0.5}
    found = Predictor(trained.model).one(row, PredictOptions(interval=True))["interval"]
    assert found == pytest.approx(expit(result.t_test([1, 0, 1, 40, 0.5]).conf_int()[0]))


def test_only_collinear_terms_lose_their_inference():
    extra = {"twin": 2 * TABLE["age"] + 1, "same": np.full(ROWS, 14.62)}
    trained = fit(extra, features=[*FEATURES, *extra])
    nulls = dict.fromkeys(["age", "twin", "same"])
    assert by_term(trained, "std_error") == pytest.approx(by_term(fit(), "std_error") | nulls)
    assert "determine" in by_term(trained, "reason")["twin"]
    assert trained.report.summary.statistics.lr_df == 4


def test_only_separated_terms_lose_their_inference():
    rare = TABLE["y"] * (np.arange(ROWS) < 30)
    trained = fit({"rare": rare}, features=[*FEATURES, "rare"])
    rest = sm.Logit(TABLE["y"][rare == 0], design(TABLE)[rare == 0]).fit(disp=0)
    *errors, last = by_term(trained, "std_error").values()
    np.testing.assert_allclose(errors, rest.bse, 1e-5)
    assert last is None
    assert "This term separates" in by_term(trained, "reason")["rare"]

    predictor, options = Predictor(trained.model), PredictOptions(interval=True)
    row = {"region": "east", "age": 40, "score": 0}
    expected = expit(rest.t_test([1, 0, 0, 40, 0]).conf_int()[0])
    assert predictor.one(row | {"rare": 0}, options)["interval"] == pytest.approx(expected, 1e-4)
    assert predictor.one(row | {"rare": 1}, options)["interval"] == pytest.approx([0, 1], abs=1e-6)


def test_a_pure_reference_level_spares_the_other_features():
    y = TABLE["y"] * (TABLE["region"] != "east")
    errors, others = by_term(fit({"y": y}), "std_error"), TABLE["region"] != "east"
    rest = sm.Logit(y[others], design(TABLE)[others, 1:]).fit(disp=0)
    assert list(errors.values())[:3] == [None] * 3
    assert list(errors.values())[3:] == pytest.approx(rest.bse[2:], 1e-5)


def test_a_level_that_lacks_one_class_spares_the_other_classes():
    trained = fit({"y": np.where((TABLE["region"] == "south") & (GRADES == 2), 1, GRADES)})
    null = [(item["class"], item["term"]) for item in items(trained) if item["std_error"] is None]
    assert null == [("2", "region=south")]


def test_complete_separation_leaves_no_inference():
    assert "separated" in coefficient_table(fit({"y": TABLE["score"] > 0}).model)["reason"]
