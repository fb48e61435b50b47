"""Each refusal is beside its cause, in view, and its advice can be followed in the form."""

import random

from playwright.sync_api import expect

from tests.console.form.steps import (
    button,
    control,
    open_form,
    press_train,
    refusal_at,
    stored,
    ticked,
    trained,
)
from tests.console.steps import card

PHONE = {"width": 360, "height": 700}


def test_refusals_use_the_forms_words_and_lead_to_its_controls(page, server):
    lines = [f"{at % 7},03/0{4 + at % 3}/2025,{at % 5 / 4}" for at in range(60)]
    lines.append("Source: the survey of customers")
    open_form(page, server, stored(server, "\n".join(["x,day,y", *lines])), validation="none")
    expect(button(page.locator("main > .notice"), "Rows to skip")).to_be_visible()
    press_train(page)
    expect(refusal_at(page, "Target")).to_contain_text("Target is required")
    control(page, "Target").select_option("y")
    control(page, "Name").fill("my churn model")
    press_train(page)
    expect(refusal_at(page, "Name")).to_contain_text("no spaces")
    control(page, "Name").fill("")

    control(page, "Penalty strength").fill("0.1")
    control(page, "Penalty").select_option("none")
    press_train(page)
    expect(refusal_at(page, "Penalty strength")).to_contain_text("strength would be ignored")
    button(page, "Clear it").click()
    expect(control(page, "Penalty strength")).to_have_value("")

    press_train(page)
    expect(refusal_at(page, "Target")).to_contain_text("holds shares")
    button(page, "Each value is a class").click()
    page.keyboard.press("Space")

    button(card(page, "Columns"), "Date order").click()
    expect(page.get_by_label("Date order")).to_be_focused()
    page.keyboard.type("dmy")
    model = trained(page, server)
    assert (len(model["classes"]), model["features"][1]["min"][:10]) == (5, "2025-04-03")


def test_500_columns_on_a_phone(page, server):
    draw = random.Random(0)
    header = [*(f"a_long_name_{'of_a_measure_' * 4}{at}" for at in range(499)), "y"]
    rows = [[*(draw.randint(0, 90) for _ in range(499)), at % 2] for at in range(12)]
    rows[0][300] = rows[5][300] = -999
    table = "\n".join(",".join(map(str, line)) for line in [header, *rows])
    page.set_viewport_size(PHONE)
    far = header[450]
    clash = {"transforms": {far: {"spline": 3}}, "monotone": {far: "increasing"}}
    open_form(page, server, stored(server, table), target="y", validation="none", **clash)
    expect(button(page, "Train")).to_be_in_viewport()
    expect(card(page, "Columns").locator("tbody", has_text=header[300])).to_contain_text("-999")
    press_train(page)
    expect(refusal_at(page, f"Direction of {far}")).to_contain_text("may turn back. Use curves")
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]

    button(page, "Untick all").click()
    press_train(page)
    expect(refusal_at(page, "Search the columns")).to_contain_text("use in the Use column")
    page.keyboard.type("_49\n")
    button(page, "Tick all").click()
    assert ticked(page) == [header[49], *header[490:499]]
    assert len(trained(page, server)["features"]) == 10
