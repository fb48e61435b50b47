import json

import numpy as np
import pytest
from scipy.special import expit
from statsmodels.stats.outliers_influence import variance_inflation_factor

from benchmarks.support.simulated import FAULTS, clean_table
from logitd.training.diagnostics.leakage import _screen
from tests.support.training import fit


@pytest.fixture
def random():
    return np.random.default_rng(0)


def report(table, **params):
    found = fit(table, **{"validation": "holdout"} | params).report
    json.dumps(found.diagnostics.model_dump(), allow_nan=False)
    return found


def warned(table, **params):
    """The columns of each warning about an assumption."""
    warnings = report(table, **params).summary.warnings
    return {each.code: set(each.columns) for each in warnings if each.code in FAULTS}


def check(name, table, **params):
    return next(each for each in report(table, **params).diagnostics.items if each.name == name)


def flips(random, scores):
    return random.binomial(1, expit(scores))


@pytest.mark.parametrize("rows", [300, 2_000, 60_000])
def test_a_clean_table_passes_every_check(random, rows):
    found = report(clean_table(random, rows), penalty="none")
    assert [each.status for each in found.diagnostics.items] == ["passed"] * 7
    assert found.summary.warnings == []


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"alpha": 1.0},
        {"penalty": "l1", "alpha": 0.1},
        {"class_weight": {"1": 9}},
        {"degree": 3},
        {"weights": "amount", "weight_kind": "sampling"},
        {"max_iter": 1},
    ],
)
def test_no_way_of_fitting_makes_a_clean_table_look_faulty(random, params):
    assert warned(clean_table(random, 5_000), **params) == {}


@pytest.mark.parametrize("rows", [1_000, 30_000])
@pytest.mark.parametrize("code", FAULTS)
def test_a_planted_fault_is_found_with_its_columns(random, code, rows):
    plant, columns = FAULTS[code]
    assert warned(plant(random, rows), penalty="none")[code] == columns


def test_separation_says_whether_it_is_complete(random):
    table = FAULTS["separation"][0](random, 300)
    assert check("separation", table, penalty="none").figures["kind"] == "quasi-complete"
    found = check("separation", table | {"y": table["score"] > 0}, penalty="none")
    assert (found.figures["kind"], found.columns) == ("complete", ["score"])
    assert "firth" in found.detail
    assert check("separation", table).status == "skipped"


def test_inflation_factors_equal_statsmodels(random):
    table = FAULTS["collinear"][0](random, 500)
    names = ["age", "score", "echo", "amount"]
    x = np.column_stack([np.ones(500), *map(table.get, names), table["region"] == "north"])
    x = np.column_stack([x, table["region"] == "south"])
    table["age"] = table["age"] * 60 + 1.7e9
    found = check("multicollinearity", table, features=[*names, "region"]).figures["vif"]
    expected = [variance_inflation_factor(x, j) for j in range(1, 7)]
    assert list(found.values()) == pytest.approx(expected, 1e-6)


@pytest.mark.parametrize("penalty", ["none", "l2"])
def test_a_flag_that_a_category_determines_is_named_with_it(random, penalty):
    day = random.choice(["mon", "tue", "wed", "thu", "fri", "sat", "sun"], 1_000)
    table = clean_table(random, 1_000) | {"day": day, "weekend": np.isin(day, ["sat", "sun"]) * 1}
    assert warned(table, penalty=penalty) == {"collinear": {"day", "weekend"}}


def test_a_penalty_leaves_only_near_repeats_worth_a_warning(random):
    table = FAULTS["collinear"][0](random, 1_000)
    assert warned(table | {"echo": table["score"] + random.normal(0, 0.25, 1_000)}) == {}
    twins = table | {"echo": table["score"] + random.normal(0, 0.05, 1_000)}
    assert warned(twins) == {"collinear": {"score", "echo"}}


