"""Successes out of trials, held to what R's glm made of targets.csv."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError

from logitd.errors import Refusal
from logitd.exports.document import export_document, import_document
from logitd.model.describe import coefficient_table
from logitd.schemas.bodies import EvaluateOptions
from logitd.schemas.datasets import ReadOptions
from logitd.schemas.limits import Limits
from logitd.training.validation.against import Rival
from logitd.training.validation.evaluation import evaluate
from tests.support.training import estimates, fit

TABLE = Path(__file__).with_name("targets.csv")
RECORDED = json.loads(TABLE.with_name("recorded.json").read_text())
FEATURES = ["age", "dose", "ward"]
FRAME = pd.read_csv(TABLE)
WRITTEN_OUT = FRAME.loc[FRAME.index.repeat(FRAME.n)].assign(
    k=lambda rows: 1 * (rows.groupby(level=0).cumcount() < rows.k)
)
COMPARED = {"log_loss", "roc_auc", "brier", "accuracy", "ks", "calibration_slope"}


def fit_counts(data=TABLE, **params):
    usual = {"target": "k", "trials": "n", "features": FEATURES, "validation": "none"}
    return fit(data, **usual | params)


def evaluated(trained, frame, folder, rival=None, **options):
    frame.to_csv(path := folder / "rows.csv", index=False)
    model, _ = import_document(export_document(trained.model, trained.report), Limits())
    rival = rival and Rival("other", rival.model)
    return evaluate(model, path, ReadOptions(), Limits(), EvaluateOptions(**options), rival)


@pytest.fixture(scope="module")
def trained():
    return fit_counts(validation="kfold")


@pytest.fixture(scope="module")
def written_out():
    return fit_counts(WRITTEN_OUT, trials=None)


TERMS = {"formula": "k ~ ns(age, 3) + log(dose) * ward", "features": None, "offset": "exposure"}


@pytest.mark.parametrize(
    ("name", "target", "params"),
    [
        ("cbind", FRAME.k, {}),
        ("cbind", FRAME.k, {"memory": 10_000}),
        ("cbind", (FRAME.k / FRAME.n).round(2), {}),
        ("cbind", (FRAME.k / FRAME.n).map("{:.1%}".format), {}),
        ("cbind, terms", FRAME.k, TERMS),
    ],
)
def test_it_equals_glm(name, target, params):
    trained, expected = fit_counts(FRAME.assign(k=target), penalty="none", **params), RECORDED[name]
    items, summary = coefficient_table(trained.model)["items"], trained.report.summary
    found = {figure: [item[figure] for item in items] for figure in ("estimate", "std_error")}
    found |= dict(summary.statistics) | dict(summary.fit)
    found |= trained.report.diagnostics.items[-1].figures
    for figure, values in expected.items():
        assert np.ravel(found[figure]) == pytest.approx(values, abs=1e-5), figure
    assert summary.fit.rows == summary.metrics.train.rows == len(FRAME)


def test_it_is_the_model_of_the_trials_written_out(trained, written_out):
    assert trained.model.classes == ("failure", "success")
    assert estimates(trained) == pytest.approx(estimates(written_out), abs=1e-6)
    ours, theirs = (each.report.summary.metrics.train for each in (trained, written_out))
    assert ours.model_dump(include=COMPARED) == pytest.approx(theirs.model_dump(include=COMPARED))
    assert estimates(fit(TABLE, **trained.report.summary.params)) == estimates(trained)


def test_validation_splits_the_trials_of_a_row():
    """Held out whole, a row's level would be one that its fit had never seen."""
    rates = np.random.default_rng(0).uniform(0.05, 0.95, 20)
    frame = {"shop": [f"s{at}" for at in range(20)], "n": 500, "k": (500 * rates).round()}
    metrics = fit_counts(frame, features=["shop"], validation=None).report.summary.metrics
    assert (metrics.validation.rows, np.sum(metrics.validation.confusion_matrix)) == (20, 10_000)
    assert metrics.train.log_loss < metrics.validation.log_loss < 1.02 * metrics.train.log_loss


def test_single_trials_are_plain_rows(written_out):
    trained = fit_counts(WRITTEN_OUT.assign(n=1), validation="holdout")
    assert estimates(trained) == pytest.approx(estimates(written_out))


def test_rows_with_no_target_or_no_trials_are_left_out(trained, tmp_path):
    frame = pd.concat([FRAME[:2].assign(k=[0, None], n=[0, None]), FRAME])
    longer, left_out = (
        fit_counts(frame, features=None, exclude=["grade", "w", "exposure"]),
        {"no_target": 1, "no_trials": 1},
    )
    assert longer.report.summary.fit.rows_left_out == left_out
    assert estimates(longer) == pytest.approx(estimates(trained))
    assert evaluated(trained, frame, tmp_path).rows_left_out == left_out


