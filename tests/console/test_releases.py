"""Releasing, deleting and comparing versions, and drift."""

import csv

from playwright.sync_api import expect

from tests.console.keyboard import keyboard_faults
from tests.console.steps import PENGUINS, card, fits_a_phone


def heading_button(page, name):
    return page.locator("main > header").get_by_role("button", name=name)


def test_promote_roll_back_and_delete_what_callers_get(page, server):
    name = "console-releases"
    ids = [server.train(PENGUINS, target="sex", name=name, alpha=a)["id"] for a in (1, 0.1, 0.01)]
    for model in ids[:2]:
        page.goto(f"{server.url}/#/models/{model}")
        expect(page.locator("main > header")).to_contain_text(model)
        heading_button(page, "Promote").dblclick()
        expect(page.locator("h1")).to_contain_text("live")
    page.get_by_role("button", name="Roll back to version 1").click()
    expect(page.locator("h1")).to_have_text(f"{name}:2")
    assert server.http.get(f"/models/{name}").json()["id"] == ids[0]

    card(page, "Versions").get_by_role("link", name="version 1", exact=True).click()
    expect(page.locator("h1")).to_contain_text(":1live")
    page.questions.answer = lambda: False
    heading_button(page, "Delete").click()
    page.questions.wait_for("will get its latest version, now 3")
    assert server.http.get(f"/models/{name}").json()["id"] == ids[0]
    page.questions.answer = lambda: True
    heading_button(page, "Delete").click()
    expect(page.locator("h1")).to_have_text("Models")
    assert server.http.get(f"/models/{name}/aliases").json()["items"] == []

    for model, effect in [(ids[2], "They will get version 2"), (ids[1], "Their calls will fail")]:
        page.goto(f"{server.url}/#/models/{model}")
        heading_button(page, "Delete").click()
        page.questions.wait_for(f"callers of {name} get. {effect}")
        expect(page.locator("h1")).to_have_text("Models")
    assert server.http.get(f"/models/{name}").status_code == 404


def test_a_comparison_marks_training_rows_and_outlasts_a_deletion(page, server):
    name = "console-compared"
    for fields in [{}, {"validation": "none"}, {"alpha": 0.1}]:
        server.train(PENGUINS, target="sex", name=name, **fields)
    page.goto(f"{server.url}/#/models?search={name}")
    for version in (1, 2, 3):
        page.get_by_label(f"Compare {name}:{version}").check()
    page.get_by_role("button", name="Compare 3").click()
    expect(card(page, "ROC").locator("svg")).to_contain_text(f"{name}:3")
    server.http.delete(f"/models/{name}:3")
    page.reload()
    expect(page.locator("main")).to_contain_text("Without 1 deleted model")
    expect(page.locator("tbody tr")).to_have_count(2)
    expect(page.get_by_text(f"The curves of {name}:2 are on training rows")).to_be_visible()
    for title in ["ROC", "Precision and recall", "Calibration"]:
        expect(card(page, title).locator("svg").get_by_text("training rows")).to_have_count(1)
    page.get_by_label("Up", exact=True).select_option("gap")
    expect(card(page, "Loss").locator("svg")).to_contain_text("lowest")
    fits_a_phone(page)
    assert keyboard_faults(page) == []


def test_drift_is_beside_a_live_model_with_both_histograms(page, server):
    name, http = "console-drift", server.http
    model = server.train(PENGUINS, target="sex", name=name)["id"]
    http.put(f"/models/{name}/aliases/live", json={"version": 1})
    page.goto(f"{server.url}/#/models/{model}")
    drift = card(page, "Drift")
    expect(drift).to_contain_text("Nobody has called")

    rows = [
        row | {"island": "Atlantis"} for row in csv.DictReader(PENGUINS.read_text().splitlines())
    ]
    http.post(f"/models/{name}/predict", json={"rows": rows}).raise_for_status()
    drift.get_by_label("Period").select_option("Today")
    expect(drift).to_contain_text("344 rows scored. 1 column drifted")
    [island, *_, last] = http.get(f"/models/{name}/drift").json()["items"]
    shares = zip(island["bins"], island["baseline"], island["observed"], strict=True)
    figure = drift.get_by_role("figure").filter(has_text="island")
    expect(figure.locator("tbody tr")).to_have_text([f"{b}{t:.1%}{n:.1%}" for b, t, n in shares])
    drift.get_by_label("Histogram").press("End")
    expect(drift.locator("h3")).to_have_text(last["column"])
    assert keyboard_faults(page) == []
    fits_a_phone(page)

    document = http.get(f"/models/{name}/export").json()
    del document["model"]["drift_baseline"]
    http.post(f"/models/import?name={name}", json=document)
    http.put(f"/models/{name}/aliases/staging", json={"version": 2})
    page.goto(f"{server.url}/#/models?search={name}")
    expect(page.locator("td.title")).to_contain_text(["no drift baseline", "drifted"])
    page.get_by_role("link", name=f"{name}:2").click()
    expect(drift.get_by_role("link", name="Train it again")).to_be_visible()
    page.get_by_role("group", name="Alias staging").get_by_role("button", name="Remove").click()
    expect(page.locator("h1")).to_have_text(f"{name}:2")


def test_moving_an_alias_keeps_a_typed_row_and_an_evaluation(page, server):
    name = "console-kept"
    for _ in range(2):
        server.train(PENGUINS, target="sex", name=name)
    server.http.put(f"/models/{name}/aliases/live", json={"version": 1})
    page.goto(f"{server.url}/#/models/{name}:2")
    mass = card(page, "Try a prediction").get_by_label("body_mass_g")
    mass.fill("4321")
    evaluation = card(page, "Evaluate a file")
    evaluation.get_by_label("File", exact=True).set_input_files(PENGUINS)
    evaluation.get_by_role("button", name="Evaluate").click()
    expect(evaluation).to_contain_text(f"{name}:2 against {name}:1")
    for button, title, versions in [
        ("Promote to live", f"{name}:2live", "live is version 2"),
        ("Roll back to version 1", f"{name}:2", "live is version 1"),
        ("Remove the alias", f"{name}:2", "Nothing is live"),
    ]:
        page.get_by_role("button", name=button).click()
        expect(page.locator("h1")).to_have_text(title)
        expect(card(page, "Versions")).to_contain_text(versions)
        expect(card(page, "Drift")).to_have_count(int("live" in title))
        expect(mass).to_have_value("4321")
        expect(evaluation).to_contain_text(f"{name}:2 against {name}:1")
