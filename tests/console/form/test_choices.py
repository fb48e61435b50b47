"""The form is one request: what it shows is sent, and nothing in it is lost."""

import json
import subprocess
from pathlib import Path

from playwright.sync_api import expect

from logitd.schemas.params import TrainParams
from tests.console.form.steps import (
    WAIT,
    button,
    control,
    finished,
    open_form,
    press_train,
    stored,
    ticked,
    trained,
)
from tests.console.keyboard import keyboard_faults
from tests.console.steps import PENGUINS, card

TARGETS = Path(__file__).parents[2] / "training" / "inputs" / "targets.csv"
QUICK = {"validation": "none"}
VISITS = "row_id,month,w,shop,x,y\n" + "".join(
    f"r{at},{{month}},{1 + at % 3},s{at % 6},{at * 7 % 11},{at % 4 == 0}\n" for at in range(40)
)


def names(model):
    return [feature["name"] for feature in model["features"]]


def test_train_again_differs_only_in_what_was_changed(page, server):
    choices = {
        "target": "sex",
        "name": "form-again",
        "exclude": ["species"],
        "types": {"year": "categorical"},
        "alpha": 0.02,
        "solver": "adam",
        "learning_rate": 0.05,
        "max_iter": 20,
        "folds": 2,
        "reference_levels": {"island": "Dream"},
        "transforms": {"body_mass_g": {"bins": [3500, 4500]}},
        "class_weight": {"male": 2},
        "threshold": {"recall": 0.9},
        "seed": 2**63 - 1,
    }
    first = server.train(PENGUINS, **choices)
    page.goto(f"{server.url}/#/models/{first['id']}")
    page.get_by_role("link", name="Train again").click()
    expect(card(page, "More parameters")).to_contain_text("Penalty strength: 0.02")
    expect(control(page, "Edges of body_mass_g")).to_have_value("3500, 4500")
    expect(control(page, "Least recall")).to_have_value("0.9")
    control(page, "Most iterations").fill("7")
    page.reload()
    guessed = {"positive_class": first["positive_class"]}
    assert trained(page, server)["request"] == first["request"] | guessed | {"max_iter": 7}

    # A model that was stored without its request has every parameter as it was resolved.
    document = server.http.get(f"/models/{first['id']}/export").json()
    del document["report"]["summary"]["request"]
    old = server.http.post("/models/import", json=document).json()
    page.goto(f"{server.url}/#/models/{old['id']}")
    page.get_by_role("link", name="Train again").click()
    expect(card(page, "Your choices")).to_contain_text("Learning rate0.05")
    card(page, "Latest datasets").locator(f"[href*={first['dataset']}]").click()
    expect(card(page, "Columns")).to_be_visible()
    assert trained(page, server)["params"] == first["params"] | {"name": None}

    placed = page.locator("[data-field]").evaluate_all("all => all.map(e => e.dataset.field)")
    assert set(TrainParams.model_fields) <= set(" ".join(placed).split())


def test_a_failed_or_cancelled_job_keeps_every_choice(page, server):
    open_form(page, server, stored(server), target="sex", **QUICK)
    control(page, "Use island").uncheck()
    control(page, "Solver").select_option("gd")
    control(page, "Learning rate").fill("1e12")
    press_train(page)
    expect(page.get_by_role("alert")).to_contain_text("diverged")
    page.go_back()
    expect(page.locator("[data-field=learning_rate]").get_by_role("alert")).to_be_in_viewport()
    expect(control(page, "Learning rate")).to_have_value("1e12")

    endless = {"Learning rate": "1e-6", "Tolerance": "0", "Most iterations": "1000000000"}
    for label, text in endless.items():
        control(page, label).fill(text)
    job = press_train(page)
    curve = card(page, "Loss").locator("polyline").last
    expect(curve).not_to_have_attribute("points", curve.get_attribute("points"))
    button(page, "Cancel").press("Enter")
    expect(page.locator("h1")).to_contain_text("cancelled")
    expect(curve).to_be_attached()
    expect(page.get_by_role("link", name="Train again")).to_be_focused()
    page.keyboard.press("Enter")
    control(page, "Most iterations").fill("3")
    changed = {"max_iter": 3, "positive_class": "female"}
    assert trained(page, server)["request"] == job["request"] | changed
    assert job["request"]["exclude"] == ["island"]


def test_the_ticks_are_the_features(page, server):
    may, june = (stored(server, VISITS.format(month=month)) for month in ("May", "June"))
    open_form(page, server, may, target="y", **QUICK)
    control(page, "Weights").select_option("w")
    assert ticked(page) == ["shop", "x"]
    control(page, "Use row_id").check()
    for passed in ("x", "shop"):  # As with the arrow keys.
        control(page, "Group by").select_option(passed)
    assert ticked(page) == names(trained(page, server)) == ["row_id", "x"]

    open_form(page, server, f"{may},{june}", target="y", offset="w", **QUICK)
    expect(page.locator("h1")).to_have_text("2 datasets")
    control(page, "Transform of x").select_option("log1p")
    control(page, "Use x").uncheck()
    model = trained(page, server)
    assert (ticked(page), model["datasets"]) == (names(model), [may, june])
    assert "month" in names(model)
    control(page, "Use x").check()
    expect(control(page, "Transform of x")).to_have_value("log1p")

    # One transform for all is shown where training applies it: not to a column of two values.
    table = "two,three,y\n" + "".join(f"{at % 2},{at % 3},{at % 5 < 2}\n" for at in range(30))
    open_form(page, server, stored(server, table), target="y", transforms="log1p", **QUICK)
    shown = [control(page, f"Transform of {name}").input_value() for name in ("two", "three")]
    terms = server.http.get(f"/models/{trained(page, server)['id']}/coefficients").json()["items"]
    assert shown == ["", "log1p"]
    assert {each["term"] for each in terms} == {"(Intercept)", "two", "log1p(three)"}


