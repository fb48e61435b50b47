"""A scorecard's points, however they are asked for, are the sum of its exported card's lines."""

import csv
import io

import msgspec
import numpy as np
import onnxruntime
import pandas as pd
import pytest
from scipy.special import logit

from logitd.errors import Refusal
from logitd.exports.onnx import export_onnx
from logitd.exports.scorecard import export_scorecard
from logitd.model.prediction.files import score_file
from logitd.model.storage import dump_model, load_model
from logitd.schemas.datasets import ReadOptions
from logitd.schemas.limits import Limits
from logitd.schemas.predictions import PredictOptions
from tests.exports.scoring import run_duckdb, run_postgresql, run_sqlite
from tests.support.predicting import Predictor
from tests.support.training import fit, noisy_table, positive_probabilities

FEATURES = ["a", "b", "g", "flag"]
REQUEST = {
    "transforms": "bins",
    "monotone": {"a": "increasing", "b": "decreasing"},
    "scorecard": {"points": 500, "odds": 10, "double_every": 40},
    "validation": "none",
}


def loans(seed=0):
    table = noisy_table(600, seed).replace({"g": {"p": "=1+1"}})
    return table.assign(flag=(table.index % 40 == 0) * 1, a=table["a"].where(table.index % 11 > 0))


@pytest.fixture(scope="module")
def trained():
    return fit(loans().assign(w=1 + np.arange(600) % 3), weights="w", **REQUEST)


@pytest.fixture(scope="module")
def new():
    table = loans(1)[FEATURES][:80].astype(object)
    table.loc[3, "g"], table.loc[4, "g"], table.loc[5, "b"] = "unseen", None, None
    return table.where(table.notna(), None)


def card_of(model):
    return pd.DataFrame(csv.DictReader(io.StringIO(export_scorecard(model).decode())))


def line_of(card, feature, cell):
    lines = card[card["feature"] == feature].set_index("band")
    if cell is None or isinstance(cell, str):
        band = {None: "(missing)", "unseen": "(unseen)", "=1+1": "'=1+1"}.get(cell, cell)
        return lines.loc[band]
    bands = (band for band in lines.index if "," in band)
    return lines.loc[next(band for band in bands if cell < float(band[:-1].split(",")[1]))]


def by_hand(model, table):
    card = card_of(model)
    return pd.DataFrame({f: [int(line_of(card, f, c)["points"]) for c in table[f]] for f in table})


def test_points_follow_the_scale_to_within_rounding(trained, new):
    exact = 500 + 40 * (-logit(positive_probabilities(trained, new)) - np.log(10)) / np.log(2)
    assert np.abs(by_hand(trained.model, new).sum(axis=1) - exact).max() <= len(FEATURES) / 2


def test_every_way_of_predicting_adds_up_the_card(trained, new, tmp_path, postgres_url):
    model = load_model(dump_model(trained.model))
    expected, columns = by_hand(model, new).sum(axis=1).tolist(), new.to_dict("list")
    predictor, rows = Predictor(model), new.to_dict("records")
    assert [predictor.one(row)["points"] for row in rows] == expected
    assert [answer["points"] for answer in predictor.many(rows)] == expected
    assert predictor.by_column(columns)[3].tolist() == expected
    for run in (run_sqlite, run_duckdb, lambda *given: run_postgresql(*given, postgres_url)):
        names, answers = run(model, columns)
        assert [row[names.index("points")] for row in answers] == expected
    tensors = {name: np.array(columns[name], float) for name in ("a", "b", "flag")}
    tensors["g"] = np.array([cell or "" for cell in columns["g"]], object)
    session = onnxruntime.InferenceSession(export_onnx(model))
    assert session.run(["points"], tensors)[0].tolist() == expected

    new.to_csv(source := tmp_path / "new.csv", index=False)
    options = PredictOptions(reasons=2)
    rest = {"format": "csv", "read": ReadOptions(), "keep": [], "limits": Limits()}
    score_file(model, source, tmp_path / "scores.csv", options=options, **rest)
    scores = pd.read_csv(tmp_path / "scores.csv")
    assert scores["points"].tolist() == expected
    listed = [row.dropna().tolist() for _, row in scores[["reason_1", "reason_2"]].iterrows()]
    assert listed == [answer["reasons"] for answer in predictor.many(rows, options)]


