"""Loss curves as an SVG picture that needs no script, style sheet or font file."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import cycle

from logitd.plots.axes import iteration_axis, loss_axis
from logitd.plots.chart import COLOURS, TEMPLATES, label
from logitd.schemas.curves import LossCurve

_WIDTH = 760
_LEFT, _RIGHT, _TOP, _BOTTOM = 68, 736, 48, 340
_LEGEND_TOP, _LEGEND_ROW, _LEGEND_COLUMNS = 404, 22, 2
_LABEL_LENGTH = 30


@dataclass(frozen=True)
class _Line:
    label: str
    colour: str
    dashed: bool
    points: list[tuple[int, float]]


def loss_svg(curves: Mapping[str, LossCurve]) -> str:
    """One line a curve, named by its key, and a dashed one for validation loss where it exists."""
    lines = _lines(curves)
    points = [point for line in lines for point in line.points]
    x = iteration_axis(max((iteration for iteration, _ in points), default=0), _LEFT, _RIGHT)
    y = loss_axis([loss for _, loss in points] or [0, 1], _BOTTOM, _TOP)
    legend = [_legend_place(index) for index in range(len(lines))]
    return TEMPLATES.get_template("loss.svg.jinja").render(
        width=_WIDTH,
        height=legend[-1][1] + _LEGEND_ROW if legend else _LEGEND_TOP,
        x=x,
        y=y,
        lines=lines,
        legend=legend,
    )


def _lines(curves: Mapping[str, LossCurve]) -> list[_Line]:
    lines = []
    for (name, curve), colour in zip(curves.items(), cycle(COLOURS)):
        shown = label(name, _LABEL_LENGTH)
        training = [(point.iteration, point.loss) for point in curve.items]
        validation = [
            (point.iteration, point.validation_loss)
            for point in curve.items
            if point.validation_loss is not None
        ]
        lines.append(_Line(shown, colour, False, training))
        lines.append(_Line(f"{shown}, held out", colour, True, validation))
    return [line for line in lines if line.points]


def _legend_place(index: int) -> tuple[int, int]:
    row, column = divmod(index, _LEGEND_COLUMNS)
    return _LEFT + column * (_RIGHT - _LEFT) // _LEGEND_COLUMNS, _LEGEND_TOP + row * _LEGEND_ROW
