"""Effects as pictures: a curve for a number, a dot for each level, a heat map for a surface."""

import math
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from typing import Any

import numpy as np

from logitd.model.features.base import MISSING_LEVEL
from logitd.plots.axes import Axis, round_axis
from logitd.plots.chart import (
    BOTTOM,
    COLOURS,
    INK,
    LEFT,
    LETTER_WIDTH,
    RIGHT,
    TOP,
    WIDTH,
    Chart,
    Style,
    Tick,
    label,
    short_number,
    style_of,
    wrapped,
)
from logitd.schemas.reports.effects import Effect, EffectPoint

MOST_LEVELS = 20
LONGEST_LEVEL, LONGEST_CLASS = 22, 16
# The strip beneath an effect that shows where the training rows lie.
STRIP_HEIGHT, STRIP_BINS = 24, 30
_CONTINUOUS = ("number", "date")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

Series = dict[str, list[EffectPoint]]
"""By label: a class, or the level of another column."""


def effect_svg(effects: Sequence[Effect], classes: Sequence[str]) -> str:
    """`effects` are those of one name, for one class each. A surface shows only the first."""
    first = effects[0]
    chart, kinds = Chart(f"Effect of {first.name}"), first.kinds
    is_curve, of_class = len(kinds) > 1 or kinds[0] in _CONTINUOUS, f"Log-odds of {first.class_}"
    is_one = len(kinds) > 1 or len(effects) == 1
    title = of_class if is_one and len(first.class_) <= LONGEST_CLASS else "Log-odds"
    if not first.points:
        chart.height = 0
        chart.note("A model this large keeps the points of its most important effects only.")
        return chart.svg()
    if len(kinds) == 1:
        shown = {each.class_: each.points for each in effects[: len(COLOURS)] if each.points}
        series = {name: shown[name] for name in classes if name in shown} or shown
        # A class keeps its style from picture to picture, where few enough are drawn.
        order = list(classes if len(series) > 1 and len(classes) <= len(COLOURS) else series)
        styles = [style_of(order.index(name) if name in order else 0) for name in series]
        if is_curve:
            _curves(chart, first, 0, series, styles, title)
        else:
            _levels(chart, first, series, styles, title)
    elif found := _curves_by_level(first):
        axis, series = found
        styles = list(map(style_of, range(len(series))))
        _curves(chart, first, axis, series, styles, title)
    else:
        series, styles = {}, []
        _heat_map(chart, first, title)
    if len(series) > 1 or not is_one:
        chart.legend(zip(series, styles, strict=True), is_curve)
    if is_one and title != of_class:
        chart.note(of_class)
    return chart.svg()


def _curves_by_level(effect: Effect) -> tuple[int, Series] | None:
    """For a number beside a column of few values: the number's axis, and a curve a value."""
    for axis in (0, 1) if len(effect.kinds) == 2 else ():
        names = _labels(effect, 1 - axis)
        if effect.kinds[axis] in _CONTINUOUS and len(names) <= len(COLOURS) < _count(effect, axis):
            series: Series = {}
            for point in effect.points:
                name = f"{effect.columns[1 - axis]}={names[point.values[1 - axis]]}"
                series.setdefault(name, []).append(point)
            return axis, series
    return None


def _curves(
    chart: Chart, effect: Effect, axis: int, series: Series, styles: list[Style], title: str
) -> None:
    shares = _shares(effect, axis)
    places = {value: _as_number(value) for value in shares if value is not None}
    low, high = min(places.values(), default=0), max(places.values(), default=0)
    x = round_axis(low, high, LEFT + 4, RIGHT - 8 - 48 * (None in shares), exact=True)
    y, apart = _effect_axis(series, BOTTOM - STRIP_HEIGHT - 8, TOP), RIGHT - 12
    ticks = _date_ticks(x) if effect.kinds[axis] == "date" else ()
    chart.across(x, BOTTOM, effect.columns[axis], ticks)
    chart.up(y, title)
    chart.rule((LEFT, y.pixel(0)), (RIGHT, y.pixel(0)), 0.5)
    if None in shares:
        chart.rule((apart, TOP), (apart, BOTTOM - STRIP_HEIGHT))
        chart.text(apart, BOTTOM + 24, "missing")
        chart.text(apart, BOTTOM - 8, _percent(shares[None]) if shares[None] else "")
    for points, style in zip(series.values(), styles, strict=True):
        known = [(x.pixel(places[p.values[axis]]), p) for p in points if p.values[axis] in places]
        lows = [(at, y.pixel(p.low)) for at, p in known if p.low is not None]
        highs = [(at, y.pixel(p.high)) for at, p in known if p.high is not None]
        if lows:
            chart.area(lows + highs[::-1], style.colour, 0.15)
        chart.line([(at, y.pixel(p.effect)) for at, p in known], style)
        for point in (p for p in points if p.values[axis] is None):
            if point.low is not None and point.high is not None:
                ends = [(apart, y.pixel(end)) for end in (point.low, point.high)]
                chart.line(ends, Style(style.colour), 1)
            chart.dot(apart, y.pixel(point.effect), style)
    pixels = sorted((x.pixel(place), shares[value]) for value, place in places.items())
    if len(pixels) > len(COLOURS):
        _strip(chart, _histogram(pixels), (x.end - x.start) / STRIP_BINS, BOTTOM)
    else:
        _strip(chart, pixels, 7, BOTTOM)


