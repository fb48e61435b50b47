"""What the console's tests have in common."""

import json
import subprocess
from pathlib import Path

from playwright.sync_api import expect

from tests.support.waiting import until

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
    page.get_by_label("Target", exact=True).select_option(target)
    page.get_by_role("button", name="Train").click()


def run_curl_line(page, folder, env):
    line = card(page, "Try a prediction").locator("pre").text_content()
    done = subprocess.run(["sh", "-c", line], cwd=folder, env=env, capture_output=True, check=True)
    return json.loads(done.stdout)["predictions"][0]


def fits_a_phone(page):
    size = page.viewport_size
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.set_viewport_size(size)


class Questions:
    """What the page has asked the user to confirm. `answer` gives the user's reply."""

    def __init__(self, page):
        self.page, self.asked, self.answer = page, [], lambda: True

    def wait_for(self, text):
        # Playwright delivers events only while it is being called.
        until(lambda: self.page.title() and any(text in asked for asked in self.asked))
