"""A chart as SVG that needs no script, style sheet or font file.

A page that holds one can restyle it: text and rules take the picture's `color`, and whatever has
the class `paper` takes that of its background.
"""

import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import starmap
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from logitd.plots.axes import Axis

WIDTH, HEIGHT = 360, 250
LEFT, RIGHT, TOP, BOTTOM = 46, WIDTH - 12, 10, HEIGHT - 38
COLOURS = ("#5b5bf0", "#f08a24", "#12a594", "#e0457b", "#2f9be8", "#9b59d0", "#8aa61c", "#a8714a")
INK = "currentColor"
LETTER_WIDTH, LINE_HEIGHT = 6.2, 16
LONGEST_NAME = 120

_DASHES = ("none", "7 3", "2 3", "9 3 2 3", "12 5", "4 5", "9 2 2 2 2 2", "2 7")
_SHAPES = (
    None,
    ((-0.9, -0.9), (0.9, -0.9), (0.9, 0.9), (-0.9, 0.9)),
    ((0, -1.3), (1.2, 0.9), (-1.2, 0.9)),
    ((0, -1.3), (1.3, 0), (0, 1.3), (-1.3, 0)),
)
MOST_STYLES = len(COLOURS) * len(_DASHES)

_TEMPLATES = Environment(
    loader=PackageLoader("logitd.plots", "."),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)

Point = tuple[float, float]
Tick = tuple[float, str]


class Style(NamedTuple):
    """How a series is told from the others: never by its colour alone."""

    colour: str
    dashes: str = "none"
    corners: Sequence[Point] | None = None
    """Of its marker, which is otherwise round."""
    hollow: bool = False


def style_of(index: int) -> Style:
    turn, place = divmod(index, len(_DASHES))
    hollow, shape = divmod(place, len(_SHAPES))
    colour = COLOURS[(place + turn) % len(COLOURS)]
    return Style(colour, _DASHES[place], _SHAPES[shape], bool(hollow))


