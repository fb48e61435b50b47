import csv
import json
import random
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from playwright.sync_api import expect

from logitd.schemas.params import TrainParams

PENGUINS = Path(__file__).parents[2] / "examples" / "penguins.csv"
SCRIPT = "<script>alert(1)</script>"
IMAGE = "<img src=x onerror=alert(2)>"
SHELL = "it's $(touch owned) `touch owned` \"\\"


def card(page, title):
    return page.get_by_role("region", name=title, exact=True)


def upload(page, file):
    page.locator("input[type=file]").set_input_files(file)
    expect(card(page, "Columns")).to_be_visible()


def train(page, target):
    page.get_by_label("target", exact=True).select_option(target)
    page.get_by_role("button", name="Train").click()


def run_curl_line(page, folder, env):
    line = card(page, "Try a prediction").locator("pre").text_content()
    done = subprocess.run(["sh", "-c", line], cwd=folder, env=env, capture_output=True, check=True)
    return json.loads(done.stdout)["predictions"][0]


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
    page.get_by_role("button", name="Key", exact=True).click()
    page.get_by_role("dialog").get_by_role("button", name="Cancel").click()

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


def test_a_dropped_file_with_ambiguous_dates_trains_once_their_order_is_given(page, server):
    page.goto(server.url)
    dropped = page.evaluate_handle(
        """text => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([text], "dates.csv"));
            return transfer;
        }""",
        "day,y\n" + "03/04/2025,yes\n05/06/2025,no\n03/04/2025,no\n" * 10,
    )
    page.locator(".drop").dispatch_event("drop", {"dataTransfer": dropped})
    expect(card(page, "Columns")).to_contain_text("date_order")
    page.get_by_text("More parameters").click()
    page.get_by_label("date_order").select_option("dmy")
    train(page, "y")
    expect(card(page, "Try a prediction").locator(".verdict")).to_have_text("no")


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


def test_training_again_starts_from_the_models_choices(page, server):
    choices = {"penalty": "none", "missing": "drop", "threshold": {"recall": 0.9}}
    columns = {"exclude": ["species"], "types": {"year": "categorical"}, "offset": "bill_depth_mm"}
    first = server.train(PENGUINS, target="sex", name="console-again", **choices, **columns)
    page.goto(f"{server.url}/#/models/{first['id']}")
    page.get_by_role("link", name="Train again").click()
    expect(page.get_by_label("missing", exact=True)).to_be_visible()
    page.get_by_role("button", name="Train").click()
    expect(page.locator("h1")).to_have_text("console-again:2")
    second = server.http.get("/models/console-again:2").json()
    assert {**second["params"], "exclude": ["species"]} == first["params"]
    expect(card(page, "Coefficients")).to_contain_text("Reference levels: island=Biscoe, year=2007")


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


def test_the_loss_falls_live_and_a_job_can_be_cancelled(page, server):
    page.goto(server.url)
    upload(page, PENGUINS)
    page.get_by_text("More parameters").click()
    offered = set(page.locator(".field label").all_text_contents())
    assert set(TrainParams.model_fields) - offered == {"features", "exclude", "types"}

    page.get_by_label("learning_rate").fill("1e-6")
    train(page, "species")
    expect(page.get_by_role("alert")).to_contain_text("learning_rate")
    page.get_by_label("solver").select_option("sgd")
    for name, value in [("tol", "0"), ("max_iter", "1000000000"), ("name", "console-live")]:
        page.get_by_label(name, exact=True).fill(value)
    train(page, "species")
    curve = card(page, "Loss").locator("polyline").last
    expect(curve).not_to_have_attribute("points", curve.get_attribute("points"))
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("h1")).to_contain_text("cancelled")
    expect(curve).to_be_attached()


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
