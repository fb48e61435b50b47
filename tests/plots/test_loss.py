from xml.etree import ElementTree

import pytest

from logitd.plots.loss import loss_svg
from logitd.schemas.pictures import LossDrawing
from logitd.schemas.reports.curves import LossCurve, LossPoint, Trial

SVG = "{http://www.w3.org/2000/svg}"


def curve(losses, stride=1, held_out=None):
    return LossCurve(
        items=[
            LossPoint(iteration=index * stride, seconds=0, loss=loss, validation_loss=held_out)
            for index, loss in enumerate(losses)
        ]
    )


def drawn(curves, **drawing):
    picture = ElementTree.fromstring(loss_svg(curves, LossDrawing(**drawing)))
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
    assert {"adam: 0.4000 at 2", "sgd: 0.6000 at 900"} <= set(picture.itertext())


def test_validation_loss_gets_its_own_line():
    picture, lines = drawn({"adam": curve([0.7, 0.5], held_out=0.6)})
    assert len(lines) == 2
    assert "adam, held out: 0.6000 at 1" in picture.itertext()


def test_gaps_to_the_lowest_loss_tell_flat_curves_apart():
    curves = {"a": curve([0.7, 0.5001, 0.5]), "b": curve([0.7, 0.501, 0.5001], held_out=0.1)}
    picture, (a, b) = drawn(curves, y="gap", width=300)
    assert a[1][1] == b[2][1] > b[1][1] + 10
    assert picture.get("width") == "300"


def test_trials_are_drawn_until_the_run_starts():
    items = curve([0.7, 0.6]).items
    trials = [Trial(learning_rate=rate, diverged=rate > 1, items=items) for rate in (0.1, 1, 10)]
    assert len(drawn({"run": LossCurve(trials=trials)})[1]) == 2
    assert len(drawn({"run": LossCurve(items=items, trials=trials)}, x="seconds")[1]) == 1


def test_a_name_stays_text():
    picture, _ = drawn({"<script>alert(1)</script>": curve([0.7]), 'a\x00"&': curve([0.7])})
    assert {"<script>alert(1)</script>", 'a "&'} <= {t.split(":")[0] for t in picture.itertext()}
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
