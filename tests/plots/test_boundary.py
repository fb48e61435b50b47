import re
from collections import Counter

import numpy as np
import pytest
from msgspec.structs import replace

from logitd.errors import Refusal
from logitd.plots.boundary import boundary_svg
from logitd.plots.chart import MOST_STYLES, style_of
from logitd.schemas.pictures import BoundaryDrawing
from tests.model.building import CURVES, TERMS, encoder_of, mixed_model, model_of, spec
from tests.plots.test_charts import parts, texts


def plain_model(**spelling):
    specs = [spec("x", "numeric", **spelling), spec("z", "numeric")]
    encoder = encoder_of({"x": [0, 2000], "z": [0, 1]}, specs)
    return model_of(encoder, coefficients=np.array([[0.002, 0]]), intercept=np.array([-2.0]))


def drawn(model, rows=(), **drawing):
    return boundary_svg(model, [], rows, BoundaryDrawing(**drawing))


def test_the_boundary_is_drawn_where_the_label_changes():
    paths = parts(drawn(replace(plain_model(), threshold=2 / 3)), "path")
    ends = {
        kind: [
            int(end)
            for p in paths
            if p.get("class") == kind
            for end in re.findall(r"H(\d+)", p.get("d"))
        ]
        for kind in ("region", "boundary")
    }
    [edge] = set(ends["boundary"])
    assert 2000 * edge / max(ends["region"]) == pytest.approx(1000 + 500 * np.log(2), abs=5)


def test_dots_are_read_as_the_model_reads_cells():
    model = plain_model(decimal=",", thousands=".")
    cells = ["1.500,50 €", 1500.5, "1500,5", "2.001", None]
    rows = [{"x": x, "z": 0.5, "y": y} for x in cells for y in ("YES", "no", None)]
    places = Counter(each.get("cx") for each in parts(drawn(model, rows), "circle"))
    assert sorted(places.values()) == [1, 3]  # The one is the legend's.


@pytest.mark.parametrize(("classes", "terms"), [(2, TERMS), (2, CURVES), (4, {"degree": 2})])
def test_every_kind_of_term_is_drawn(classes, terms):
    assert {"age", "income"} <= set(texts(drawn(mixed_model(classes, **terms), width=280)))


@pytest.mark.parametrize("drawing", [{"x": "absent"}, {"x": "z", "y": "z"}])
def test_it_takes_two_numeric_features(drawing):
    with pytest.raises(Refusal, match="numeric feature"):
        drawn(plain_model(), **drawing)


def test_no_two_series_look_alike():
    styles = [style_of(index) for index in range(MOST_STYLES)]
    assert len({(each.colour, each.corners, each.hollow) for each in styles}) == MOST_STYLES
    assert len({each.dashes for each in styles[:8]}) == 8
    assert len({(each.corners, each.hollow) for each in styles[:8]}) == 8