def _histogram(shares: list[tuple[float, float]]) -> list[tuple[float, float]]:
    """Equal bins, by their middles. A point's share is of the rows that are nearest to it."""
    at, sizes = np.transpose(shares)
    bounds = np.concatenate([at[:1], (at[1:] + at[:-1]) / 2, at[-1:]])
    edges = np.linspace(at[0], at[-1], STRIP_BINS + 1)
    below = np.interp(edges[1:], bounds, np.append(0, sizes.cumsum()))
    return list(zip((edges[1:] + edges[:-1]) / 2, np.diff(below, prepend=0), strict=True))


def _strip(chart: Chart, shares: list[tuple[float, float]], width: float, bottom: float) -> None:
    """A bar at each pixel, for its share of the training rows."""
    if largest := max((share for _, share in shares), default=0):
        bars = (
            f"M{at:.1f},{bottom}v-{max(STRIP_HEIGHT * share / largest, 0.7):.1f}"
            for at, share in shares
            if share > 0
        )
        paint = {"class": "rows", "stroke": INK, "stroke_width": width - 1, "opacity": 0.3}
        chart.add("path", "", d="".join(bars), **paint)


def _levels(chart: Chart, effect: Effect, series: Series, styles: list[Style], title: str) -> None:
    names, shares = _labels(effect, 0), _shares(effect, 0)
    if effect.kinds[0] == "word":
        shown = sorted(effect.points[:MOST_LEVELS], key=lambda point: -point.effect)
        values = [point.values[0] for point in shown]
    else:
        commonest = sorted(shares, key=lambda value: -shares[value])[:MOST_LEVELS]
        values = [value for value in names if value in commonest]
    series = {name: [p for p in own if p.values[0] in values] for name, own in series.items()}
    lines = {value: wrapped(names[value], LONGEST_LEVEL, 2 * LONGEST_LEVEL) for value in values}
    needed = max(12 * max(map(len, lines.values())), 4 * len(series)) + 4
    step = max(needed, min(40, (BOTTOM - TOP) / len(values)))
    left, bottom = _margin([names[value] for value in values]), TOP + step * len(values)
    x, chart.height = _effect_axis(series, left, RIGHT - 42), round(bottom + 38)
    chart.across(x, bottom, title)
    chart.rule((x.pixel(0), TOP), (x.pixel(0), bottom), 0.5)
    rows = {value: TOP + step * (row + 0.5) for row, value in enumerate(values)}
    for value, y in rows.items():
        chart.rule((left, y + step / 2), (x.end, y + step / 2), 0.07)
        for at, line in enumerate(lines[value]):
            chart.text(left - 8, y + 12 * at - 6 * (len(lines[value]) - 1), line, "end")
        if share := shares[value]:
            length = 40 * share / max(shares.values())
            chart.rule((WIDTH, y), (WIDTH - length, y), 0.15, stroke_width=13)
            chart.text(WIDTH - 2, y, _percent(share), "end")
    for index, (points, style) in enumerate(zip(series.values(), styles, strict=True)):
        for point in points:
            y = rows[point.values[0]] + 4 * index - 2 * (len(series) - 1)
            if point.low is not None and point.high is not None:
                ends = [(x.pixel(end), y) for end in (point.low, point.high)]
                chart.line(ends, Style(style.colour), 1.5)
            chart.dot(x.pixel(point.effect), y, style, 3.2 if len(series) == 1 else 2.4)
    if len(names) > len(values):
        which = "strongest words" if effect.kinds[0] == "word" else "commonest"
        chart.note(f"The {len(values)} {which}")