def test_shapes_and_kinds_of_target(page, server):
    def sent():
        request = trained(page, server)["request"]
        return {name: value for name, value in request.items() if name not in start}

    start = {"target": "sex", "features": ["island", "body_mass_g", "year"], **QUICK}
    open_form(page, server, stored(server), **start)
    expect(page.get_by_role("radio", name="Straight lines")).to_be_checked()
    page.get_by_role("radio", name="Curves and interactions").check()
    assert sent() == {"transforms": "smooth", "interactions": "auto"}

    page.get_by_role("radio", name="Curves Each").check()
    control(page, "Direction of body_mass_g").select_option("increasing")
    control(page, "Transform of year").select_option("spline:")
    control(page, "Degrees of freedom of year").fill("2")
    control(page, "First feature of an interaction").select_option("island")
    control(page, "Second feature of an interaction").select_option("year")
    button(page, "Add").click()
    assert sent() == {
        "transforms": {"body_mass_g": "smooth", "year": {"spline": 2}},
        "monotone": {"body_mass_g": "increasing"},
        "interactions": [["island", "year"]],
    }

    control(page, "Use year").uncheck()
    page.get_by_role("radio", name="Scorecard").check()
    control(page, "Points").fill("500")
    control(page, "Positive class").select_option("female")
    request = sent()
    assert (request["transforms"], request["scorecard"]["points"]) == ({"body_mass_g": "bins"}, 500)
    assert request["positive_class"] == "female"

    grades = ["Low", "Medium", "High", "Severe"]
    open_form(page, server, stored(server, TARGETS), features=["age", "dose"], **QUICK)
    control(page, "Target").select_option("grade")
    control(page, "Ordered classes").check()
    control(page, "From lowest to highest").fill("\n".join(grades))
    assert trained(page, server)["classes"] == grades
    control(page, "Target").select_option("k")
    control(page, "Trials").select_option("n")
    assert trained(page, server)["classes"] == ["failure", "success"]


def test_what_remains_after_a_deletion(page, server):
    table = VISITS.format(month="May").replace("True", "a").replace("False", "b")
    kept, gone = (stored(server, table) for _ in range(2))
    request = {"target": "y", "alpha": 0.5, "exclude": ["w"], **QUICK}
    job = server.http.post("/train", json={"dataset": [kept, gone], **request}, headers=WAIT).json()
    server.http.delete(f"/models/{job['model']}").raise_for_status()
    server.http.delete(f"/datasets/{gone}").raise_for_status()
    page.goto(f"{server.url}/#/jobs/{job['id']}")
    expect(page.locator("main")).to_contain_text("Model deleted")
    expect(card(page, "Data and choices")).to_contain_text(f"{gone} deleted")
    assert keyboard_faults(page) == []
    page.get_by_role("link", name="Train again").click()
    expect(page.locator("main")).to_contain_text("trains on the 1 other only")

    server.http.delete(f"/datasets/{kept}").raise_for_status()
    page.reload()
    expect(card(page, "Your choices")).to_contain_text("Penalty strength0.5")
    assert keyboard_faults(page) == []
    # Here the job's positive class is no longer the rarer.
    file = {"name": "new.csv", "mimeType": "text/csv", "buffer": b"x,y\n1,a\n2,b\n3,a\n4,a\n"}
    page.locator("input[type=file]").set_input_files(file)
    expect(page.locator("main")).to_contain_text("this table lacks: w.")
    assert press_train(page)["code"] == "unknown_column"
    expect(button(page, "Forget them")).to_be_focused()
    page.keyboard.press("Enter")
    del request["exclude"]
    assert finished(server, press_train(page))["request"] == request | {"positive_class": "a"}


def test_a_formula_typed_as_json_and_its_curl_line(page, server):
    open_form(page, server, stored(server), target="species")
    control(page, "Request").fill('{"features": 5, "transforms": [], "threshold": {"a": null}}')
    request = {"formula": "sex ~ log(body_mass_g)", "seed": 2**53 + 1, **QUICK}
    control(page, "Request").fill(json.dumps(request))
    expect(control(page, "Formula")).to_have_value("sex ~ log(body_mass_g)")
    assert ticked(page) == []
    line = page.locator(".snippet pre").text_content()
    done = subprocess.run(["sh", "-c", line], env=server.env, capture_output=True, check=True)
    sent = json.loads(done.stdout)["request"]
    assert sent == trained(page, server)["request"]
    assert sent["seed"] == request["seed"]
