from xml.etree import ElementTree

import pytest

from logitd.plots.loss import loss_svg
from logitd.schemas.curves import LossCurve, LossPoint

SVG = "{http://www.w3.org/2000/svg}"


def curve(losses, stride=1, held_out=None):
    return LossCurve(
        items=[
            LossPoint(iteration=index * stride, seconds=0, loss=loss, validation_loss=held_out)
            for index, loss in enumerate(losses)
        ]
    )


def drawn(curves):
    picture = ElementTree.fromstring(loss_svg(curves))
    lines = [
        [tuple(map(float, pair.split(","))) for pair in line.get("points").split()]
        for line in picture.iter(f"{SVG}polyline")
    ]
    return picture, lines


def test_each_curve_is_a_line_that_falls_to_the_right():
    picture, lines = drawn({"adam": curve([0.7, 0.5, 0.4]), "sgd": curve([0.7, 0.6], stride=900)})
    assert [len(line) for line in lines] == [3, 2]
    for line in lines:
        across, down = zip(*line, strict=True)
        assert list(across) == sorted(set(across))
        assert list(down) == sorted(set(down))
    assert {"adam", "sgd", "0.4000 at 2", "0.6000 at 900"} <= set(picture.itertext())


def test_validation_loss_gets_its_own_line():
    picture, lines = drawn({"adam": curve([0.7, 0.5], held_out=0.6)})
    assert len(lines) == 2
    assert "adam, held out" in picture.itertext()


def test_a_name_stays_text():
    picture, _ = drawn({"<script>alert(1)</script>": curve([0.7]), 'a\x00"&': curve([0.7])})
    assert {"<script>alert(1)</script>", 'a "&'} <= set(picture.itertext())
    assert not list(picture.iter(f"{SVG}script"))


@pytest.mark.parametrize(
    "losses", [[0.7], [0.0, 0.0], [0.7, 0.7], [0.7, 1e-320], [0.7, 0.0], [0.7, 1.7e308], [1e308]]
)
def test_flat_and_extreme_curves_stay_on_the_page(losses):
    picture, [line] = drawn({"run": curve(losses)})
    width, height = float(picture.get("width")), float(picture.get("height"))
    assert all(0 < across < width and 0 < down < height for across, down in line)


def test_an_empty_curve_says_so():
    picture, lines = drawn({"run": LossCurve()})
    assert lines == []
    assert "No iterations yet" in picture.itertext()
