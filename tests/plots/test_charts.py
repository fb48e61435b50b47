from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from logitd.plots.chart import BOTTOM, LEFT, RIGHT, TOP
from logitd.plots.curves import KINDS, curves_svg, first_classes
from logitd.plots.effects import effect_svg
from tests.support.training import fit, noisy_table

MARKUP = "<i>\x01&"


def parts(svg, tag):
    assert "nan" not in svg
    return ElementTree.fromstring(svg).findall(f"{{http://www.w3.org/2000/svg}}{tag}")


def texts(svg):
    return [each.text for each in parts(svg, "text")]


def pixels(line):
    return np.array([point.split(",") for point in line.get("points").split()], float)


@pytest.fixture(scope="module")
def trained():
    table = noisy_table().replace({"g": {"p": MARKUP}})
    table["when"] = pd.date_range("2020-01-01", periods=400)
    table["c"] = np.where(table.index % 9, table.index % 50, np.nan)
    products = [["a", "g"], ["a", "c"], ["b", "g", "c"]]
    terms = {"transforms": {"b": {"bins": [45, 55]}}, "interactions": products}
    return fit(table, penalty="none", missing="impute", validation="none", **terms)


def drawn(trained, name):
    [effect] = [each for each in trained.report.effects.items if each.name == name]
    return effect, effect_svg([effect], trained.model.classes)


def test_the_area_under_the_drawn_roc_curve_is_the_models(trained):
    [line] = parts(curves_svg("roc", first_classes(trained.report.curves)), "polyline")
    x, y = pixels(line).T
    area = np.trapezoid(BOTTOM - y, x) / (RIGHT - LEFT) / (BOTTOM - TOP)
    assert area == pytest.approx(trained.report.summary.metrics.train.roc_auc, abs=0.005)


@pytest.mark.parametrize("kind", KINDS)
def test_a_series_without_curves_keeps_its_colour_to_itself(trained, kind):
    [curves] = trained.report.curves.train.values()
    both = parts(curves_svg(kind, {"a": curves, "b": curves}), "polyline")
    [second] = parts(svg := curves_svg(kind, {"a": None, MARKUP: curves}), "polyline")
    assert second.get("stroke") == both[1].get("stroke") != both[0].get("stroke")
    assert "<i> &" in texts(svg)


def test_a_curve_follows_its_points_inside_its_interval(trained):
    effect, svg = drawn(trained, "a")
    x, y = pixels(parts(svg, "polyline")[0]).T
    assert np.corrcoef(x, [point.values[0] for point in effect.points])[0, 1] > 0.9999
    assert np.corrcoef(y, [point.effect for point in effect.points])[0, 1] < -0.999
    low, high = pixels(parts(svg, "polygon")[0])[:, 1].reshape(2, -1)
    assert (low >= y).all()
    assert (high[::-1] <= y).all()


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("g", "<i> &"),
        ("b", "45 to <55"),
        ("c", "missing"),
        ("a*g", "g=q"),
        ("a*c", "(missing)"),
        ("when", "2020-07-18"),
    ],
)
def test_each_kind_of_axis_is_labelled(trained, name, shown):
    assert shown in texts(drawn(trained, name)[1])


def test_a_surface_has_a_square_for_each_point(trained):
    [name] = [each.name for each in trained.report.effects.items if len(each.columns) == 3]
    effect, svg = drawn(trained, name)
    assert len(parts(svg, "polygon")) == len(effect.points)
