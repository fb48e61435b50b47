import json
import math
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.console.model.steps import PHONE, admissions, cells_of, cut_off, show
from tests.console.steps import card

RANKS = {"target": "admit", "types": {"rank": "categorical"}}


def bar_of(cells):
    return float(cells.locator(".signed b").evaluate("b => b.style.getPropertyValue('--from')"))


def test_a_levels_estimate_bar_and_ratio_share_their_reference(page, server):
    model = show(page, server, admissions(), **RANKS)
    items = server.http.get(f"/models/{model['id']}/coefficients").json()["items"]
    assert next(item["estimate"] for item in items if item["term"] == "rank=2") > 0
    cells = cells_of(page, "Coefficients", "rank=2")
    expect(cells.first).to_contain_text("against rank=1")
    estimate, ratio = map(float, cells.all_text_contents()[2:])
    assert max(estimate, bar_of(cells)) < 0
    assert ratio == pytest.approx(math.exp(estimate), rel=0.01)


def test_a_product_is_drawn_to_scale_and_intervals_fit_a_phone(page, server):
    table = admissions().rename(columns={"rank": "The rank of the school, as the survey has it"})
    model = show(page, server, table, target="admit", degree=2, penalty="none")
    url = f"/models/{model['id']}"
    largest = server.http.get(f"{url}/coefficients?limit=1").json()["items"][1]
    cells = cells_of(page, "Coefficients", "gre*gpa")
    assert bar_of(cells) > 0.2
    expect(card(page, "Coefficients").locator("td").first).to_have_text(largest["term"])
    expect(card(page, "Effects").locator("h3").nth(1)).to_contain_text("gre*gpa")
    ratio, interval = cells.nth(3).inner_text().split("\n")
    low, high = map(float, interval.split(" to "))
    assert 1 < low < float(ratio) < high

    expect(card(page, "Tests of whole features")).to_contain_text("gre × gpa")
    [margin] = (m for m in server.http.get(f"{url}/margins").json()["items"] if m["term"] == "gpa")
    shown = cells_of(page, "Marginal effects", "gpa").nth(1).inner_text().split("\n")[0]
    assert float(shown) == pytest.approx(margin["estimate"], rel=0.01)
    assert cut_off(page) == []
    page.set_viewport_size(PHONE)
    assert cut_off(page) == []

    form = card(page, "Try a prediction")
    form.get_by_label("gre").fill("many")
    expect(form.locator(".remark", has_text="many")).to_be_in_viewport(ratio=1)
    expect(form.get_by_role("alert")).to_be_in_viewport()


def test_a_rows_points_are_the_sum_of_its_lines_on_the_card(page, server):
    bands = {"gre": {"bins": [500, 650]}, "gpa": {"bins": [3.2]}}
    scale = {"points": 600, "odds": 50, "double_every": 20}
    show(page, server, admissions(), **RANKS, transforms=bands, scorecard=scale)
    form, total = card(page, "Try a prediction"), 0
    form.get_by_label("rank", exact=True).select_option("1")
    for line in ("gre [500, 650)", "gpa [3.2, inf)", "rank 1"):
        row = card(page, "Scorecard").locator("tr", has_text=line)
        total += int(row.locator("strong").text_content())
    expect(form).to_contain_text(f"{total} points")
    expect(form.get_by_role("listitem").first).to_have_text("rank")


def test_ordered_classes_and_trials(page, server):
    table = Path(__file__).parents[2] / "training" / "inputs" / "targets.csv"
    grades = json.dumps(["Low", "Medium", "High", "Severe"])
    for fields, told, term, towards in [
        ({"formula": "grade ~ age + dose", "ordinal": grades}, "4 ordered", "Low|Medium", "Severe"),
        ({"formula": "k ~ age + dose", "trials": "n"}, "k out of n", "(Intercept)", "success"),
    ]:
        show(page, server, table, **fields)
        expect(page.locator("main > header")).to_contain_text(told)
        expect(card(page, "Coefficients")).to_contain_text(term)
        expect(card(page, "Decision boundary").locator("svg")).to_be_visible()
        card(page, "Try a prediction").get_by_label("age").fill("70")
        expect(card(page, "Try a prediction")).to_contain_text(f"Log-odds towards {towards}")


def test_users_names_are_whole_in_warnings_and_notes(page, server):
    table = admissions().rename(columns={"gre": "owner`s `tol`"})
    table["it's `alpha`"] = 2 * table["owner`s `tol`"]
    table["admit"] = table["admit"].map({0: "no", 1: "`by`"})
    # The warning about ids has the word "name" in it.
    table["name"] = [f"P{at}x" for at in range(len(table))]
    show(page, server, table, target="admit", positive_class="`by`", penalty="none")
    expect(page.locator("main > .notice", has_text="Identifier")).to_contain_text("Columns: name")
    for place in [
        page.locator("main > .notice", has_text="Collinear"),
        card(page, "Coefficients").locator(".scroll + small"),
    ]:
        expect(place).to_contain_text("owner`s `tol`")
        expect(place).to_contain_text("it's `alpha`")
    expect(card(page, "Try a prediction")).to_contain_text("The label is `by` from 50% up.")


def test_a_margin_that_the_rows_do_not_determine_has_its_reason(page, server):
    table = admissions().assign(high=lambda rows: rows["gpa"].gt(3.4).map({True: "a", False: "b"}))
    table = table[(table["rank"] < 4) | (table["high"] == "a")]
    show(page, server, table, **RANKS, interactions='[["rank", "high"]]', penalty="none")
    expect(cells_of(page, "Marginal effects", "rank=4")).to_have_text(
        ["rank=4", "\u2013", "\u2013"]
    )
    expect(card(page, "Marginal effects")).to_contain_text("a combination of levels has no row")
