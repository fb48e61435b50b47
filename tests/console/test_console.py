import csv
import json
import random

import pytest
from playwright.sync_api import expect

from tests.console.steps import IMAGE, PENGUINS, SCRIPT, SHELL, card, run_curl_line, train, upload


@pytest.mark.parametrize("key", [None, "a-key-for-the-console"])
def test_from_upload_to_prediction(page, server, start_server, tmp_path, key):
    if key:
        server = start_server(api_key=key)
    page.goto(server.url)
    for attempt, reason in [("wrong", "needs a key"), (key, "did not accept")] if key else []:
        expect(page.get_by_role("dialog")).to_contain_text(reason)
        page.get_by_label("API key").fill(attempt)
        page.keyboard.press("Enter")
    upload(page, PENGUINS)
    page.get_by_label("Use island").uncheck()
    page.get_by_label("Type of year").select_option("categorical")
    train(page, "species")

    form = card(page, "Try a prediction")
    expect(card(page, "Coefficients")).to_contain_text("year=2008")
    expect(form.get_by_label("island")).to_have_count(0)
    for length, species in [("33", "Adelie"), ("55", "Chinstrap")]:
        form.get_by_label("bill_length_mm").fill(length)
        expect(form.locator(".verdict")).to_have_text(species)
    answer = run_curl_line(page, tmp_path, {**server.env, "LOGITD_API_KEY": key or ""})
    expect(form).to_contain_text(f"Chinstrap{answer['probabilities']['Chinstrap']:.1%}")
    assert not key or key not in page.content()

    with page.expect_download() as download:
        page.get_by_role("button", name="JSON").click()
    assert server.http.post(
        "/models/import", json=json.loads(download.value.path().read_text())
    ).is_success
    expect(page.get_by_role("alert")).to_have_count(0)
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_users_text_stays_text_in_every_page_and_picture(page, server, tmp_path):
    draw = random.Random(0)
    file = tmp_path / f"{IMAGE}.csv"
    with file.open("w", newline="") as out:
        writer = csv.writer(out)
        writer.writerow([SCRIPT, SHELL, "__proto__", f"{SCRIPT}!", IMAGE])
        for _ in range(200):
            x = draw.gauss(0, 1)
            label = SCRIPT if x + draw.gauss(0, 1) > 0 else IMAGE
            writer.writerow([x, draw.random(), draw.choice([SHELL, IMAGE]), "constant", label])

    def shows(place, text):
        expect(place).to_contain_text(text)
        assert page.locator("main :is(script, img)").count() == 0

    page.goto(server.url)
    upload(page, file)
    shows(card(page, "Columns"), SCRIPT)
    train(page, IMAGE)
    for title in ["Coefficients", "Confusion matrix", "Calibration", "Effects", "Try a prediction"]:
        shows(card(page, title), SCRIPT)
    shows(card(page, "Decision boundary").locator("svg"), SCRIPT)
    card(page, "Try a prediction").get_by_label("__proto__").select_option(SHELL)
    assert not run_curl_line(page, tmp_path, server.env).get("warnings")
    assert list(tmp_path.iterdir()) == [file]

    model = page.url.rsplit("/", 1)[1]
    for place in ["models", "datasets", f"compare?model={model}", ""]:
        page.goto(f"{server.url}/#/{place}")
        page.reload()
        shows(page.locator("main"), IMAGE)
    page.goto(f"{server.url}/#/models/{IMAGE}")
    shows(page.get_by_role("alert"), "No such item")


def test_compare_promote_and_roll_back(page, server):
    ids = [server.train(PENGUINS, target="sex", name="console", alpha=a)["id"] for a in (0.1, 0.01)]
    for model in ids:
        page.goto(f"{server.url}/#/models/{model}")
        page.locator("main > header").get_by_role("button", name="Promote").click()
        expect(page.locator("h1")).to_contain_text("live")
    assert server.http.get("/models/console").json()["id"] == ids[1]
    expect(page.locator("pre")).to_contain_text("/models/console@live/predict")
    page.get_by_role("button", name="Roll back to version 1").click()
    expect(page.locator("h1")).to_have_text("console:2")
    assert server.http.get("/models/console").json()["id"] == ids[0]

    page.get_by_role("link", name="Models").click()
    for version in (1, 2):
        page.get_by_label(f"Compare console:{version}").check()
    page.get_by_role("button", name="Compare").click()
    for title in ["Loss", "ROC", "Calibration"]:
        expect(card(page, title).locator("polyline:not(.dashed)")).to_have_count(2)
    page.get_by_label("Up", exact=True).select_option("gap")
    expect(card(page, "Loss").locator("svg")).to_contain_text("gap to the lowest")


def test_the_reference_shows_every_route(page, server):
    paths = server.http.get("/openapi.json").json()["paths"]
    page.goto(f"{server.url}/docs")
    expect(page.locator("nav [aria-current]")).to_have_text("API")
    page.get_by_text("/train", exact=True).first.click()
    expect(page.locator("details[open]")).to_contain_text("learning_rate")
    assert set(paths) <= set(page.locator("summary b").all_text_contents())
    page.locator("details[open]").get_by_role("link", name="Job").first.click()
    expect(page.locator("#Job")).to_have_attribute("open", "")