def _heat_map(chart: Chart, effect: Effect, title: str) -> None:
    """The last column runs across, and each combination of the others is a row."""
    *others, across = (_labels(effect, axis) for axis in range(len(effect.kinds)))
    rows = {
        key: ", ".join(names[value] for names, value in zip(others, key, strict=True))
        for key in (tuple(point.values[:-1]) for point in effect.points)
    }
    if effect.kinds[0] != "level":  # Numbers rise upwards.
        rows = dict(reversed(rows.items()))
    left, height = _margin(list(rows.values())) + 14, max(12, min(40, 170 // len(rows)))
    width, bottom = (RIGHT - left) / len(across), TOP + height * len(rows) + STRIP_HEIGHT + 4
    middles = {value: left + width * (at + 0.5) for at, value in enumerate(across)}
    heights = {key: TOP + height * (at + 0.5) for at, key in enumerate(rows)}
    largest = max(abs(point.effect) for point in effect.points) or 1.0
    for point in effect.points:
        x, y = middles[point.values[-1]], heights[tuple(point.values[:-1])]
        inset = min(width, height) / 4 if point.share == 0 else 0.25
        wide, high = width / 2 - inset, height / 2 - inset
        strength, is_below = abs(point.effect) / largest, point.effect < 0
        chart.box((x - wide, y - high), (x + wide, y + high), COLOURS[is_below], 0.85 * strength)
        if strength > 0.15 and point.share != 0:
            chart.text(x, y, "+−"[is_below])
    for key, name in rows.items():
        chart.text(left - 5, heights[key], label(name, LONGEST_LEVEL), "end")
    shares = _shares(effect, len(others))
    _strip(chart, [(x, shares[value]) for value, x in middles.items()], width, bottom)
    names = [label(name, 14) for name in across.values()]
    for x, name in zip(middles.values(), names, strict=True):
        chart.text(x, bottom + 8, name, "end", transform=f"rotate(-45 {x:.1f} {bottom + 8})")
    down = label(", ".join(effect.columns[:-1]), int(bottom / LETTER_WIDTH))
    chart.text(-bottom / 2, 7, down, transform="rotate(-90)")
    chart.height = round(bottom + 36 + 0.7 * LETTER_WIDTH * max(map(len, names)))
    chart.text((left + RIGHT) / 2, chart.height - 12, label(effect.columns[-1], 36))
    ends = f"+{largest:.2g}", f"−{largest:.2g}"
    chart.legend(zip(ends, map(Style, COLOURS), strict=False), lines=False)
    chart.text(WIDTH, chart.height - 8, title, "end")


def _effect_axis(series: Series, start: float, end: float) -> Axis:
    """It holds zero. An interval far wider than the effects is cut off."""
    points = [point for own in series.values() for point in own]
    low, high = (end([0.0, *(point.effect for point in points)]) for end in (min, max))
    room = max(high - low, 1.0)
    ends = [end for point in points for end in (point.low, point.high) if end is not None]
    low, high = max(min([low, *ends]), low - room), min(max([high, *ends]), high + room)
    return round_axis(min(low, -0.01), max(high, 0.01), start, end)


def _labels(effect: Effect, axis: int) -> dict[Any, str]:
    """For each value of the axis, in order."""
    values: list[Any] = list(dict.fromkeys(point.values[axis] for point in effect.points))
    labels = {value: MISSING_LEVEL if value is None else str(value) for value in values}
    numbers = [value for value in values if isinstance(value, float)]
    if effect.kinds[axis] == "date":
        return {value: shown[:10] for value, shown in labels.items()}
    if effect.kinds[axis] != "band":
        return labels | {value: short_number(value, 3) for value in numbers}
    edges = [short_number(edge, 6) for edge in numbers[1:]]
    bands = [f"{low} to <{high}" for low, high in pairwise(edges)]
    bands = [f"<{edges[0]}", *bands, f"≥{edges[-1]}"] if edges else ["any"]
    return labels | dict(zip(numbers, bands, strict=False))


def _shares(effect: Effect, axis: int) -> Mapping[Any, float]:
    """Of the training rows, for each value of the axis. Zero if they are not known."""
    shares = dict.fromkeys((point.values[axis] for point in effect.points), 0.0)
    for point in effect.points:
        shares[point.values[axis]] += min(max(point.share or 0, 0), 1)
    return shares


def _percent(share: float) -> str:
    return f"{share:.{int(share < 0.095)}%}"


def _count(effect: Effect, axis: int) -> int:
    return len({point.values[axis] for point in effect.points})


def _margin(names: list[str]) -> float:
    return 12 + LETTER_WIDTH * min(max(map(len, names)), LONGEST_LEVEL)


def _as_number(value: float | str) -> float:
    """A date is in days."""
    if isinstance(value, str):
        return (datetime.fromisoformat(value).replace(tzinfo=UTC) - _EPOCH) / timedelta(days=1)
    return value


def _date_ticks(axis: Axis) -> list[Tick]:
    span = axis.high - axis.low
    days = [axis.low + span * share for share in (0.1, 0.5, 0.9)]
    form = "%Y-%m-%d" if span > 5 else "%m-%d %H:%M"
    days = [math.floor(day) for day in days] if span > 10 else days
    return [(day, f"{_EPOCH + timedelta(days=day):{form}}") for day in days]
