"""Effects: that they are the model's own log-odds, taken apart."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.special import logit, ndtri

from logitd.model.effects import listing
from logitd.model.effects.listing import effects_of
from tests.support.training import estimates, fit, noisy_table, positive_probabilities
from tests.training.report.births import COUNTED, TABLE, unpenalized


def by_name(effects):
    return {item.name: item for item in effects.items}


def curve(item):
    return {tuple(point.values): point.effect for point in item.points}


def test_a_line_and_a_category_are_measured_from_the_weighted_average():
    table = noisy_table().assign(w=np.arange(400) % 3 + 1.0)
    trained = fit(table, weights="w", validation="none")
    effects, b = trained.report.effects, estimates(trained)
    parts = {"a": table.a * b["a"], "b": table.b * b["b"], "g": ("g=" + table.g).map(b)}
    parts = {name: part - np.average(part, weights=table.w) for name, part in parts.items()}
    sizes = {name: np.average(part.abs(), weights=table.w) for name, part in parts.items()}
    assert [item.name for item in effects.items] == sorted(sizes, key=sizes.get, reverse=True)
    assert (effects.total, effects.rows) == (3, 400)
    for item in effects.items:
        expected = dict(zip(table[item.name], parts[item.name], strict=True))
        assert item.importance == pytest.approx(sizes[item.name])
        assert sum(point.share for point in item.points) == pytest.approx(1)
        for point in item.points:
            assert (point.effect, point.low) == (pytest.approx(expected[point.values[0]]), None)


@pytest.mark.parametrize(
    "params",
    [
        {"degree": 3},
        {"transforms": {"spline": 2}, "interactions": [["a", "g"], ["b", "a", "g"]]},
        {"transforms": {"a": {"bins": [2, 3]}, "b": "log"}, "interactions": [["a", "b"]]},
        {"transforms": "smooth", "interactions": [["a", "b"], ["g", "a"]]},
    ],
    ids=str,
)
def test_effects_add_up_to_the_log_odds(params):
    table = noisy_table()
    table = table.assign(a=table.a.round().clip(-1, 1) + 2, b=(table.b / 15).round().clip(2, 4))
    table.loc[::9, "b"] = np.nan
    trained = fit(table, validation="none", **params)
    scores = logit(positive_probabilities(trained, table))
    cells, total = table.astype(object).where(table.notna(), None), 0
    for item in trained.report.effects.items:
        own = np.array([curve(item)[tuple(row)] for row in cells[item.columns].to_numpy()])
        assert item.importance == pytest.approx(np.abs(own).mean())
        assert sum(p.share * p.effect for p in item.points) == pytest.approx(0, abs=1e-9)
        total += own
    assert total == pytest.approx(scores - scores.mean(), abs=1e-8)


def test_no_effect_depends_on_a_numbers_zero_or_on_the_reference_level():
    first = unpenalized("low ~ age * ward").report.effects
    moved = TABLE.assign(age=TABLE.age + 1990)
    second = unpenalized("low ~ age * ward", moved, reference_levels={"ward": "west"})
    for name, item in by_name(second.report.effects).items():
        expected = [(point.effect, point.low) for point in by_name(first)[name].points]
        found = [(point.effect, point.low) for point in item.points]
        assert np.array(found) == pytest.approx(np.array(expected), abs=1e-6)


def test_intervals_of_many_classes_follow_from_statsmodels_covariance():
    effects = unpenalized("stage ~ age + log(age)").report.effects
    covariance = smf.mnlogit("stage ~ age + np.log(age)", TABLE).fit(disp=0).cov_params().to_numpy()
    assert sorted(item.class_ for item in effects.items) == ["1", "2"]
    for item in effects.items:
        own = slice(3 * int(item.class_) - 2, 3 * int(item.class_))
        for point in item.points:
            [age] = point.values
            x = np.array([age - TABLE.age.mean(), np.log(age) - np.log(TABLE.age).mean()])
            reach = ndtri(0.975) * np.sqrt(x @ covariance[own, own] @ x)
            assert point.high - point.effect == pytest.approx(reach, rel=1e-5)


def test_a_separated_feature_has_no_interval():
    found = by_name(unpenalized("low ~ rare + lwt").report.effects)
    assert found["rare"].points[0].low is None
    assert found["lwt"].points[0].low is not None


@pytest.fixture(scope="module")
def mixed():
    table = noisy_table()
    table["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(400), "D")
    table.loc[::50, "day"] = None
    table["note"] = np.where(table.y, "paid in full", "the card was declined")
    return fit(table, types={"note": "text"}, validation="none")


def test_a_date_has_a_trend_and_cycles_and_a_text_has_words(mixed):
    found = by_name(mixed.report.effects)
    assert [found["day"].points[end].values for end in (0, -1)] == [["2024-01-02"], [None]]
    assert (found["day:month"].columns, found["day:month"].kinds) == (["day"], ["level"])
    assert found["day:weekday"].points[0].values == ["Mon"]
    assert mixed.report.effects.items[0].kinds == ["word"]
    assert curve(found["note"])[("paid",)] > 0 > curve(found["note"])[("declined",)]


def test_without_its_rows_a_model_gives_what_it_knows(mixed):
    known, alone = by_name(mixed.report.effects), effects_of(mixed.model)
    assert (alone.rows, set(by_name(alone))) == (None, set(known))
    alone = by_name(alone)
    assert alone["g"] == known["g"]
    assert (alone["a"].importance, alone["a"].points[0].share) == (None, None)
    for end in (0, -1):
        assert alone["a"].points[end].effect == pytest.approx(known["a"].points[end].effect)


def test_a_large_model_lists_a_bounded_number_of_points(monkeypatch):
    monkeypatch.setattr(listing, "MOST_POINTS", 60)
    monkeypatch.setattr(listing, "MOST_EFFECTS", 3)
    table = noisy_table(6_000).assign(city=lambda t: "c" + (t.index % 200).astype(str))
    effects = fit(table, validation="none").report.effects
    assert (len(effects.items), effects.total, effects.rows) == (3, 4, 5_000)
    assert all(len(item.points) <= 50 for item in effects.items)
    monkeypatch.setattr(listing, "MOST_POINTS", 1)
    assert [bool(i.points) for i in fit(noisy_table()).report.effects.items] == [True, False, False]


@pytest.mark.parametrize("target", ["low", "stage"])
def test_lines_have_the_effects_that_any_other_component_would(monkeypatch, target):
    arguments = f"{target} ~ age + ward + lwt + smoke", TABLE
    together = unpenalized(*arguments, **COUNTED).report.effects
    lines = listing.Lines
    monkeypatch.setattr(listing, "Lines", lambda e, rows: lines(e, replace(rows, count=None)))
    alone = unpenalized(*arguments, **COUNTED).report.effects
    for found, expected in zip(together.items, alone.items, strict=True):
        assert (found.name, found.class_) == (expected.name, expected.class_)
        assert found.importance == pytest.approx(expected.importance)
        for point, other in zip(found.points, expected.points, strict=True):
            assert point.values == other.values
            assert dict(point, values=None) == pytest.approx(dict(other, values=None))
