"""Downloads and charts in a second browser. Playwright drives it by WebDriver BiDi."""

import csv
import json
import shutil

import pytest
from playwright.sync_api import expect

from tests.console.steps import PENGUINS, card, train, upload

# Released versions of Firefox lack the command that would emulate these.
NO_EMULATION = dict.fromkeys(
    ["color_scheme", "contrast", "forced_colors", "reduced_motion"], "null"
)


def test_charts_are_drawn_and_files_downloaded(playwright, server):
    if (program := shutil.which("firefox-esr")) is None:
        pytest.skip("firefox-esr is not installed")
    with playwright.firefox.launch(channel="moz-firefox", executable_path=program) as firefox:
        page, faults = firefox.new_page(**NO_EMULATION), []
        page.on("pageerror", lambda error: faults.append(error.message))
        page.goto(server.url)
        upload(page, PENGUINS)
        train(page, "sex")
        for title in ["Effects", "Decision boundary", "Calibration", "Loss"]:
            card(page, title).scroll_into_view_if_needed()
            drawing = card(page, title).locator("svg").first
            expect(drawing.locator("text").first).to_be_visible()
            assert drawing.bounding_box()["height"] > 100

        with page.expect_download() as download:
            page.get_by_role("button", name="JSON").click()
        assert server.http.post(
            "/models/import", json=json.loads(download.value.path().read_text())
        ).is_success
        scoring = card(page, "Score a file")
        scoring.get_by_label("File", exact=True).set_input_files(PENGUINS)
        with page.expect_download() as download:
            scoring.get_by_role("button", name="Score").click()
        assert download.value.suggested_filename == "penguins-scores.csv"
        assert len(list(csv.DictReader(download.value.path().read_text().splitlines()))) == 344
    assert faults == []
