"""Effects as pictures: a curve for a number, a dot for each level, a heat map for a surface."""

import math
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from typing import Any

from logitd.model.features.base import MISSING_LEVEL
from logitd.plots.axes import Axis, round_axis
from logitd.plots.chart import (
    BOTTOM,
    COLOURS,
    LEFT,
    LETTER_WIDTH,
    LINE_HEIGHT,
    RIGHT,
    TOP,
    WIDTH,
    Chart,
    Tick,
    colour_of,
    label,
    short_number,
)
from logitd.schemas.effects import Effect, EffectPoint

MOST_LEVELS = 20
LONGEST_LEVEL = 22
_CONTINUOUS = ("number", "date")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

Series = dict[str, list[EffectPoint]]
"""By label: a class, or the level of another column."""


def effect_svg(effects: Sequence[Effect], classes: Sequence[str]) -> str:
    """`effects` are those of one name, for one class each. A surface shows only the first."""
    first = effects[0]
    chart, kinds = Chart(f"Effect of {first.name}"), first.kinds
    if not first.points:
        chart.text(WIDTH / 2, BOTTOM / 2, "This effect was stored without its points")
        return chart.svg()
    if len(kinds) == 1:
        shown = {each.class_: each.points for each in effects[: len(COLOURS)] if each.points}
        series = {name: shown[name] for name in classes if name in shown} or shown
        title = "Log-odds" if len(series) > 1 else f"Log-odds of {first.class_}"
        # A class keeps its colour from picture to picture, where there are colours enough.
        order = list(classes if 2 < len(classes) <= len(COLOURS) else series)
        colours = [colour_of(order.index(name) if name in order else 0) for name in series]
        if kinds[0] in _CONTINUOUS:
            _curves(chart, first, 0, series, colours, title)
        else:
            _levels(chart, first, series, colours, title)
    elif found := _curves_by_level(first):
        axis, series = found
        colours = list(COLOURS)
        _curves(chart, first, axis, series, colours, f"Log-odds of {first.class_}")
    else:
        _heat_map(chart, first)
        return chart.svg()
    if len(series) > 1:
        chart.legend(zip(series, colours, strict=False))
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
    chart: Chart, effect: Effect, axis: int, series: Series, colours: list[str], title: str
) -> None:
    values = (point.values[axis] for point in effect.points)
    places: dict[Any, float] = {each: _as_number(each) for each in values if each is not None}
    has_missing = len(places) < _count(effect, axis)
    low, high = min(places.values(), default=0), max(places.values(), default=0)
    x = round_axis(low, high, LEFT, RIGHT - 8 - 48 * has_missing, exact=True)
    y = _effect_axis(series, BOTTOM - 8, TOP)
    ticks = _date_ticks(x) if effect.kinds[axis] == "date" else ()
    chart.across(x, BOTTOM, effect.columns[axis], ticks)
    chart.up(y, title)
    chart.rule((LEFT, y.pixel(0)), (RIGHT, y.pixel(0)), 0.5)
    if has_missing:
        chart.rule((RIGHT - 12, TOP), (RIGHT - 12, BOTTOM + 16))
        chart.text(RIGHT - 12, BOTTOM + 24, "missing")
    for points, colour in zip(series.values(), colours, strict=False):
        known = [(x.pixel(places[p.values[axis]]), p) for p in points if p.values[axis] in places]
        lows = [(at, y.pixel(p.low)) for at, p in known if p.low is not None]
        highs = [(at, y.pixel(p.high)) for at, p in known if p.high is not None]
        if lows:
            chart.area(lows + highs[::-1], colour, 0.15)
        chart.line([(at, y.pixel(p.effect)) for at, p in known], colour)
        for point in (p for p in points if p.values[axis] is None):
            if point.low is not None and point.high is not None:
                chart.line(
                    [(RIGHT - 12, y.pixel(end)) for end in (point.low, point.high)], colour, 1
                )
            chart.dot(RIGHT - 12, y.pixel(point.effect), colour)
    shares = dict.fromkeys(places, 0.0)
    for point in (p for p in effect.points if p.values[axis] in places):
        shares[point.values[axis]] += max(point.share or 0, 0)
    for value, share in shares.items():  # A rug, darker where more training rows lie.
        at, strength = x.pixel(places[value]), share / (max(shares.values()) or 1)
        chart.rule((at, BOTTOM - 6), (at, BOTTOM), min(strength, 1.0))


