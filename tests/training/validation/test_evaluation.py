import json

import numpy as np
import pytest
from sklearn.metrics import log_loss, roc_auc_score

from logitd.errors import Refusal
from logitd.schemas.bodies import EvaluateOptions
from logitd.schemas.datasets import ReadOptions
from logitd.schemas.limits import Limits
from logitd.training.inputs import spill
from logitd.training.validation import against, evaluation
from logitd.training.validation.against import Rival
from logitd.training.validation.evaluation import evaluate
from tests.support.training import fit, noisy_table, positive_probabilities


@pytest.fixture(scope="module")
def trained():
    return fit(noisy_table().assign(w=2), weights="w")


def evaluated(trained, table, folder, rival=None, **options):
    table.to_csv(folder / "new.csv", index=False)
    asked = EvaluateOptions(**options)
    return evaluate(trained.model, folder / "new.csv", ReadOptions(), Limits(), asked, rival)


@pytest.mark.parametrize("weights", [None, np.arange(400) % 4])
def test_metrics_are_those_of_the_predictions(trained, tmp_path, weights):
    table = noisy_table(seed=1)
    result = evaluated(trained, table if weights is None else table.assign(w=weights), tmp_path)
    arguments = table["y"], positive_probabilities(trained, table)
    assert result.log_loss == pytest.approx(log_loss(*arguments, sample_weight=weights))
    assert result.roc_auc == pytest.approx(roc_auc_score(*arguments, sample_weight=weights))


def test_rows_with_no_target_are_counted(trained, tmp_path):
    table = noisy_table(50).assign(y=lambda t: t["y"].where(t.index > 2))
    result = evaluated(trained, table, tmp_path)
    assert (result.rows, result.rows_left_out) == (47, {"no_target": 3})


@pytest.mark.parametrize("weightless", [1, 50])
def test_rows_of_no_weight_may_have_any_class(trained, tmp_path, monkeypatch, weightless):
    monkeypatch.setattr(spill, "CHUNK_SCORES", 20)
    table = noisy_table(80).assign(w=1)
    table.loc[: weightless - 1, ["y", "w"]] = 7, 0
    assert evaluated(trained, table, tmp_path).rows_left_out == {"zero_weight": weightless}


def test_a_class_that_the_model_lacks_is_refused_with_its_row(trained, tmp_path):
    table = noisy_table(50)
    table.loc[9, "y"] = 7
    with pytest.raises(Refusal) as refusal:
        evaluated(trained, table, tmp_path)
    assert (refusal.value.code, refusal.value.row, refusal.value.column) == (
        "invalid_cell",
        10,
        "y",
    )


@pytest.mark.parametrize("absent", ["y", "b"])
def test_an_absent_column_is_named(trained, tmp_path, absent):
    with pytest.raises(Refusal) as refusal:
        evaluated(trained, noisy_table(50).drop(columns=absent), tmp_path)
    assert refusal.value.column == absent


def test_arrays_stand_for_the_features_in_order(trained, tmp_path):
    table, body = noisy_table(50), tmp_path / "body.json"
    body.write_text(
        json.dumps({"X": table[["a", "b", "g"]].values.tolist(), "y": list(table["y"])})
    )
    result = evaluate(trained.model, body, ReadOptions(), Limits())
    assert result.log_loss == pytest.approx(evaluated(trained, table, tmp_path).log_loss)


def test_cells_that_score_as_the_average_are_counted(trained, tmp_path):
    table = noisy_table(50, seed=1).assign(b=lambda t: t["b"] * 2)
    table.loc[:6, "g"] = "new"
    [warning] = evaluated(trained, table, tmp_path).warnings
    assert (warning.code, warning.columns) == ("unseen_level", ["g"])
    assert "7 of the rows" in warning.detail


def test_another_threshold_labels_the_rows_and_the_groups(trained, tmp_path):
    table = noisy_table(seed=1).assign(site=lambda t: np.array(["s10", "s2", None])[t.index % 3])
    result = evaluated(trained, table, tmp_path, threshold=0.3, by="site")
    table = table.assign(flagged=positive_probabilities(trained, table) >= 0.3)
    assert result.recall == pytest.approx(table["flagged"][table["y"] == 1].mean())
    assert [group.value for group in result.groups] == ["s2", "s10", None]
    for group in result.groups:
        own = table[table["site"].fillna("") == (group.value or "")]
        assert group.log_loss == pytest.approx(evaluated(trained, own, tmp_path).log_loss)
        rates = group.positive_rate, group.flagged_rate
        assert rates == pytest.approx((own["y"].mean(), own["flagged"].mean()))


@pytest.mark.parametrize("by", ["a", "absent"])
def test_groups_need_a_column_with_few_values(trained, tmp_path, by):
    with pytest.raises(Refusal) as refusal:
        evaluated(trained, noisy_table(), tmp_path, by=by)
    assert refusal.value.column == by


def test_a_comparison_is_of_the_two_evaluations(trained, tmp_path):
    lesser = fit(noisy_table(), features=["b"], positive_class="0", validation="none")
    table = noisy_table(seed=1).assign(y=lambda t: t["y"].where(t.index > 2))
    ours = evaluated(trained, table, tmp_path, Rival("m", lesser.model))
    theirs = evaluated(lesser, table, tmp_path, Rival("m", trained.model))
    assert ours.against.log_loss.difference == pytest.approx(ours.log_loss - theirs.log_loss)
    assert ours.against.roc_auc.difference == pytest.approx(ours.roc_auc - theirs.roc_auc)
    assert (ours.against.better, theirs.against.better) == (True, False)
    assert evaluated(trained, table, tmp_path, Rival("m", trained.model)).against.better is None


def test_copies_within_a_group_add_no_certainty(trained, tmp_path):
    rival = Rival("m", fit(noisy_table(), features=["b"], validation="none").model, group_by="id")
    table = noisy_table(100, seed=1)
    once = evaluated(trained, table, tmp_path, rival)
    copies = table.assign(id=table.index).iloc[np.arange(500) % 100]
    often = evaluated(trained, copies, tmp_path, rival)
    assert dict(often.against.log_loss) == pytest.approx(dict(once.against.log_loss))


def test_a_model_of_another_target_is_no_rival(trained, tmp_path):
    other = fit(noisy_table(), target="g", validation="none")
    with pytest.raises(Refusal, match="same target and classes"):
        evaluated(trained, noisy_table(50), tmp_path, Rival("m", other.model))


def test_the_scores_of_many_classes_need_not_fit_in_memory(tmp_path, monkeypatch):
    table = noisy_table(400).assign(y=[f"c{row % 20}" for row in range(400)])
    model, other = (fit(table, validation="none", alpha=alpha).model for alpha in (0.1, 1.0))
    table.sample(10_000, replace=True, random_state=0).to_csv(tmp_path / "new.csv", index=False)
    asked = EvaluateOptions(by="g"), Rival("other", other)
    arguments = model, tmp_path / "new.csv", ReadOptions(), Limits(), *asked
    expected, held = evaluate(*arguments), []

    def compare(rival, sample, *probabilities):
        held.extend(each.flags.owndata for each in probabilities)
        return against.compare(rival, sample, *probabilities)

    monkeypatch.setattr(evaluation, "compare", compare)
    monkeypatch.setattr(spill, "CHUNK_SCORES", 2**15)
    assert evaluate(*arguments, spill.Spill(tmp_path, 2**20)) == expected
    assert held == [False, False]
