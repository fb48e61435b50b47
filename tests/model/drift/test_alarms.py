"""Sound rows raise no alarm, and faults are named. A benchmark does the same on real tables."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.stats import chi2_contingency

from logitd.model.columns.reading import read_frame
from logitd.model.drift.report import drift_report
from logitd.model.drift.tally import Tally
from tests.support.training import fit


def table(rows, seed, year=2020):
    rng = np.random.default_rng(seed)
    age, plan = rng.normal(40, 10, rows), rng.choice(["basic", "plus", "pro"], rows)
    days = pd.to_timedelta(rng.integers(0, 365, rows), "D")
    columns = {
        "age": np.where(rng.random(rows) < 0.1, np.nan, age.round(1)),
        "spent": rng.lognormal(3, 1.5, rows).round(2),
        "refund": np.where(rng.random(rows) < 0.9, 0, rng.exponential(50, rows).round()),
        "plan": plan,
        "children": rng.poisson(1.5, rows),
        # A fifth of the rows are alone in their shop.
        "shop": [f"s{n}" for n in rng.zipf(1.3, rows)],
        "joined": (pd.Timestamp(year, 1, 1) + days).strftime("%Y-%m-%d"),
        "y": (rng.logistic(size=rows) < (age - 40) / 10 + (plan == "pro")).astype(int),
    }
    return pd.DataFrame(columns)


def report(model, rows):
    columns = {name: pa.array(cells.tolist(), from_pandas=True) for name, cells in rows.items()}
    frame = read_frame(pa.record_batch(columns), model.specs)
    tally = Tally(model)
    tally.add_scores(frame, model.scores(frame))
    return drift_report(model, tally.counts())


def drifted(model, rows):
    return [item.column for item in report(model, rows).items if item.status == "drifted"]


@pytest.fixture(scope="module")
def model():
    return fit(table(1_000, 0), types={"shop": "categorical"}).model


def test_sound_rows_of_any_number_raise_no_alarm(model):
    population, rng = table(30_000, 1), np.random.default_rng(0)
    sizes = np.geomspace(100, 3_000, 100).astype(int)
    samples = [population, *(population.sample(size, random_state=rng) for size in sizes)]
    assert {report(model, rows).status for rows in samples} == {"ok"}


def test_nor_do_the_training_rows_alone_or_among_new_ones(model):
    own = report(model, table(1_000, 0))
    assert max(each.psi for each in [own.score, *own.items]) < 1e-6
    assert report(model, pd.concat([table(1_000, 0), table(1_000, 1)])).status == "ok"


def test_a_small_table_s_own_chance_is_allowed_for():
    population, large = table(20_000, 99)[["age", "spent", "plan", "y"]], 0
    for seed in range(5):
        found = report(fit(table(60, seed)[population.columns]).model, population)
        assert found.status == "ok"
        large += found.items[0].psi > 0.1
    assert large >= 3


FAULTS = {
    "blank": ("plan", lambda cells: None, "missing_share", 1),
    "unit": ("refund", lambda cells: cells * 100, "out_of_range_share", 0.1),
    "level": ("plan", lambda cells: cells.mask(cells.index % 5 == 0, "new"), "unseen_share", 0.2),
    "shift": ("age", lambda cells: cells + 5, "missing_share", 0.1),
    "part of a step": ("children", lambda cells: cells + 0.6, "missing_share", 0),
    "epoch": ("joined", lambda cells: "1970-01-01", "out_of_range_share", 1),
}


@pytest.mark.parametrize(("column", "change", "share", "expected"), FAULTS.values(), ids=FAULTS)
def test_a_fault_is_named_within_a_thousand_rows(model, column, change, share, expected):
    rows = table(1_000, 2)
    rows[column] = change(rows[column])
    assert drifted(model, rows) == [column]
    assert getattr(report(model, rows).items[0], share) == pytest.approx(expected, abs=0.03)
    assert report(model, rows[:99]).status == "too_few_rows"


def test_a_small_shift_is_no_alarm_however_certain(model):
    rows = table(30_000, 3)
    rows["age"] += 2.3
    [age] = [item for item in report(model, rows).items if item.column == "age"]
    assert age.p_value < 0.001
    assert age.status == "ok"


def test_time_moving_on_is_no_drift_of_a_date(model):
    rows = table(1_000, 4, year=2023)
    assert drifted(model, rows) == []
    assert {item.column: item for item in report(model, rows).items}["joined"].out_of_range_share


def test_the_figures_follow_from_the_histograms(model):
    rows = table(500, 5)
    rows.loc[:99, "plan"] = "pro"
    found = report(model, rows)
    [plan] = [item for item in found.items if item.column == "plan"]
    counts = np.array([each["plan"].value_counts()[plan.bins] for each in (table(1_000, 0), rows)])
    before, now = counts / [[1_000], [500]]
    assert np.allclose([plan.baseline, plan.observed], [before, now])
    assert plan.psi == pytest.approx(((now - before) * np.log(now / before)).sum())
    p_value = chi2_contingency(counts, lambda_="log-likelihood").pvalue
    assert plan.p_value == pytest.approx(p_value * (len(found.items) + 1))


def test_rows_that_the_fit_dropped_are_in_the_baseline():
    columns = ["age", "plan", "y"]
    model = fit(table(3_000, 0)[columns], missing="drop").model
    assert report(model, table(3_000, 1)[columns]).status == "ok"


@pytest.mark.parametrize("params", [{"weights": "n", "weight_kind": "frequency"}, {"trials": "n"}])
def test_rows_may_come_as_a_weighted_table_s_do_or_as_its_weights_say(params):
    rows = table(2_000, 0)[["spent", "plan", "y"]]
    rows["n"] = np.where(rows["plan"] == "pro", 9, 1)
    model = fit(rows, **params).model
    assert report(model, rows).status == "ok"
    assert report(model, rows.loc[rows.index.repeat(rows["n"])]).status == "ok"
    assert drifted(model, rows[rows["plan"] == "basic"]) == ["plan"]


def test_new_texts_are_sound_though_the_model_is_less_sure_of_them():
    def texts(rows, seed, letter="w"):
        rng = np.random.default_rng(seed)
        words = [" ".join(f"{letter}{n}" for n in rng.integers(0, 900, 12)) for _ in range(rows)]
        return pd.DataFrame({"note": words, "y": rng.integers(0, 2, rows)})

    model = fit(texts(600, 0), types={"note": "text"}, alpha=1e-4).model
    assert report(model, texts(3_000, 1)).status == "ok"
    assert drifted(model, texts(200, 2, "other")) == ["note"]
