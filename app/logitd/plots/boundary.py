"""The decision boundary: each class's region over two features, with training rows as dots."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.ndimage import distance_transform_cdt

from logitd.core.arrays import Flags
from logitd.errors import Refusal
from logitd.model.columns.levels import level_index
from logitd.model.columns.reading import frame_of_cells
from logitd.model.effects.plane import Pair, Plane, Planes
from logitd.model.model import Model
from logitd.plots.axes import Axis, round_axis
from logitd.plots.chart import (
    COLOURS,
    INK,
    LETTER_WIDTH,
    MOST_STYLES,
    TOP,
    Chart,
    Style,
    left_margin,
    style_of,
)
from logitd.schemas.pictures import BoundaryDrawing

# A region is a shade darker from each of these probabilities of its class.
SHADES = (0, 0.6, 0.75, 0.9)
LONGEST_TAG = 16

Rows = Sequence[Mapping[str, Any]]


def boundary_svg(model: Model, ranked: Sequence[str], rows: Rows, drawing: BoundaryDrawing) -> str:
    """`ranked` are features, the most important first. `rows` have cells as a file has them."""
    chart = Chart("Decision boundary", drawing.width, min(180 + drawing.width // 3, 480))
    with np.errstate(all="ignore"):  # An imported model's scores may overflow.
        planes, bottom = Planes(model), chart.height - 38
        across, up = pair = planes.choose(ranked, drawing.x, drawing.y)
        y = round_axis(up.low, up.high, bottom, TOP, exact=True)
        chart.left = round(left_margin(y))
        x = round_axis(across.low, across.high, chart.left, chart.right, exact=True)
        plane = planes.over(pair, int(x.end - x.start), int(y.start - y.end))
    chart.across(x, bottom, across.spec.name)
    chart.up(y, up.spec.name)

    labels, classes = plane.labels, model.classes
    regions = {int(index): labels == index for index in np.unique(labels)}
    for index, region in regions.items():
        for least in SHADES:
            mask = region & (plane.probabilities[index] >= least)
            _fill(chart, mask, x, y, _style(model, index).colour, 0.07)
    edges = np.diff(labels, axis=0, append=labels[-1:]) | np.diff(labels, append=labels[:, -1:])
    _fill(chart, edges != 0, x, y, INK, 1, "boundary")
    dots = _dots(model, pair, rows) if len(classes) <= MOST_STYLES else []
    for a, b, index in dots:
        chart.dot(x.pixel(a), y.pixel(b), _style(model, index), 2.2 if drawing.width > 400 else 1.4)

    by_number = len(classes) > len(COLOURS) or max(map(len, classes)) > LONGEST_TAG
    for index, region in regions.items():
        _tag(chart, region, x, y, str(index + 1) if by_number else classes[index])
    listed = range(len(classes)) if dots else regions
    entries = ((f"{at + 1}: " * by_number + classes[at], _style(model, at)) for at in listed)
    chart.legend(entries, lines=False)
    if len(regions) == 1:
        chart.note(_why_none(model, plane))
    notes = {
        "Stronger colour is surer.": True,
        "Other features are at their training average.": len(model.encoder.features) > 2,
        "Dots are rows from all over the table.": dots,
    }
    chart.note(" ".join(note for note, holds in notes.items() if holds))
    return chart.svg()


def _style(model: Model, index: int) -> Style:
    """The positive class has the first, as in the model's other pictures."""
    return style_of(1 - index if len(model.classes) == 2 else index)


def _fill(
    chart: Chart, mask: Flags, x: Axis, y: Axis, colour: str, opacity: float, kind: str = "region"
) -> None:
    """Each run of cells along a row is one stroke."""
    rows, ends = np.nonzero(np.diff(mask, prepend=False, append=False))
    runs = zip(rows[::2], ends[::2], ends[1::2], strict=True)
    if path := "".join(f"M{start},{row}H{end}" for row, start, end in runs):
        wide, high = (x.end - x.start) / mask.shape[1], (y.start - y.end) / mask.shape[0]
        place = f"matrix({wide:.5f} 0 0 {high:.5f} {x.start} {y.end + high / 2:.2f})"
        paint = {"class": kind, "stroke": colour, "opacity": opacity}
        chart.add("path", "", d=path, transform=place, **paint)


def _tag(chart: Chart, region: Flags, x: Axis, y: Axis, text: str) -> None:
    """As far from the region's edge as can be."""
    depth = distance_transform_cdt(np.pad(region, 1))[1:-1, 1:-1]
    down, across = (np.array(np.unravel_index(depth.argmax(), depth.shape)) + 0.5) / depth.shape
    half = 4 + LETTER_WIDTH * len(text) / 2
    at = min(max(x.start + across * (x.end - x.start), x.start + half), x.end - half)
    chart.tag(float(at), float(y.end + down * (y.start - y.end)), text)


def _dots(model: Model, pair: Pair, rows: Rows) -> list[tuple[float, float, int]]:
    """The rows that have a class and lie within the ranges. A row of trials has no one class."""
    if model.trials or not rows:
        return []
    specs = [*(feature.spec for feature in pair), model.target]
    cells = {spec.name: [row.get(spec.name) for row in rows] for spec in specs}
    try:
        across, up, target = frame_of_cells(cells, specs).columns.values()
    except Refusal:  # Training read the stored table with options of its own.
        return []
    labels = target.recode(level_index(model.classes, model.target.spelling), -1, -1)
    kept = labels >= 0
    for values, feature in zip((across, up), pair, strict=True):
        kept &= (feature.low <= values) & (values <= feature.high)
    return list(zip(across[kept].tolist(), up[kept].tolist(), labels[kept].tolist(), strict=True))


def _why_none(model: Model, plane: Plane) -> str:
    index = int(plane.labels.flat[0])
    own = plane.probabilities[index]
    return (
        f"No boundary crosses these two: the label is {model.classes[index]} all over, with a "
        f"probability of {own.min():.0%} to {own.max():.0%}."
    )