def _levels(chart: Chart, effect: Effect, series: Series, colours: list[str], title: str) -> None:
    names, shares = _labels(effect, 0), {p.values[0]: p.share for p in effect.points}
    if effect.kinds[0] == "word":
        shown = sorted(effect.points[:MOST_LEVELS], key=lambda point: -point.effect)
        values = [point.values[0] for point in shown]
    else:
        commonest = sorted(shares, key=lambda value: -(shares[value] or 0))[:MOST_LEVELS]
        values = [value for value in names if value in commonest]
    series = {name: [p for p in own if p.values[0] in values] for name, own in series.items()}
    step = max(LINE_HEIGHT + 6 * (len(values) < 8), 4 * len(series) + 6)
    left, bottom = _margin([names[value] for value in values]), TOP + step * len(values)
    x, chart.height = _effect_axis(series, left, RIGHT - 34), bottom + 38
    chart.across(x, bottom, title)
    chart.rule((x.pixel(0), TOP), (x.pixel(0), bottom), 0.5)
    rows = {value: TOP + step * (row + 0.5) for row, value in enumerate(values)}
    for value, y in rows.items():
        chart.rule((left, y + step / 2), (x.end, y + step / 2), 0.07)
        chart.text(left - 8, y, label(names[value], LONGEST_LEVEL), "end")
        if (share := shares[value]) is not None:
            chart.text(WIDTH - 2, y, f"{share:.{int(share < 0.095)}%}", "end", opacity=0.65)
    for index, (points, colour) in enumerate(zip(series.values(), colours, strict=True)):
        for point in points:
            y = rows[point.values[0]] + 4 * index - 2 * (len(series) - 1)
            if point.low is not None and point.high is not None:
                chart.line([(x.pixel(point.low), y), (x.pixel(point.high), y)], colour, 1.5)
            chart.dot(x.pixel(point.effect), y, colour, 3.5 if len(series) == 1 else 2.5)
    if len(names) > len(values):
        chart.height += LINE_HEIGHT
        which = "strongest words" if effect.kinds[0] == "word" else "commonest"
        chart.text((left + x.end) / 2, chart.height - 8, f"The {len(values)} {which}", opacity=0.65)


def _heat_map(chart: Chart, effect: Effect) -> None:
    """The last column runs across, and each combination of the others is a row."""
    *others, across = (_labels(effect, axis) for axis in range(len(effect.kinds)))
    rows = {
        key: ", ".join(names[value] for names, value in zip(others, key, strict=True))
        for key in (tuple(point.values[:-1]) for point in effect.points)
    }
    if effect.kinds[0] != "level":  # Numbers rise upwards.
        rows = dict(reversed(rows.items()))
    left, height = _margin(list(rows.values())) + 14, max(12, min(24, 170 // len(rows)))
    width, bottom = (RIGHT - left) / len(across), TOP + height * len(rows)
    lefts = {value: left + width * at for at, value in enumerate(across)}
    tops = {key: TOP + height * at for at, key in enumerate(rows)}
    largest = max(abs(point.effect) for point in effect.points) or 1.0
    for point in effect.points:
        x, y = lefts[point.values[-1]], tops[tuple(point.values[:-1])]
        inset = min(width, height) / 4 if point.share == 0 else 0.25
        corners = (x + inset, y + inset), (x + width - inset, y + height - inset)
        chart.box(*corners, colour_of(point.effect < 0), abs(point.effect) / largest)
    for key, name in rows.items():
        chart.text(left - 5, tops[key] + height / 2, label(name, LONGEST_LEVEL), "end")
    names = [label(name, 14) for name in across.values()]
    for x, name in zip(lefts.values(), names, strict=True):
        turn = f"rotate(-45 {x + width / 2:.1f} {bottom + 8})"
        chart.text(x + width / 2, bottom + 8, name, "end", transform=turn)
    down = label(", ".join(effect.columns[:-1]), max(int((bottom + 20) / LETTER_WIDTH), 8))
    chart.text(-(TOP + bottom) / 2, 7, down, transform="rotate(-90)")
    chart.height = round(bottom + 36 + 0.7 * LETTER_WIDTH * max(map(len, names)))
    chart.text((left + RIGHT) / 2, chart.height - 12, label(effect.columns[-1], 36))
    ends = f"+{largest:.2g}", f"-{largest:.2g} log-odds of {effect.class_}"
    chart.legend(zip(ends, COLOURS, strict=False))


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
