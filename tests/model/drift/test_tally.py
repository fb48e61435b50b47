import gc
import tracemalloc

import msgspec
import numpy as np
import pandas as pd
import pytest

from logitd.errors import Refusal
from logitd.model.drift.report import drift_report
from logitd.model.drift.tally import Tally
from logitd.model.prediction.predictor import Predictor
from logitd.model.storage import dump_model, load_model
from logitd.schemas.predictions import PredictOptions
from tests.support.training import fit, noisy_table

KINDS = {
    "size": lambda rng: int(rng.integers(0, 6)) / 10,
    "town": lambda rng: f"t{rng.integers(0, 5)}",
    "day": lambda rng: f"2024-0{rng.integers(1, 9)}-1{rng.integers(0, 9)}",
    "note": lambda rng: " ".join(rng.choice(["red", "green", "blue", "grey"], 3)),
}
ODD = {"size": 99, "town": "elsewhere", "day": "1999-01-01", "note": "nothing known"}


def some_rows(count, seed, gaps=0.0, odd=0.0):
    rng = np.random.default_rng(seed)

    def cell(name):
        luck = rng.random()
        return None if luck < gaps else ODD[name] if luck < gaps + odd else KINDS[name](rng)

    return [{name: cell(name) for name in KINDS} for _ in range(count)]


def counted(model, requests):
    predictor, tally = Predictor(model), Tally(model)
    for rows in requests:
        predictor.many(rows, tally=tally)
    return tally.counts()


@pytest.mark.parametrize(("gaps", "classes"), [(0, 2), (0.1, 3)])
def test_rows_count_the_same_alone_and_together(gaps, classes, monkeypatch):
    monkeypatch.setattr("logitd.model.drift.tally.WAITING_CELLS", 0)
    monkeypatch.setattr("logitd.model.drift.tally.FEWEST_WAITING", 128)
    table = pd.DataFrame(some_rows(200, 0, gaps)).assign(y=np.arange(200) % classes)
    model = fit(table, types={"note": "text"}, alpha=0.01, validation="none").model
    rows = some_rows(300, 1, gaps=0.2, odd=0.1)
    together = counted(model, [rows])
    assert counted(model, [[row] for row in rows]).tolist() == together.tolist()
    assert counted(model, [rows[:100], rows[100:200], rows[200:]]).tolist() == together.tolist()
    assert counted(model, [rows * 7]).tolist() == (7 * together).tolist()

    found = drift_report(model, together)
    assert found.rows == len(rows)
    assert {item.column for item in found.items} == set(KINDS)
    for item in found.items:
        cells = [row[item.column] for row in rows]
        assert item.missing_share == cells.count(None) / len(rows)
        odd = item.unseen_share + item.out_of_range_share
        assert odd == cells.count(ODD[item.column]) / len(rows)


@pytest.fixture(scope="module")
def wide():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(150, 70))).add_prefix("x")
    table.loc[0, "x2"] = None
    model = fit(table.assign(y=np.arange(150) % 2), alpha=0.1, validation="none").model
    return model, (table[1:] * 2).to_dict("records")


def test_so_do_the_rows_of_a_wide_model(wide):
    model, rows = wide
    rows = [*rows, rows[0] | {"x2": None, "x5": None}]
    assert counted(model, [[row] for row in rows]).tolist() == counted(model, [rows]).tolist()


@pytest.mark.parametrize(("explain", "requests"), [(False, 500), (True, 25)])
def test_the_rows_that_wait_are_bounded_by_their_cells(wide, explain, requests, monkeypatch):
    monkeypatch.setattr("logitd.model.drift.tally.MOST_WAITING_CELLS", 5000)
    (model, rows), options = wide, PredictOptions(explain=explain)
    predictor, tally = Predictor(model), Tally(model)
    predictor.one(rows[0], options, tally)
    tally.counts()
    tracemalloc.start()
    for _ in range(requests):
        predictor.one(rows[0], options, tally)
    gc.collect()
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 2 * 8 * 5000
    assert tally.counts()[0] == 1 + requests


@pytest.fixture(scope="module")
def model():
    return fit(noisy_table().round(1), validation="none").model


def test_numbers_rounded_to_32_bits_keep_their_bins(model):
    table = noisy_table().round(1)
    rounded = table.astype({"a": np.float32, "b": np.float32})
    exact, near = (counted(model, [each.to_dict("records")]) for each in (table, rounded))
    assert drift_report(model, near).items == drift_report(model, exact).items


def test_a_request_that_is_refused_counts_for_nothing(model):
    predictor, tally, row = Predictor(model), Tally(model), {"a": 1, "b": 50, "g": "p"}
    with pytest.raises(Refusal):
        predictor.many([row, row | {"a": "much"}], tally=tally)
    assert not tally.counts().any()


@pytest.mark.parametrize(
    ("at", "change"),
    [
        (0, {"column": "absent"}),
        (0, {"edges": [2, 1]}),
        (0, {"edges": [1e9]}),
        (0, {"edges": []}),
        (2, {"edges": [0, 1, 7]}),
        (1, {"column": "a"}),
        (3, {"training": {"rows": 0, "shares": [1]}}),
    ],
)
def test_a_stored_baseline_must_fit_its_model(model, at, change):
    document = msgspec.json.decode(dump_model(model))
    assert load_model(msgspec.json.encode(document)).drift_baseline == model.drift_baseline
    document["model"]["drift_baseline"][at] |= change
    with pytest.raises(Refusal, match="baseline"):
        load_model(msgspec.json.encode(document))
