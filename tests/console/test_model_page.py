import csv
import json
import random
from collections import Counter
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.console.steps import PENGUINS, card


def test_the_boundary_is_drawn_where_the_label_changes(page, server):
    # By symmetry the odds are even at x = 0.5; they are 3 to 1 at x = 1, so 2 to 1 at x = 0.8155.
    rows = [f"{x},{z},{y}" for z in (0, 1) for x, ys in [(0, "0001"), (1, "0111")] for y in ys]
    fields = {"target": "y", "penalty": "none", "threshold": 2 / 3}
    model = server.train("\n".join(["x,z,y", *rows]), **fields)
    page.goto(f"{server.url}/#/models/{model['id']}")
    edge = page.locator("canvas").evaluate(
        """canvas => {
            const { data } = canvas.getContext("2d").getImageData(0, 100, canvas.width, 1);
            return data.findIndex((alpha, at) => at % 4 === 3 && alpha === 255) / data.length;
        }"""
    )
    assert -0.04 + 1.08 * edge == pytest.approx(0.8155, abs=0.015)


@pytest.mark.parametrize("rows", [2000, 24_000])
def test_the_dots_of_a_sorted_table_show_each_class_in_its_share(page, server, rows):
    lines = (f"{at % 7},{at % 11},{at >= rows / 2}" for at in range(rows))
    model = server.train("\n".join(["x,z,y", *lines]), target="y", validation="none")
    page.goto(f"{server.url}/#/models/{model['id']}")
    boundary = card(page, "Decision boundary")
    expect(boundary).to_contain_text("Dots are")
    fills = boundary.locator("circle").evaluate_all("all => all.map(c => c.getAttribute('fill'))")
    assert list(Counter(fills).values()) == pytest.approx([300, 300], abs=10)


@pytest.mark.parametrize(
    "spell",
    [
        "${:,.0f}".format,
        lambda x: f"{x:,.2f} €".translate(str.maketrans(",.", ".,")),
        lambda x: f"({x})",
        lambda x: f"{x / 100}%",
    ],
    ids=["dollars", "euros", "negative", "percent"],
)
def test_dots_are_drawn_for_numbers_as_a_spreadsheet_writes_them(page, server, spell):
    lines = (f"{spell(500 + 250 * (at % 7))};{at % 11};{at % 2}" for at in range(70))
    model = server.train("\n".join(["x;z;y", *lines]), target="y")
    page.goto(f"{server.url}/#/models/{model['id']}")
    expect(card(page, "Decision boundary").locator("circle")).to_have_count(70)


def test_any_level_can_be_tried_and_a_whole_file_scored(page, server, tmp_path):
    file = tmp_path / "shops.csv"
    file.write_text("shop,y\n" + "".join(f"s{at % 150},{at % 150 == 149}\n" for at in range(1500)))
    model = server.train(file, target="y", alpha=1e-5)
    page.goto(f"{server.url}/#/models/{model['id']}")
    assert "s149" not in model["features"][0]["levels"]
    page.get_by_label("shop", exact=True).fill("s149")
    expect(page.locator(".verdict")).to_have_text("True")

    chooser = card(page, "Score a file").locator("input")
    with page.expect_download() as download:
        chooser.set_input_files(file)
    assert download.value.suggested_filename == "shops-scores.csv"
    scores = csv.DictReader(download.value.path().read_text().splitlines())
    assert [row["label"] for row in scores] == [str(at % 150 == 149) for at in range(1500)]
    chooser.set_input_files(PENGUINS)
    expect(page.get_by_role("alert")).to_contain_text("'shop'")


def test_the_widest_coefficients_fit_their_card(page, server):
    draw = random.Random(0)
    lines = (f"{draw.random() * 9000},{draw.random() * 4000},{at % 2}" for at in range(200))
    header = "Price of the goods (with tax),Amount,y"
    model = server.train("\n".join([header, *lines]), target="y", penalty="none")
    page.goto(f"{server.url}/#/models/{model['id']}")
    table = card(page, "Coefficients").locator(".scroll")
    assert table.evaluate("box => box.scrollWidth <= box.clientWidth")


def test_any_feature_of_a_wide_model_can_be_an_axis(page, server):
    draw = random.Random(0)
    rows = [[*(draw.random() for _ in range(250)), at % 2] for at in range(20)]
    lines = [[*(f"f{at}" for at in range(250)), "y"], *rows]
    model = server.train("\n".join(",".join(map(str, line)) for line in lines), target="y")
    page.goto(f"{server.url}/#/models/{model['id']}")
    page.get_by_label("Across").focus()
    page.get_by_label("Across").select_option("f249")
    expect(card(page, "Decision boundary").locator("svg")).to_contain_text("f249")


def test_ordered_classes_and_trials(page, server):
    table = Path(__file__).parents[1] / "training" / "inputs" / "targets.csv"
    grades = json.dumps(["Low", "Medium", "High", "Severe"])
    for fields, term, towards in [
        ({"formula": "grade ~ age + dose", "ordinal": grades}, "Low|Medium", "Severe"),
        ({"formula": "k ~ age + dose", "trials": "n"}, "(Intercept)", "success"),
    ]:
        page.goto(f"{server.url}/#/models/{server.train(table, **fields)['id']}")
        expect(card(page, "Coefficients")).to_contain_text(term)
        expect(card(page, "Try a prediction")).to_contain_text(f"Log-odds towards {towards}")