def test_an_evaluation_counts_every_trial(trained, written_out, tmp_path):
    rivals = fit_counts(features=["age"]), fit_counts(WRITTEN_OUT, trials=None, features=["age"])
    found = evaluated(trained, FRAME.assign(k=FRAME.k / FRAME.n), tmp_path, rivals[0], by="ward")
    expected = evaluated(written_out, WRITTEN_OUT, tmp_path, rivals[1], by="ward")
    for ours, theirs in zip([found, *found.groups], [expected, *expected.groups], strict=True):
        figures = theirs.model_dump(include=COMPARED)
        assert ours.model_dump(include=COMPARED) == pytest.approx(figures, rel=1e-5)
    assert [group.rows for group in found.groups] == list(FRAME.groupby("ward").size())
    assert dict(found.against.log_loss) == pytest.approx(dict(expected.against.log_loss), rel=1e-4)
    with pytest.raises(Refusal, match="need their trials, in 'n'"):
        evaluated(trained, FRAME.drop(columns="n"), tmp_path)


def test_zeros_and_ones_are_read_as_in_training(trained, tmp_path):
    of_shares, rows = fit_counts(FRAME.assign(k=FRAME.k / FRAME.n)), FRAME[:2].assign(k=1, n=5)
    for model, successes in ((trained, 2), (of_shares, 10)):
        assert evaluated(model, rows, tmp_path).per_class["success"].support == successes


@pytest.mark.parametrize(
    ("k", "n", "words"),
    [
        (7, 6, "7 in 'k', out of 6 in 'n'. Successes cannot be more than trials"),
        (1, 0, "more than trials"),
        (-1, 6, "negative"),
        (2.5, 6, "no whole number"),
        (2, 6.5, "6.5 in 'n'"),
        (2, None, "no value in 'n'"),
    ],
)
def test_a_wrong_count_is_refused_by_row(trained, tmp_path, k, n, words):
    frame = FRAME.astype({"k": float, "n": float})
    frame.loc[8, ["k", "n"]] = k, n
    for run in (lambda: fit_counts(frame), lambda: evaluated(trained, frame, tmp_path)):
        with pytest.raises(Refusal, match=f"Row 9 .*{words}"):
            run()


def test_other_refusals_name_the_tables_own_row():
    frame = FRAME.assign(k=FRAME.k / FRAME.n)
    frame.loc[8, ["k", "dose"]] = 0, 0
    with pytest.raises(Refusal, match="Row 9 has 0 in 'dose'"):
        fit_counts(frame, transforms={"dose": "log"})
    frame.loc[20, "k"] = 1.2
    with pytest.raises(Refusal, match=r"Row 21 .*from 0 to 1"):
        fit_counts(frame)


@pytest.mark.parametrize("params", [{"weights": "w"}, {"positive_class": "failure"}])
def test_what_it_cannot_take_is_refused(params):
    with pytest.raises(ValidationError, match="`trials`"):
        fit_counts(**params)


def test_a_row_s_successes_tie_with_its_failures(tmp_path):
    for seed in range(12):
        rng = np.random.default_rng(seed)
        frame = pd.DataFrame(rng.normal(size=(5, 4)).round(2), columns=list("abcd"))
        frame = frame.assign(n=[58, 115, 177, 157, 2000], k=[0, 50, 110, 95, 786])
        trained = fit_counts(frame, features=list("abcd"))
        own, scored = trained.report.summary.metrics.train, evaluated(trained, frame, tmp_path)
        assert (own.roc_auc, own.ks) == pytest.approx((scored.roc_auc, scored.ks))


def test_mcfadden_s_r2_is_that_of_the_trials_written_out():
    grouped, single = fit_counts(), fit_counts(WRITTEN_OUT, trials=None)
    found, expected = (each.report.summary.statistics.mcfadden_r2 for each in (grouped, single))
    assert found == pytest.approx(expected, rel=1e-4)


def test_evaluation_scores_no_row_that_it_leaves_out(tmp_path):
    frame = FRAME.assign(size=FRAME.n)
    frame.loc[[0, 3], ["n", "k", "size"]] = 0
    trained = fit_counts(frame, features=["age", "size"], transforms={"size": "log"})
    assert evaluated(trained, frame, tmp_path, trained).rows == np.count_nonzero(frame.n)
    frame.loc[6, ["n", "k", "size"]] = 1, 1, -1
    with pytest.raises(Refusal, match="Row 7 has -1") as caught:
        evaluated(trained, frame, tmp_path)
    assert caught.value.row == 7
