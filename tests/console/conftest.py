import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.console.keyboard import WALK_SCRIPT
from tests.console.steps import Questions

PATIENCE_MS = 30_000


# Playwright runs an event loop in this thread, so it must be gone before other folders' tests.
@pytest.fixture(scope="package")
def browser():
    # The shell is the same engine without the browser's own windows, which cost more than a test.
    chromium = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    if chromium is None:
        pytest.skip("Chromium is not installed")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


@pytest.fixture
def page(browser):
    yield from _checked_page(browser)


@pytest.fixture(scope="module")
def kept_page(browser):
    """For tests that share a server: loading the console costs more than most of them do."""
    yield from _checked_page(browser)


def _checked_page(browser):
    """Fails on a script error, an alert, a policy violation or a call to another host."""
    page, faults, hosts = browser.new_page(reduced_motion="reduce"), [], set()

    def on_dialog(dialog):
        if dialog.type != "confirm":
            faults.append(f"{dialog.type}: {dialog.message}")
        page.questions.asked.append(dialog.message)
        (dialog.accept if page.questions.answer() else dialog.dismiss)()

    def on_console(message):
        # Chromium logs each refused request, which tests provoke on purpose.
        if message.type == "error" and "status of 4" not in message.text:
            faults.append(message.text)

    page.questions = Questions(page)
    page.add_init_script(path=WALK_SCRIPT)
    page.set_default_timeout(PATIENCE_MS)
    page.on("dialog", on_dialog)
    page.on("console", on_console)
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("request", lambda request: hosts.add(request.url.split("/")[2]))
    yield page
    page.close()
    assert faults == []
    assert len(hosts) == 1
