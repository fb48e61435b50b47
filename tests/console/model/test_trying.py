import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.console.model.steps import PHONE, cut_off, show
from tests.console.steps import card, run_curl_line


def test_a_row_is_read_and_answered_as_a_caller_would_have_it(page, server, tmp_path):
    def price(at):
        return f"{1000 + 20 * at:,.2f}".translate(str.maketrans(",.", ".,"))

    lines = (f"{price(at)};0,{at % 10};s{at % 3};{at % 7 < at / 25}" for at in range(150))
    table = "\n".join(["price;share;shop;y", "1.500,00;1;s0;True", *lines])
    fields = {"target": "y", "name": "tried", "threshold": {"recall": 0.95}}
    model = show(page, server, table, **fields)
    server.train(table, **fields, alpha=10)
    server.http.put("/models/tried/aliases/live", json={"version": 2})

    form = card(page, "Try a prediction")
    expect(form.get_by_label("share")).to_have_value("0,45")
    expect(form).to_contain_text(f"The label is True from {100 * model['threshold']:.3g}% up")
    form.get_by_label("price").fill("2.699")
    form.get_by_label("shop", exact=True).press("End")
    page.keyboard.press("Tab")
    page.keyboard.type("a new shop")
    expect(form.locator("pre")).to_contain_text("a new shop")
    expect(form.locator(".remark", has_text="never saw this level")).to_be_visible()
    row = {"price": 2699, "share": 0.45, "shop": "a new shop"}
    answer = server.http.post("/models/tried:1/predict", json={"rows": [row]}).json()
    probabilities = answer["predictions"][0]["probabilities"]
    expect(form.locator(".brief")).to_contain_text(f"{probabilities['True']:.1%}")
    assert run_curl_line(page, tmp_path, server.env)["probabilities"] == probabilities


def test_any_of_500_features_is_within_reach_with_the_answer_in_view(page, server):
    random, asked = np.random.default_rng(0), []
    table = pd.DataFrame(random.normal(size=(60, 500)).round(2)).add_prefix("f")
    page.on("request", lambda request: asked.append(request.url))
    show(page, server, table.assign(y=table["f377"] > 0), target="y", validation="none")
    effects, form = card(page, "Effects"), card(page, "Try a prediction")
    expect(effects.locator("svg")).to_have_count(6)
    expect(effects.locator("h3").first).to_have_text("1 f377")
    expect(form.locator("label").first).to_have_text("f377")
    assert not [url for url in asked if "full=true" in url]

    effects.get_by_role("button", name="Show more").press("Enter")
    expect(effects.locator("figure").nth(6)).to_be_focused()
    for title, shown in [("Effects", "svg"), ("Coefficients", "td")]:
        card(page, title).get_by_role("searchbox").fill("f499")
        expect(card(page, title).locator(shown).first).to_contain_text("f499")
    page.get_by_label("Across").select_option("f498")
    expect(card(page, "Decision boundary").locator("svg")).to_contain_text("f498")

    page.set_viewport_size(PHONE)
    page.get_by_role("button", name="Try", exact=True).press("Enter")
    form.locator("input").last.fill("0")
    expect(form.locator(".verdict")).to_be_in_viewport()
    form.get_by_role("searchbox").fill("f499")
    form.get_by_label("f499").fill("1e6")
    expect(form.locator(".parts .shares .whole").first).to_have_text("f499")
    assert cut_off(page) == []


def test_a_model_too_large_to_describe_opens_without_its_longest_parts(page, server):
    values = np.random.default_rng(0).normal(size=(12, 1300)).round(2)
    table = pd.DataFrame(values).add_prefix("reading_of_sensor_")
    model = show(page, server, table.assign(y=[0, 1] * 6), target="y", validation="none")
    assert "features" in model["omitted"]
    expect(card(page, "Decision boundary")).to_have_count(0)
    page.get_by_role("link", name="Load them").click()
    expect(card(page, "Decision boundary").locator("svg")).to_be_visible()


def test_a_text_has_room_and_its_words_are_weighed(page, server):
    random = np.random.default_rng(0)
    words = [f"word{at}" for at in range(40)]
    texts = [
        " ".join([*random.choice(words, 8), "prize" if at % 2 else "lunch"]) for at in range(80)
    ]
    table = pd.DataFrame({"message": texts, "y": ["ham", "spam"] * 40})
    show(page, server, table, target="y", types={"message": "text"}, positive_class="spam")
    form = card(page, "Try a prediction")
    form.locator("textarea").fill("A prize for you,\nand word3")
    counted = form.locator(".parts", has_text="The words that counted in message")
    expect(counted.locator(".shares .whole")).to_have_text(["prize", "word3"])
    parts = map(float, counted.locator(".number").all_text_contents())
    whole = form.locator(".parts .number").first.text_content()
    assert sum(parts) == pytest.approx(float(whole), abs=0.016)
    expect(card(page, "Effects").locator("svg")).to_contain_text("lunch")
