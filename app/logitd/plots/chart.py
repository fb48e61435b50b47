"""A chart as SVG that needs no script, style sheet or font file.

Text and rules take the colour of the page's text, so one picture suits a light and a dark page.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import starmap

from jinja2 import Environment, PackageLoader, StrictUndefined

from logitd.plots.axes import Axis

WIDTH, HEIGHT = 360, 250
LEFT, RIGHT, TOP, BOTTOM = 46, WIDTH - 12, 10, HEIGHT - 38
# The console's swatches have these too.
COLOURS = ("#5b5bf0", "#f08a24", "#12a594", "#e0457b", "#2f9be8", "#9b59d0", "#8aa61c", "#a8714a")
INK = "currentColor"
LETTER_WIDTH, LINE_HEIGHT = 6.2, 16

TEMPLATES = Environment(
    loader=PackageLoader("logitd.plots", "."),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)

Point = tuple[float, float]
Tick = tuple[float, str]


@dataclass
class Chart:
    """Marks in pixels, from the top left. Later ones cover earlier ones."""

    title: str
    height: float = HEIGHT
    marks: list[tuple[str, dict[str, object], str]] = field(default_factory=list)

    def add(self, tag: str, text: str = "", **attributes: object) -> None:
        named = {
            name.replace("_", "-"): round(value, 2) if isinstance(value, float) else value
            for name, value in attributes.items()
        }
        self.marks.append((tag, named, text))

    def text(self, x: float, y: float, text: str, anchor: str = "middle", **more: object) -> None:
        self.add("text", text, x=x, y=y + 4, text_anchor=anchor, **more)

    def line(self, points: Iterable[Point], colour: str, width: float = 2, **more: object) -> None:
        stroke = {"fill": "none", "stroke": colour, "stroke_width": width}
        self.add("polyline", "", points=_listed(points), **stroke, **more)

    def rule(self, start: Point, end: Point, opacity: float = 0.12, **more: object) -> None:
        path = f"M{_listed([start, end])}"
        self.add("path", "", d=path, stroke=INK, opacity=opacity, **more)

    def area(self, points: Iterable[Point], colour: str, opacity: float) -> None:
        self.add("polygon", points=_listed(points), fill=colour, fill_opacity=opacity)

    def box(self, corner: Point, opposite: Point, colour: str, opacity: float) -> None:
        (left, top), (right, bottom) = corner, opposite
        self.area([corner, (right, top), opposite, (left, bottom)], colour, opacity)

    def dot(self, x: float, y: float, colour: str, radius: float = 3) -> None:
        self.add("circle", cx=x, cy=y, r=radius, fill=colour)

    def across(self, x: Axis, bottom: float, title: str, ticks: Sequence[Tick] = ()) -> None:
        for value, shown in ticks or number_ticks(x):
            self.rule((x.pixel(value), TOP), (x.pixel(value), bottom))
            self.text(x.pixel(value), bottom + 11, shown)
        self.text((x.start + x.end) / 2, bottom + 28, label(title, 44))

    def up(self, y: Axis, title: str) -> None:
        for value, shown in number_ticks(y):
            self.rule((LEFT, y.pixel(value)), (RIGHT, y.pixel(value)))
            self.text(LEFT - 6, y.pixel(value), shown, "end")
        self.text(-(y.start + y.end) / 2, 7, label(title, 34), transform="rotate(-90)")

    def legend(self, entries: Iterable[tuple[str, str]]) -> None:
        """Labels with their colours, below all else."""
        left = float(WIDTH)
        for name, colour in entries:
            width = 24 + LETTER_WIDTH * len(shown := label(name, 40))
            if left + width > WIDTH:
                left, self.height = LEFT, self.height + LINE_HEIGHT
            self.dot(left + 4, self.height - 8, colour, 4)
            self.text(left + 12, self.height - 8, shown, "start")
            left += width

    def svg(self) -> str:
        template = TEMPLATES.get_template("chart.svg.jinja")
        return template.render(chart=self, title=label(self.title, 200), width=WIDTH)


def colour_of(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def label(name: str, length: int) -> str:
    # XML has no way to write control characters, escaped or not.
    printable = "".join(letter if letter.isprintable() else " " for letter in name)
    if len(printable) <= length:
        return printable
    # The end stays, because it often tells names apart, as a version does.
    end = min(length // 3, 8)
    return f"{printable[: length - end - 1]}…{printable[-end:]}"


def number_ticks(axis: Axis) -> list[Tick]:
    ticks = [(tick, short_number(tick, 10)) for tick in axis.ticks()]
    crowded = sum(len(shown) + 2 for _, shown in ticks) * LETTER_WIDTH > RIGHT - LEFT
    return ticks[:: 1 + crowded]


def short_number(value: float, digits: int) -> str:
    """To that many significant digits, or as a whole number if it has more before the point."""
    if 1e4 <= abs(value) < 1e12 and (digits < 5 or value == round(value)):
        return f"{value:,.0f}"
    return f"{value + 0.0:.0f}" if 10**digits <= abs(value) < 1e4 else f"{value + 0.0:.{digits}g}"


def _listed(points: Iterable[Point]) -> str:
    return " ".join(starmap("{:.1f},{:.1f}".format, points))
