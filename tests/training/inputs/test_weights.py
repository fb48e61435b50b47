import numpy as np
import pytest
import statsmodels.api as sm

from logitd.errors import Refusal
from tests.support.training import (
    estimates,
    fit,
    noisy_table,
    positive_probabilities,
    predictions,
)


def test_integer_weights_equal_repeated_rows():
    table = noisy_table(200)
    table.loc[::9, "b"] = np.nan
    weights = np.random.default_rng(1).integers(0, 5, 200)
    weighted = fit(table.assign(w=weights), weights="w", tol=1e-10)
    repeated = fit(table.loc[table.index.repeat(weights)], tol=1e-10)
    assert estimates(weighted) == pytest.approx(estimates(repeated), abs=1e-7)
    ours, theirs = (each.report.summary.metrics.train for each in (weighted, repeated))
    for name in ("log_loss", "accuracy", "roc_auc", "average_precision", "brier"):
        assert getattr(ours, name) == pytest.approx(getattr(theirs, name))
    assert weighted.report.summary.fit.rows_left_out == {"zero_weight": (weights == 0).sum()}


def test_equal_small_weights_are_no_weights():
    table = noisy_table()
    weighted = fit(table.assign(w=0.001), weights="w")
    assert estimates(weighted) == pytest.approx(estimates(fit(table)), abs=1e-6)


@pytest.mark.parametrize("params", [{}, {"alpha": "cv"}, {"penalty": "none"}])
def test_the_scale_of_sampling_weights_changes_nothing(params):
    table, weights = noisy_table(100), np.random.default_rng(1).uniform(0.2, 3, 100)
    plain, scaled = (
        fit(table.assign(w=weights * scale), weights="w", weight_kind="sampling", **params)
        for scale in (1, 1000)
    )
    assert estimates(scaled) == pytest.approx(estimates(plain), rel=1e-6)
    ours, theirs = scaled.report.summary, plain.report.summary
    assert ours.statistics.deviance == pytest.approx(theirs.statistics.deviance)
    assert ours.metrics.validation.log_loss == pytest.approx(theirs.metrics.validation.log_loss)


@pytest.mark.parametrize(("weight", "code"), [(-1, "invalid_cell"), (np.nan, "missing_value")])
def test_a_bad_weight_is_refused_with_its_row(weight, code):
    table = noisy_table(50).assign(w=1.0)
    table.loc[6, "w"] = weight
    with pytest.raises(Refusal) as refusal:
        fit(table, weights="w")
    assert (refusal.value.code, refusal.value.row, refusal.value.column) == (code, 7, "w")


def test_an_offset_is_added_in_the_fit_and_in_predictions():
    table = noisy_table()
    trained = fit(table, features=["b"], offset="a", penalty="none")
    family = sm.families.Binomial()
    peer = sm.GLM(table["y"], sm.add_constant(table["b"]), family, offset=table["a"]).fit()
    assert positive_probabilities(trained, table) == pytest.approx(peer.fittedvalues, abs=1e-8)


def test_balanced_classes_raise_recall_and_keep_the_base_rate():
    table = noisy_table(4000, intercept=-4.2)
    plain, balanced = fit(table), fit(table, class_weight="balanced")
    recalls = [each.report.summary.metrics.validation.recall for each in (plain, balanced)]
    assert recalls[0] < 0.1 < 0.6 < recalls[1]
    probabilities = positive_probabilities(balanced, table)
    assert probabilities.mean() == pytest.approx(table["y"].mean(), abs=1e-6)
    labelled = [answer["label"] == "1" for answer in predictions(balanced, table)]
    assert labelled == list(probabilities >= balanced.report.summary.threshold)


@pytest.mark.parametrize("penalty", ["l2", "none"])
def test_a_map_of_class_weights_moves_labels_and_keeps_each_class_its_share(penalty):
    table = noisy_table()
    answers = predictions(fit(table, target="g", class_weight={"q": 20}, penalty=penalty), table)
    assert np.mean([answer["label"] == "q" for answer in answers]) > 0.95
    mean = np.mean([answer["probabilities"]["q"] for answer in answers])
    assert mean == pytest.approx((table["g"] == "q").mean(), abs=1e-6)