def test_a_rare_reference_level_and_shared_gaps_are_no_collinearity(random):
    table = clean_table(random, 3_000)
    table["region"][:30] = "abroad"
    assert warned(table, penalty="none") == {}
    table["score"][-40:] = table["amount"][-40:] = np.nan
    assert warned(table) == {}


@pytest.mark.parametrize("transform", ["smooth", "bins", {"spline": 2}], ids=str)
def test_a_feature_with_a_curve_gets_no_warning_of_one(random, transform):
    table = FAULTS["nonlinear"][0](random, 2_000)
    assert "`transforms: smooth`" in check("linearity", table).detail
    assert "nonlinear" not in warned(table, transforms={"score": transform})


@pytest.mark.parametrize("remedy", ["auto", [["flag", "score"]]], ids=str)
def test_the_remedy_for_an_interaction_silences_its_warning(random, remedy):
    table = FAULTS["missed_interaction"][0](random, 2_000)
    assert "`interactions: auto`" in check("additivity", table, transforms="smooth").detail
    assert warned(table, interactions=remedy) == {}


def test_an_interaction_is_found_among_many_features_and_classes(random):
    x = random.normal(size=(30, 3_000))
    g = random.choice(list("abcdefgh"), 3_000)
    scores = np.array(
        [0 * x[0], x[:6].sum(axis=0) / 2, x[25] * np.where(g < "d", 2, 0) + (g < "d")]
    )
    table = {f"x{j}": column for j, column in enumerate(x.round(3))}
    table |= {"g": g, "y": (scores + random.gumbel(size=scores.shape)).argmax(axis=0)}
    assert warned(table)["missed_interaction"] == {"x25", "g"}


def test_a_curve_hides_no_leak_and_its_knots_are_not_counted(random):
    table = clean_table(random, 300)
    assert warned(table, transforms="smooth") == {}
    leak = table["y"] + table["noise"] / 10
    assert warned(table | {"z": leak}, transforms="smooth")["leakage"] == {"z"}


def test_a_curve_too_slight_to_matter_is_no_warning(random):
    found = check("linearity", clean_table(random, 40_000, lambda t: 0.07 * t["score"] ** 2))
    assert found.figures["p_value"]["score"] < 1e-3
    assert found.status == "passed"


def test_a_curve_is_not_blamed_on_a_correlated_feature(random):
    a = random.normal(size=4_000)
    b = a + random.normal(0, 0.6, 4_000)
    assert warned({"a": a, "b": b, "y": flips(random, a * a - 1 + b)}) == {"nonlinear": {"a"}}


def test_a_curve_in_one_of_several_classes_is_found(random):
    a, b = random.normal(size=(2, 3_000))
    y = (np.array([0 * a, b, a * a - 1]) + random.gumbel(size=(3, 3_000))).argmax(axis=0)
    assert warned({"a": a, "b": b, "y": y}) == {"nonlinear": {"a"}}


def test_a_curve_among_rare_events_is_found(random):
    a, b = random.normal(size=(2, 60_000))
    assert warned({"a": a, "b": b, "y": flips(random, a * a / 2 + b - 7)}) == {"nonlinear": {"a"}}


def test_an_effect_shared_within_groups_is_no_curve(random):
    site = np.arange(6_000) % 30
    size, effect = random.normal(size=(2, 30))
    table = {"site": site, "size": size[site], "y": flips(random, 1.5 * effect[site])}
    assert warned(table, group_by="site") == {}


def test_frequency_weights_count_as_events():
    table = {"x": np.array([0, 0, 1, 1]), "y": np.array([0, 1, 0, 1]), "n": np.arange(50, 54)}
    assert warned(table, weights="n", weight_kind="frequency") == {}
    assert warned(table, weights="n", weight_kind="sampling") == {"few_events": {"y"}}


def test_words_count_as_terms(random):
    words = random.choice([f"w{n}" for n in range(30)], (100, 3))
    table = {"note": [" ".join(row) for row in words], "y": [0, 1] * 50}
    params = {"types": {"note": "text"}, "validation": "none"}
    found = check("sample_size", table, alpha=0.01, **params)
    assert (found.status, found.figures["terms"] >= 30) == ("failed", True)
    assert check("sample_size", table, **params).status == "passed"


