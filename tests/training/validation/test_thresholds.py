import numpy as np
import pytest

from tests.support.training import fit, noisy_table, predictions


def test_a_tuned_threshold_about_meets_its_rule_on_new_rows():
    trained = fit(noisy_table(1000, intercept=-1), threshold={"recall": 0.9})
    assert trained.model.threshold == trained.report.summary.params["threshold"] < 0.3
    assert trained.report.summary.metrics.validation.recall == pytest.approx(0.9, abs=0.03)
    positives = noisy_table(2000, seed=1, intercept=-1).query("y == 1")
    labelled = [answer["label"] == "1" for answer in predictions(trained, positives)]
    assert np.mean(labelled) == pytest.approx(0.9, abs=0.04)


@pytest.mark.parametrize("validation", ["kfold", "holdout"])
def test_a_rule_is_not_measured_on_the_rows_that_tuned_it(validation):
    """On those, a threshold that takes in every positive row could never miss one."""
    table, params = noisy_table(200), {"threshold": {"recall": 1}, "validation": validation}
    reports = (fit(table, seed=seed, **params).report for seed in range(8))
    assert any(report.summary.metrics.validation.recall < 1 for report in reports)
