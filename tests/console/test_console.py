import csv
import json
import random
import subprocess

from playwright.sync_api import expect

from tests.console.keyboard import keyboard_faults
from tests.console.steps import (
    IMAGE,
    PENGUINS,
    SCRIPT,
    SHELL,
    card,
    fits_a_phone,
    run_curl_line,
    train,
    upload,
)


def test_from_upload_to_prediction(page, server, tmp_path):
    page.goto(server.url)
    upload(page, PENGUINS)
    page.get_by_label("Use island").uncheck()
    page.get_by_label("Type of year").select_option("categorical")
    assert keyboard_faults(page) == []
    train(page, "species")

    form = card(page, "Try a prediction")
    expect(card(page, "Coefficients")).to_contain_text("year=2008")
    expect(form.get_by_label("island")).to_have_count(0)
    for length, species in [("33", "Adelie"), ("55", "Chinstrap")]:
        form.get_by_label("bill_length_mm").fill(length)
        expect(form.locator(".verdict")).to_have_text(species)
    answer = run_curl_line(page, tmp_path, server.env)
    expect(form).to_contain_text(f"Chinstrap{answer['probabilities']['Chinstrap']:.1%}")

    with page.expect_download() as download:
        page.get_by_role("button", name="JSON").click()
    assert server.http.post(
        "/models/import", json=json.loads(download.value.path().read_text())
    ).is_success
    expect(page.get_by_role("alert")).to_have_count(0)
    fits_a_phone(page)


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
    card(page, "Try a prediction").get_by_label("__proto__", exact=True).select_option(SHELL)
    assert not run_curl_line(page, tmp_path, server.env).get("warnings")
    assert list(tmp_path.iterdir()) == [file]

    model = page.url.rsplit("/", 1)[1]
    for place in ["models", "datasets", f"compare?model={model}", ""]:
        page.goto(f"{server.url}/#/{place}")
        page.reload()
        shows(page.locator("main"), IMAGE)
    page.goto(f"{server.url}/#/models/{IMAGE}")
    shows(page.get_by_role("alert"), "No such item")


def test_the_reference_shows_every_route(page, server):
    paths = server.http.get("/openapi.json").json()["paths"]
    page.goto(f"{server.url}/docs")
    expect(page.locator("nav [aria-current]")).to_have_text("API")
    page.get_by_text("/train", exact=True).first.click()
    expect(page.locator("details[open]")).to_contain_text("learning_rate")
    assert set(paths) <= set(page.locator("summary b").all_text_contents())
    page.locator("details[open]").get_by_role("link", name="Job").first.click()
    expect(page.locator("#Job")).to_have_attribute("open", "")
    assert keyboard_faults(page) == []


def test_the_keyboard_check_finds_each_kind_of_fault(page, server):
    page.goto(f"{server.url}/#/nowhere")
    expect(page.locator("main")).to_contain_text("no such page")
    page.evaluate("""() => {
        document.querySelector(".empty").addEventListener("click", () => {});
        document.querySelector(".brand").tabIndex = -1;
        document.querySelector(".empty a").style.cssText = "position: fixed; top: -50px";
    }""")
    faults = [fault.split(":")[0] for fault in keyboard_faults(page)]
    assert faults == ["no native control", "not reached by Tab", "out of view with the focus"]


def test_the_references_examples_run_in_order_on_a_new_server(page, start_server, tmp_path):
    server = start_server()
    page.goto(f"{server.url}/docs")
    expect(page.locator("pre").first).to_contain_text("/train")
    examples = page.locator("pre").all_text_contents()
    assert len(examples) == page.locator("summary .badge").count()
    strict = 'set -e\ncurl() { command curl --silent --fail-with-body "$@"; }\n'
    for example in examples:
        done = subprocess.run(["sh", "-c", strict + example], cwd=tmp_path, capture_output=True)
        assert done.returncode == 0, (example, done.stdout)
    page.get_by_text("/train", exact=True).first.click()
    fits_a_phone(page)
