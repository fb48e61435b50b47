import numpy as np
import pytest

from tests.support.training import estimates, fit, noisy_table, warning_codes


def validation(trained):
    return trained.report.summary.metrics.validation


@pytest.mark.parametrize(
    ("rows", "kind", "held_out"), [(300, "kfold", 300), (5000, "holdout", 1000)]
)
def test_the_default_depends_on_size_and_the_model_uses_all_rows(rows, kind, held_out):
    table = noisy_table(rows)
    trained = fit(table)
    assert trained.report.summary.params["validation"] == kind
    assert validation(trained).rows == held_out
    assert estimates(trained) == estimates(fit(table, validation="none"))


def test_a_level_for_each_row_is_memorized_in_training_and_of_no_use_held_out():
    rng = np.random.default_rng(0)
    table = {"tag": [f"t{n}" for n in range(400)], "y": rng.integers(0, 2, 400)}
    metrics = fit(table, features=["tag"], alpha=1e-4).report.summary.metrics
    assert metrics.train.roc_auc == 1
    assert metrics.validation.roc_auc < 0.6


def test_groups_are_never_split():
    rng = np.random.default_rng(0)
    person = np.arange(600) // 6
    table = {"person": [f"p{n}" for n in person], "y": rng.integers(0, 2, 100)[person]}
    assert validation(fit(table, features=["person"])).roc_auc > 0.95
    assert validation(fit(table, features=["person"], group_by="person")).roc_auc < 0.65


@pytest.mark.parametrize("kind", [None, "kfold"])
def test_the_latest_rows_validate(kind):
    table = noisy_table(600).assign(day=np.random.default_rng(1).permutation(600))
    table.loc[table["day"] >= 480, "y"] = 1 - table["y"]
    held_out = validation(fit(table, order_by="day", validation=kind))
    if kind is None:
        assert (held_out.rows, held_out.roc_auc < 0.35) == (120, True)
    else:
        assert (held_out.rows, held_out.roc_auc > 0.55) == (500, True)


def test_a_class_with_one_row_trains_and_is_never_held_out():
    trained = fit({"x": [1, 2, 3, 2, 1, 6, 7, 5, 7, 9.5], "y": list("aaaaabbbbc")})
    assert trained.model.classes == ("a", "b", "c")
    assert validation(trained).per_class["c"].support == 0


def test_five_rows_train_without_validation_and_say_so():
    trained = fit({"x": [1.5, 2, 3, 4, 2.5], "y": [0, 0, 1, 1, 1]}, alpha="cv", threshold="f1")
    assert validation(trained) is None
    assert {"not_validated", "threshold_unmet"} <= warning_codes(trained).keys()


def test_rows_sorted_by_label_validate_as_well_as_shuffled_ones():
    table = noisy_table(600)
    ordered = validation(fit(table.sort_values("y")))
    assert ordered.log_loss == pytest.approx(validation(fit(table)).log_loss, abs=0.02)


def test_the_seed_decides_the_folds():
    losses = [validation(fit(noisy_table(200), seed=seed)).log_loss for seed in (1, 1, 2)]
    assert losses[0] == losses[1] != losses[2]


def test_a_model_that_does_no_better_than_the_base_rate_says_so():
    table = noisy_table(100)
    assert "no_skill" not in warning_codes(fit(table))
    shuffled = fit(table.assign(y=np.random.default_rng(0).permutation(table["y"])))
    assert validation(shuffled).log_loss > validation(shuffled).base_log_loss
    assert "no_skill" in warning_codes(shuffled)


@pytest.mark.parametrize("params", [{}, {"validation": "holdout"}, {"alpha": "cv"}])
def test_a_table_of_counts_validates_like_the_rows_that_it_counts(params):
    rows = noisy_table(4000).assign(a=lambda t: (t["a"] > 0) * 1)[["a", "g", "y"]]
    counts = rows.value_counts().reset_index()
    counted = validation(fit(counts, weights="count", weight_kind="frequency", **params))
    assert counted.log_loss == pytest.approx(validation(fit(rows, **params)).log_loss, abs=0.03)
    assert counted.rows == len(counts) == 12


def test_folds_are_used_when_they_are_given():
    assert validation(fit(noisy_table(5000), folds=2)).rows == 5000