@dataclass
class Chart:
    """Marks in pixels, from the top left. Later ones cover earlier ones."""

    title: str
    width: int = WIDTH
    height: float = HEIGHT
    left: float = LEFT
    marks: list[tuple[str, dict[str, object], str]] = field(default_factory=list)

    @property
    def right(self) -> float:
        return self.width - (WIDTH - RIGHT)

    def add(self, tag: str, text: str = "", **attributes: object) -> None:
        named = {
            name.replace("_", "-"): round(value, 2) if isinstance(value, float) else value
            for name, value in attributes.items()
        }
        self.marks.append((tag, named, text))

    def text(self, x: float, y: float, text: str, anchor: str = "middle", **more: object) -> None:
        self.add("text", text, x=x, y=y + 4, text_anchor=anchor, **more)

    def tag(self, x: float, y: float, text: str) -> None:
        """Text that can be read over other marks."""
        half, paper = 4 + LETTER_WIDTH * len(text) / 2, {"class": "paper", "fill": "#fff"}
        self.add("rect", "", x=x - half, y=y - 8, width=2 * half, height=16, rx=4, **paper)
        self.text(x, y, text, font_weight=600)

    def line(self, points: Iterable[Point], style: Style, width: float = 2, **more: object) -> None:
        stroke = {"stroke": style.colour, "stroke_width": width, "stroke_dasharray": style.dashes}
        self.add("polyline", "", points=_listed(points), fill="none", **stroke, **more)

    def rule(self, start: Point, end: Point, opacity: float = 0.12, **more: object) -> None:
        path = f"M{_listed([start, end])}"
        self.add("path", "", d=path, **{"stroke": INK, "opacity": opacity} | more)

    def area(self, points: Iterable[Point], colour: str, opacity: float) -> None:
        self.add("polygon", points=_listed(points), fill=colour, fill_opacity=opacity)

    def box(self, corner: Point, opposite: Point, colour: str, opacity: float) -> None:
        (left, top), (right, bottom) = corner, opposite
        self.area([corner, (right, top), opposite, (left, bottom)], colour, opacity)

    def dot(self, x: float, y: float, style: Style, radius: float = 3) -> None:
        paint = {"fill": "none" if style.hollow else style.colour, "stroke": style.colour}
        if style.corners is None:
            self.add("circle", "", cx=x, cy=y, r=radius, **paint)
        else:
            corners = _listed((x + radius * a, y + radius * b) for a, b in style.corners)
            self.add("path", "", d=f"M{corners}z", **paint)

    def across(self, x: Axis, bottom: float, title: str, ticks: Sequence[Tick] = ()) -> None:
        for value, shown in ticks or number_ticks(x):
            at, half = x.pixel(value), LETTER_WIDTH * len(shown) / 2
            self.rule((at, TOP), (at, bottom))
            self.text(min(at, self.width - half), bottom + 11, shown)
        middle = (x.start + x.end) / 2
        self.text(middle, bottom + 28, label(title, int(2 * (self.width - middle) / LETTER_WIDTH)))

    def up(self, y: Axis, title: str) -> None:
        for value, shown in number_ticks(y, upright=True):
            self.rule((self.left, y.pixel(value)), (self.right, y.pixel(value)))
            self.text(self.left - 6, y.pixel(value), shown, "end")
        shown = label(title, int((y.start + y.end) / LETTER_WIDTH))
        self.text(-(y.start + y.end) / 2, 7, shown, transform="rotate(-90)")

    def note(self, text: str) -> None:
        """Below all else."""
        for line in wrapped(text, int(self.width / LETTER_WIDTH), 400):
            self.height += LINE_HEIGHT
            self.text(2, self.height - 8, line, "start")

    def legend(self, entries: Iterable[tuple[str, Style]], lines: bool = True) -> None:
        """Below all else: each label with its marker, on its line if the series are `lines`."""
        indent = 36 if lines else 16
        length = int((self.width - indent) / LETTER_WIDTH)
        listed = [(wrapped(name, length), style) for name, style in entries]
        longest = max((len(line) for own, _ in listed for line in own), default=0)
        step = indent + LETTER_WIDTH * longest + 6
        columns = max(int(self.width / step), 1)
        for start in range(0, len(listed), columns):
            y, row = self.height + 8, listed[start : start + columns]
            for place, (own, style) in enumerate(row):
                left = place * step
                if lines:
                    sample = {"stroke": style.colour, "stroke_dasharray": style.dashes}
                    self.rule((left + 1, y), (left + 24, y), 1, stroke_width=2, **sample)
                self.dot(left + indent - 9, y, style)
                for at, line in enumerate(own):
                    self.text(left + indent, y + 13 * at, line, "start")
            self.height += 3 + 13 * max(len(own) for own, _ in row)

    def svg(self) -> str:
        template = _TEMPLATES.get_template("chart.svg.jinja")
        return template.render(chart=self, title=label(self.title, 200))


def label(name: str, length: int) -> str:
    # XML has no way to write control characters, escaped or not.
    printable = "".join(letter if letter.isprintable() else " " for letter in name)
    if len(printable) <= length:
        return printable
    # The end stays, because it often tells names apart, as a version does.
    end = length // 2
    return f"{printable[: length - end - 1]}…{printable[-end:]}"


def wrapped(name: str, length: int, most: int = LONGEST_NAME) -> list[str]:
    """Up to `most` of its letters, in lines of that length."""
    return textwrap.wrap(label(name, most), length) or [""]


def number_ticks(axis: Axis, upright: bool = False) -> list[Tick]:
    ticks = [(tick, short_number(tick, 10)) for tick in axis.ticks()]
    needed = LETTER_WIDTH * len(ticks) * max((len(shown) + 1 for _, shown in ticks), default=0)
    return ticks[:: 1 if upright else 1 + int(needed / (axis.end - axis.start + 20))]


def left_margin(y: Axis) -> float:
    """Room for the axis's title and its ticks."""
    longest = max((len(shown) for _, shown in number_ticks(y, upright=True)), default=0)
    return max(LEFT, 22 + LETTER_WIDTH * longest)


def short_number(value: float, digits: int) -> str:
    """To that many significant digits, or as a whole number if it has more before the point."""
    if 1e4 <= abs(value) < 1e12 and (digits < 5 or value == round(value)):
        return f"{value:,.0f}"
    return f"{value + 0.0:.0f}" if 10**digits <= abs(value) < 1e4 else f"{value + 0.0:.{digits}g}"


def _listed(points: Iterable[Point]) -> str:
    return " ".join(starmap("{:.1f},{:.1f}".format, points))
