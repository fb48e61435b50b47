"""Loss curves."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from logitd.plots.axes import iteration_axis, loss_axis, round_axis
from logitd.plots.chart import (
    INK,
    TOP,
    Chart,
    Point,
    Style,
    label,
    left_margin,
    number_ticks,
    style_of,
)
from logitd.schemas.pictures import LossDrawing
from logitd.schemas.reports.curves import LossCurve, LossPoint

_LONGEST_NAME = 60
_LEAST_GAP = 1e-10
_DEFAULT = LossDrawing()


class _Line(NamedTuple):
    name: str
    items: list[LossPoint]
    field: str = "loss"


def loss_svg(curves: Mapping[str, LossCurve], drawing: LossDrawing = _DEFAULT) -> str:
    """A line for each curve, named by its key, and one for its validation loss if it has that."""
    # Near the optimum every curve looks flat. What is left of the loss tells them apart.
    is_gap = drawing.y == "gap"
    lines = [line for line in _lines(curves) if not is_gap or line.field == "loss"]
    drawn = [(line, points) for line in lines if (points := _points(line, drawing.x))]
    lowest = min((loss for _, points in drawn for _, loss in points), default=0)
    if is_gap:
        drawn = [(each, [(x, max(y - lowest, _LEAST_GAP)) for x, y in own]) for each, own in drawn]
    every = [point for _, points in drawn for point in points]

    chart = Chart(f"Loss by {drawing.x}", drawing.width, min(140 + drawing.width // 3, 380))
    bottom, last = chart.height - 38, max((at for at, _ in every), default=0)
    y = loss_axis([loss for _, loss in every] or [0, 1], bottom, TOP)
    chart.left = left_margin(y)
    if drawing.x == "iteration":
        x = iteration_axis(int(last), chart.left, chart.right)
    else:
        x = round_axis(0, last, chart.left, chart.right)
    ticks = [(0.0, "0")] * x.logarithmic + number_ticks(x)
    chart.across(x, bottom, drawing.x.capitalize() + " (log scale)" * x.logarithmic, ticks)
    title = "Gap to the lowest loss" if is_gap else "Loss"
    chart.up(y, title + " (log scale)" * y.logarithmic)
    if not drawn:
        chart.tag((x.start + x.end) / 2, bottom / 2, "No iterations yet")

    legend: list[tuple[str, Style]] = []
    for line, points in drawn:
        pixels = [(x.pixel(at), y.pixel(loss)) for at, loss in points]
        if line.field == "batch_loss":
            chart.line(pixels, Style(INK), 1, opacity=0.25)
            continue
        chart.line(pixels, style := style_of(len(legend)))
        chart.dot(*pixels[-1], style)
        end = line.items[-1]
        legend.append((f"{line.name}: {getattr(end, line.field):#.4g} at {end.iteration:,}", style))
    chart.legend(legend)
    if len(legend) < len(drawn):
        chart.note("The faint line is the loss of single batches.")
    return chart.svg()


def _lines(curves: Mapping[str, LossCurve]) -> Iterator[_Line]:
    """Until a run starts, the trials that choose its learning rate."""
    for name, curve in curves.items():
        shown = label(name, _LONGEST_NAME)
        if len(curves) == 1:
            yield _Line(shown, curve.items, "batch_loss")
        yield _Line(shown, curve.items)
        held_out = [item for item in curve.items if item.validation_loss is not None]
        yield _Line(f"{shown}, held out", held_out, "validation_loss")
        for trial in curve.trials:
            if not curve.items and not trial.diverged:
                yield _Line(f"Rate {trial.learning_rate:g}", trial.items)


def _points(line: _Line, across: str) -> list[Point]:
    points = ((getattr(item, across), getattr(item, line.field)) for item in line.items)
    return [(at, loss) for at, loss in points if loss is not None and math.isfinite(loss)]
