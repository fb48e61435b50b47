"""Scoring and evaluating a file, and exports."""

import csv
import random
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.console.keyboard import keyboard_faults
from tests.console.steps import PENGUINS, card, fits_a_phone

COLUMNS = ["Customer, ID", "age", "plan", "left"]


def customers(count):
    draw = random.Random(0)
    for at in range(count):
        age = 20 + at % 40
        yield [f"C{at:04}x", age, "ab"[at % 3 == 0], "yes" if draw.gauss(40, 8) > age else "no"]


def written(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([COLUMNS, *rows])
    return path


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return written(tmp_path_factory.mktemp("files") / "customers.csv", customers(400))


@pytest.fixture(scope="module")
def model(server, table):
    """Version 2. Version 1 is live, and knows little."""
    server.train(table, target="left", name="console-files", features=["plan"])
    server.http.put("/models/console-files/aliases/live", json={"version": 1})
    return server.train(table, target="left", name="console-files")


def downloaded(page, button):
    with page.expect_download() as download:
        button.press("Enter")
    return download.value.suggested_filename, download.value.path().read_text()


def test_scores_keep_their_ids_and_warnings_are_summed(page, server, model, tmp_path):
    rows = list(customers(30))
    for row in rows[:3]:
        row[2] = "c"
    rows[2][1] = rows[9][1] = None
    page.goto(f"{server.url}/#/models/{model['id']}")
    scoring = card(page, "Score a file")
    scoring.get_by_label("File", exact=True).set_input_files(written(tmp_path / "new.csv", rows))
    name, text = downloaded(page, scoring.get_by_role("button", name="Score"))
    scores = {row[COLUMNS[0]]: row["label"] for row in csv.DictReader(text.splitlines())}
    assert (name, list(scores)) == ("new-scores.csv", [row[0] for row in rows])
    expect(scoring).to_contain_text("4 rows with a warning")
    expect(scoring.locator("td:first-child")).to_have_text(["plan", "age"])
    expect(scoring.locator("td:last-child")).to_have_text(["3", "2"])
    assert server.http.get(f"/models/{model['id']}/drift").json()["rows"] == 0

    scoring.get_by_label("File", exact=True).set_input_files(PENGUINS)
    scoring.get_by_role("button", name="Score").click()
    expect(scoring.get_by_role("alert")).to_contain_text("'age'")
    expect(scoring).not_to_contain_text("Saved")
    rows_of_words = written(tmp_path / "words.csv", [["C1", "old", "a", "no"]])
    scoring.get_by_label("File", exact=True).set_input_files(rows_of_words)
    scoring.get_by_role("button", name="Score").click()
    expect(scoring.get_by_role("alert")).to_contain_text("Cells that mean missing lists more")

    for _ in ("with the dataset", "without"):
        export = card(page, "Export")
        export.get_by_label("Database").select_option("sqlite")
        export.get_by_label("Table").fill("customers")
        _, sql = downloaded(page, export.get_by_role("button", name="Export as SQL"))
        with closing(sqlite3.connect(":memory:")) as database:
            database.execute('CREATE TABLE customers ("Customer, ID", age, plan, "left")')
            database.executemany("INSERT INTO customers VALUES (?, ?, ?, ?)", rows)
            assert {row[0]: row[1] for row in database.execute(sql)} == scores
        server.http.delete(f"/datasets/{model['dataset']}")
        page.reload()


def test_a_file_is_evaluated_by_group_and_against_the_live_model(page, server, model, table):
    fields = {"by": "plan", "against": "console-files@live"}
    files = {"file": table.read_bytes()}
    truth = server.http.post(f"/models/{model['id']}/evaluate", data=fields, files=files).json()
    page.goto(f"{server.url}/#/models/{model['id']}")
    form = card(page, "Evaluate a file")
    form.get_by_label("File", exact=True).set_input_files(table)
    form.get_by_label("By group").fill("plans")
    page.keyboard.press("Enter")
    expect(form.get_by_role("alert")).to_be_in_viewport()
    form.get_by_label("By group").fill("plan")
    page.keyboard.press("Enter")

    expect(form).to_contain_text("Betterconsole-files:2 against console-files:1")
    expect(form).to_contain_text(f"Log loss{truth['against']['log_loss']['difference']:.3g}")
    for name, key in [("KS", "ks"), ("Gini", "gini"), ("Calibration slope", "calibration_slope")]:
        expect(form.locator("dl")).to_contain_text(f"{name}{truth[key]:.4f}")
    for group in truth["groups"]:
        rates = f"{group['positive_rate']:.1%}{group['flagged_rate']:.1%}"
        expect(form).to_contain_text(f"{group['value']}{group['rows']}{rates}")
    gains = form.get_by_role("figure").filter(has_text="Gains").locator("td:last-child")
    expect(gains).to_have_text([f"{p['lift']:.2f}" for p in truth["curves"]["yes"]["gains"]])

    older = [[id, age + 30, *rest] for id, age, *rest in customers(400)]
    form.get_by_label("File", exact=True).set_input_files(written(table.with_name("o.csv"), older))
    form.get_by_role("button", name="Evaluate").click()
    expect(form).to_contain_text("differ from the training rows in 'age'.")
    expect(form).to_contain_text("counted as Header row is")
    form.get_by_role("button", name="Show this file's drift").click()
    expect(form).to_contain_text("75.0% out of range")
    assert keyboard_faults(page) == []
    fits_a_phone(page)


def test_a_refusal_of_a_files_form_is_beside_its_field(page, server, model, table):
    page.goto(f"{server.url}/#/models/{model['id']}")
    form = card(page, "Evaluate a file")
    form.get_by_label("File", exact=True).set_input_files(table)
    form.get_by_text("How to read it").click()
    for label in ["By group", "Against", "Threshold", "Rows to skip"]:
        control = form.get_by_label(label, exact=True)
        control.fill("nonsense")
        control.press("Enter")
        expect(control.locator("..").get_by_role("alert")).to_be_in_viewport()
        control.clear()
    form.get_by_label("File", exact=True).set_input_files(PENGUINS)
    form.get_by_role("button", name="Evaluate").click()
    expect(form.locator("form > * > [role=alert]")).to_be_in_viewport()


def test_an_evaluation_of_trials_asks_for_them_and_counts_them(page, server):
    table = Path(__file__).parents[1] / "training" / "inputs" / "targets.csv"
    model = server.train(table, formula="k ~ age + dose", trials="n")
    page.goto(f"{server.url}/#/models/{model['id']}")
    form = card(page, "Evaluate a file")
    expect(form).to_contain_text("It needs the columns k and n")
    form.get_by_label("File", exact=True).set_input_files(table)
    form.get_by_role("button", name="Evaluate").click()
    calibration = form.get_by_role("figure").filter(has_text="Calibration")
    expect(calibration.locator("th").first).to_have_text("Trials")
