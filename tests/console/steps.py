"""What the console's tests have in common."""

import json
import subprocess
from pathlib import Path

from playwright.sync_api import expect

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
