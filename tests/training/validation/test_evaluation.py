import json

import numpy as np
import pytest
from sklearn.metrics import log_loss, roc_auc_score

from logitd.errors import Refusal
from logitd.schemas.datasets import ReadOptions
from logitd.schemas.limits import Limits
from logitd.training.validation.evaluation import evaluate
from tests.support.training import fit, noisy_table, positive_probabilities


@pytest.fixture(scope="module")
def trained():
    return fit(noisy_table().assign(w=2), weights="w")


def evaluated(trained, table, folder):
    table.to_csv(folder / "new.csv", index=False)
    return evaluate(trained.model, folder / "new.csv", ReadOptions(), Limits())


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
