"""ROC, precision-recall, calibration and gains curves."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from logitd.plots.axes import Axis, round_axis
from logitd.plots.chart import BOTTOM, COLOURS, LEFT, RIGHT, TOP, Chart, Point, style_of
from logitd.schemas.reports.statistics import ClassCurves, CurveKind, CurveSets

MOST_CLASSES = len(COLOURS)


class _Kind(NamedTuple):
    title: str
    across: tuple[str, str]
    """The field of a point, and the axis's title."""
    up: tuple[str, str]


KINDS: dict[CurveKind, _Kind] = {
    "roc": _Kind("ROC", ("fpr", "False positive rate"), ("tpr", "True positive rate")),
    "precision_recall": _Kind(
        "Precision and recall", ("recall", "Recall"), ("precision", "Precision")
    ),
    "calibration": _Kind(
        "Calibration", ("predicted", "Predicted probability"), ("observed", "Observed share")
    ),
    "gains": _Kind(
        "Gains", ("share", "Share of rows, likeliest first"), ("captured", "Share of the class")
    ),
}


def first_classes(sets: CurveSets) -> dict[str, ClassCurves]:
    """On held-out rows, if there were any."""
    return dict(list((sets.validation or sets.train).items())[:MOST_CLASSES])


def curves_svg(kind: CurveKind, series: Mapping[str, ClassCurves | None]) -> str:
    """A line for each key. One with no curves keeps its style from the others."""
    title, (_, across), (_, up) = KINDS[kind]
    drawn = {name: curves for name, curves in series.items() if curves and getattr(curves, kind)}
    lines = {name: _points(kind, curves) for name, curves in drawn.items()}
    styles = {name: style_of(index) for index, name in enumerate(series)}
    # The probabilities of a rare class would otherwise crowd into one corner.
    reach = max((max(point) for points in lines.values() for point in points), default=1)
    top = min(round_axis(0, reach, 0, 1).high, 1) if kind == "calibration" else 1
    x, y, chart = Axis(0, top, LEFT, RIGHT), Axis(0, top, BOTTOM, TOP), Chart(title)
    chart.across(x, BOTTOM, across)
    chart.up(y, up)
    if kind != "precision_recall":
        chart.rule((LEFT, BOTTOM), (RIGHT, TOP), 0.5, stroke_dasharray="4 4")
    for name, points in lines.items():
        pixels = [(x.pixel(a), y.pixel(b)) for a, b in points]
        chart.line(pixels, styles[name], opacity=0.35 if kind == "calibration" else 1)
        if kind == "calibration":  # A bin of a few rows says little, so its dot is small.
            weights = [max(each.weight, 0) for each in drawn[name].calibration]
            for pixel, weight in zip(pixels, weights, strict=True):
                chart.dot(*pixel, styles[name], 1 + 2.5 * math.sqrt(weight / (max(weights) or 1)))
    if not lines:
        chart.text((LEFT + RIGHT) / 2, TOP + 30, "The model has no such curve")
    chart.legend((name, styles[name]) for name in lines)
    return chart.svg()


def _points(kind: CurveKind, curves: ClassCurves) -> list[Point]:
    _, (across, _), (up, _) = KINDS[kind]
    points = [(getattr(point, across), getattr(point, up)) for point in getattr(curves, kind)]
    return [(0, 0), *points] if kind == "gains" else points
