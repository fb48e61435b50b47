import os

import openpyxl
from playwright.sync_api import expect

from tests.console.form.steps import (
    button,
    control,
    open_form,
    refusal_at,
    stored,
    train_unanswered,
)
from tests.console.steps import card, upload

GOOD = "x,y\n1,a\n2,b\n3,a\n4,b\n"
UNCLOSED = 'x,y\n1,"a\n2,b\n'


def drop(page, *files):
    """As from a file manager: the browser itself makes the events. It misses the drop zone."""
    session = page.context.new_cdp_session(page)
    data = {"items": [], "files": list(map(str, files)), "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": kind, "x": 30, "y": 200, "data": data})


def start(page, server):
    page.goto(f"{server.url}/#/")
    expect(page.locator(".drop")).to_be_visible()


def correct(file):
    file.write_text(GOOD)
    os.utime(file, (0, file.stat().st_mtime + 5))


def test_a_second_drop_replaces_the_first_and_several_files_are_stacked(page, server, tmp_path):
    files = [tmp_path / f"{name}.csv" for name in ("first", "second", "third")]
    for file in files:
        file.write_text(GOOD)
    start(page, server)
    page.route("**/datasets", lambda route: None, times=1)  # The first upload hangs.
    drop(page, files[0])
    expect(page.get_by_role("status")).to_contain_text("first.csv")
    with page.expect_event("requestfailed"):
        drop(page, *files[1:])
    expect(page.locator("main > header")).to_contain_text("stacked from second.csv, third.csv")


def test_a_corrected_file_uploads_on_trying_again(page, server, tmp_path):
    file = tmp_path / "mended.csv"
    file.write_text(UNCLOSED)
    start(page, server)
    drop(page, file)
    expect(page.get_by_role("alert")).to_be_in_viewport()
    correct(file)
    button(page, "Try again").click()
    expect(card(page, "Columns")).to_be_visible()

    # A browser has no way back to a file that was chosen, so the chooser opens.
    file.write_text(UNCLOSED)
    page.go_back()
    page.locator("input[type=file]").set_input_files(file)
    expect(page.get_by_role("alert")).to_be_visible()
    correct(file)
    with page.expect_file_chooser() as chooser:
        button(page, "Try again").click()
    chooser.value.set_files(file)
    expect(card(page, "Columns")).to_be_visible()

    file.write_text("1.5,0\n3.2,1\n5.1,0\n")
    page.go_back()
    page.locator("input[type=file]").set_input_files(file)
    expect(refusal_at(page, "Header row")).to_contain_text("Set Header row to 0")
    page.keyboard.type("0\n")
    expect(page.locator("main > header")).to_contain_text("3 rows")


def test_a_workbooks_other_sheet(page, server, tmp_path):
    book = openpyxl.Workbook()
    for sheet, feature in [(book.active, "early"), (book.create_sheet("Later"), "late")]:
        for row in [[feature, "y"], *([at * 7 % 11, at % 2] for at in range(30))]:
            sheet.append(row)
    book.save(file := tmp_path / "book.xlsx")
    start(page, server)
    upload(page, file)
    control(page, "Target").select_option("y")
    button(page, "Later").click()
    expect(page.get_by_label("Use late")).to_be_checked()
    expect(control(page, "Target")).to_have_value("y")
    expect(control(page, "Sheet")).to_have_value("Later")


def test_train_makes_one_job_despite_a_double_click_and_a_lost_answer(page, server):
    open_form(page, server, stored(server, GOOD), target="y", name="form-once", validation="none")
    train_unanswered(page)
    expect(page.get_by_role("alert")).to_be_in_viewport()
    button(page, "Train").dblclick()
    expect(page.locator("h1")).to_have_text("form-once:1")
    assert len(server.http.get("/jobs", params={"name": "form-once"}).json()["items"]) == 1
