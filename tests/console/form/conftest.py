import pytest
from playwright.sync_api import expect


@pytest.fixture
def page(kept_page, server):
    kept_page.set_viewport_size({"width": 1280, "height": 720})
    kept_page.goto(f"{server.url}/#/nowhere")
    expect(kept_page.locator("main")).to_contain_text("no such page")
    return kept_page