def test_rows_that_match_by_chance_are_no_copies(random):
    items = flips(random, 2 * random.normal(size=3_000) + np.zeros((12, 1)))
    table = {f"q{j}": item for j, item in enumerate(items)}
    assert warned(table | {"y": flips(random, items.sum(axis=0) - 6)}) == {}
    a, b = random.integers(0, 30, (2, 3_000))
    assert warned({"a": a, "b": b, "y": a > b}) == {}


def test_an_id_on_both_sides_of_the_split_is_named_until_it_is_the_group(random):
    patients = np.char.add("P", random.integers(0, 300, 1_000).astype(str))
    table = clean_table(random, 1_000) | {"patient_id": patients}
    assert warned(table, exclude=["patient_id"]) == {"dependent_rows": {"patient_id"}}
    assert warned(table, group_by="patient_id") == {}


@pytest.mark.parametrize(
    "leak",
    [
        lambda y, noise: y + noise / 10,
        lambda y, noise: y * np.exp(3 * noise),
        lambda y, noise: np.where(y, noise, np.nan),
        lambda y, noise: np.char.add(y.astype(str), np.where(noise > 0, "a", "b")),
    ],
)
def test_leaks_of_every_shape_are_found(random, leak):
    table = clean_table(random, 1_000)
    assert warned(table | {"z": leak(table["y"], random.normal(size=1_000))})["leakage"] == {"z"}


def test_the_screen_for_leaks_does_not_depend_on_how_a_processor_sorts_ties(random, monkeypatch):
    def with_ties_shuffled(values, kind=None, argsort=np.argsort):
        if kind == "stable":
            return argsort(values, kind=kind)
        return np.lexsort([random.random(values.shape), values])

    labels = np.arange(400) % 2
    flags = list((labels ^ (random.random((50, 400)) < 0.15)).astype(float))  # Near its bound.
    expected = _screen(flags, labels, np.array([0.5, 0.5])).tolist()
    assert 0 < sum(expected) < 50
    monkeypatch.setattr(np, "argsort", with_ties_shuffled)
    assert _screen(flags, labels, np.array([0.5, 0.5])).tolist() == expected


def test_a_leak_of_many_classes_is_found(random):
    table = clean_table(random, 2_000) | {"y": random.integers(0, 5, 2_000)}
    assert warned(table | {"z": table["y"] * 3 % 5 + table["noise"] / 2})["leakage"] == {"z"}


@pytest.mark.parametrize(("rows", "intercept"), [(1_000, 0), (50_000, -22)])
def test_a_strong_column_is_no_leak(random, rows, intercept):
    a = random.normal(size=rows)
    assert warned({"a": a, "y": flips(random, 8 * a + intercept)}) == {}


def test_rows_sorted_by_class_with_many_levels_are_no_leak(random):
    table = clean_table(random, 600)
    table = {name: values[np.argsort(table["y"])] for name, values in table.items()}
    table["tag"] = np.char.add("t", np.arange(600).astype(str))
    assert "leakage" not in warned(table, features=["tag", "flag"], types={"tag": "categorical"})


def test_two_curves_among_a_hundred_features_are_found(random):
    x = random.normal(size=(100, 3_000))
    x[70] = np.exp(x[70])
    scores = x[:10].sum(axis=0) / 3 + 0.5 * (x[50] ** 2 - 1) + np.log(x[70])
    table = {f"x{j}": column for j, column in enumerate(x.round(3))}
    assert warned(table | {"y": flips(random, scores)})["nonlinear"] == {"x50", "x70"}


def test_rows_that_agree_only_because_a_class_is_rare_are_no_copies(random):
    city = random.integers(0, 3_000, 8_000)
    table = {"north": np.sin(city), "east": np.cos(3 * city), "y": random.random(8_000) < 0.006}
    assert "dependent_rows" not in warned(table)