def test_a_feature_with_no_effect_still_gives_its_points(new):
    model = fit(loans(), penalty="l1", alpha=0.02, **REQUEST).model
    assert "flag" in model.unused
    names, answers = run_sqlite(model, new.to_dict("list"))
    expected = by_hand(model, new).sum(axis=1).tolist()
    assert [row[names.index("points")] for row in answers] == expected


def test_the_card_is_monotone_and_describes_the_training_rows(trained):
    card, table = card_of(trained.model), loans().assign(w=1 + np.arange(600) % 3)
    bands = (
        card[card["band"].str.contains(",")].astype({"points": int}).groupby("feature")["points"]
    )
    assert bands.size().min() >= 2
    assert bands.get_group("a").is_monotonic_decreasing
    assert bands.get_group("b").is_monotonic_increasing
    weights, own = table.groupby("y")["w"].sum(), table[table["g"] == "q"].groupby("y")["w"].sum()
    expected = own.sum() / weights.sum(), own[1] / own.sum(), -np.diff(np.log(own / weights))[0]
    line = line_of(card, "g", "q")[["share", "positive_rate", "woe"]].astype(float)
    assert tuple(line) == pytest.approx(expected)


def test_trials_count_as_rows_on_the_card():
    table = pd.DataFrame({"g": ["p", "q"] * 10, "y": [1, 4] * 10, "n": [10, 5] * 10})
    card = card_of(fit(table, trials="n", scorecard={}, validation="none").model)[:2]
    figures = card[["share", "positive_rate"]].astype(float)
    np.testing.assert_allclose(figures, [[2 / 3, 0.1], [1 / 3, 0.8]])


def test_reasons_are_the_points_furthest_below_average(trained, new):
    card = card_of(trained.model).astype({"points": int, "share": float})
    averages = (card["points"] * card["share"]).groupby(card["feature"]).sum()
    lost = averages - by_hand(trained.model, new)
    expected = [list(row[row > 0].nlargest(3).index) for _, row in lost.iterrows()]
    answers = Predictor(trained.model).many(new.to_dict("records"), PredictOptions(reasons=3))
    assert [answer["reasons"] for answer in answers] == expected
    assert {len(each) for each in expected} >= {1, 2, 3}


def test_reasons_of_other_models_follow_their_explanations():
    predictor = Predictor(fit(noisy_table(), validation="none").model)
    options = PredictOptions(reasons=5, explain=True)
    for answer in predictor.many(noisy_table(20).to_dict("records"), options):
        parts = pd.Series(answer["explanation"]["contributions"])
        assert answer["reasons"] == list(parts[parts > 0].nlargest(5).index)
    many = Predictor(fit(noisy_table(), target="g", validation="none").model)
    with pytest.raises(Refusal, match="positive class of two"):
        many.one({"a": 0, "b": 0, "y": 0}, options)


@pytest.mark.parametrize(
    ("params", "column"),
    [
        ({"transforms": {"a": "bins"}}, "b"),
        ({"transforms": {"a": "smooth", "b": "bins"}}, "a"),
        ({"formula": "y ~ g * flag"}, "g"),
        ({"target": "g", "transforms": "bins"}, "g"),
    ],
)
def test_what_no_card_can_hold_is_refused_by_name(params, column):
    with pytest.raises(Refusal, match="`scorecard`") as refusal:
        fit(loans(), scorecard={}, **params)
    assert refusal.value.column == column


def test_an_import_with_another_models_card_is_refused(trained):
    document = msgspec.json.decode(dump_model(trained.model))
    document["model"]["scorecard"]["cards"].pop()
    with pytest.raises(Refusal, match="scorecard"):
        load_model(msgspec.json.encode(document))


@pytest.mark.parametrize("usual", [0, 1])
def test_a_missing_flag_scores_as_its_commoner_value(usual):
    table = noisy_table(600).assign(flag=lambda t: np.where(t["a"] > 1, 1 - usual, usual))
    card = fit(table, features=["flag"], scorecard={}, validation="none")
    missing, common, rare = positive_probabilities(card, {"flag": [None, usual, 1 - usual]})
    assert missing == common != rare
