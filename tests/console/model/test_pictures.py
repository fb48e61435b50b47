import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.console.model.steps import PHONE, cut_off, show
from tests.console.steps import card


@pytest.mark.parametrize("count", [12, 30])
def test_every_class_can_be_told_and_read(page, server, count):
    random, places = np.random.default_rng(0), np.arange(10 * count) % count
    names = [f"Department of things {at:02} and their administration" for at in range(count)]
    x, y = np.divmod(places, 6) + random.normal(0, 0.2, (2, len(places)))
    table = pd.DataFrame({"x": x, "y": y, "department": np.array(names)[places]})
    show(page, server, table, target="department", validation="none", alpha=1e-4)

    boundary = card(page, "Decision boundary").locator("svg")
    expect(boundary.locator("text[font-weight]")).to_have_text([str(1 + n) for n in range(count)])
    for title in ("Decision boundary", "Confusion matrix"):
        expect(card(page, title)).to_contain_text(f"{count}: {names[-1]}")
    for title in ("Ranking", "Calibration"):
        card(page, title).get_by_label("Class").select_option(names[-1])
        expect(card(page, title).locator("svg")).to_contain_text(f"things {count - 1}")
    card(page, "Effects").get_by_label("Class").select_option(names[-1])
    expect(card(page, "Effects").locator("svg").first).to_contain_text(f"things {count - 1}")
    page.set_viewport_size(PHONE)
    assert cut_off(page) == []


def test_the_boundary_takes_features_that_show_one_or_says_why_not(page, server):
    # As on the Titanic: with the commonest sex, no age or fare would be labelled a survivor.
    random = np.random.default_rng(0)
    age, fare, noise, other = random.random((4, 600))
    female = random.random(600) < 0.35
    odds = 5 * female - 4.2 + 2.5 * fare - 1.5 * age + 0.8
    survived = random.random(600) < 1 / (1 + np.exp(-odds))
    numbers = {"noise": noise, "other": other, "age": age, "fare": fare}
    table = pd.DataFrame({**numbers, "sex": np.where(female, "f", "m"), "survived": survived})
    show(page, server, table, target="survived")
    boundary = card(page, "Decision boundary")
    expect(boundary.locator(".boundary")).to_be_attached()
    expect(boundary.locator("svg")).to_contain_text("fare")
    page.get_by_label("Across").select_option("noise")
    page.get_by_label("Up", exact=True).select_option("other")
    expect(boundary).to_contain_text("No boundary crosses these two: the label is False")


def test_a_column_with_the_name_of_a_pair_has_a_picture_of_its_own(page, server):
    random = np.random.default_rng(0)
    b, own, noise = random.normal(size=(3, 300))
    g = random.integers(0, 2, 300)
    table = pd.DataFrame({"b": b, "g": np.array(["p", "q"])[g], "b*g": own})
    y = own + 2 * b * (g - 0.5) + noise > 0
    show(page, server, table.assign(y=y), target="y", interactions=[["b", "g"]])
    figures = card(page, "Effects").locator("figure").filter(has_text="Effect of b*g")
    expect(figures).to_have_count(2)
    expect(figures.filter(has_text="together")).to_contain_text("g=q")
    expect(figures.filter(has_not_text="together")).not_to_contain_text("g=q")
    expect(figures.locator(".rows")).to_have_count(2)
