"""Long lists: searched and paged by the server, kept in the address, and true as things change."""

import re
from contextlib import closing

import pytest
from playwright.sync_api import expect
from sqlalchemy import insert, select

from logitd.settings import Settings
from logitd.store.database import schema
from logitd.store.store import Store
from tests.console.keyboard import keyboard_faults
from tests.console.steps import card, fits_a_phone
from tests.support.servers import running_server

MANY = 10_000
LONG_NAME = "churn_of_the_customers_who_came_through_the_spring_campaign"


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    """One model, job and dataset, whose rows are copied. LONG_NAME has 58 versions."""
    with running_server(tmp_path_factory.mktemp("crowded")) as server:
        server.train("x,y\n" + "1,a\n2,b\n3,a\n4,b\n" * 5, target="y", name="first")
        store = Store(Settings(data_dir=server.data_dir, niceness=0))
        with closing(store), store.db.write("models") as connection:

            def copy(table, prefix, changes):
                row = connection.execute(select(table).limit(1)).one()._asdict()
                del row["position"]
                rows = [row | {"id": f"{prefix}{at}"} | each for at, each in enumerate(changes)]
                connection.execute(insert(table), rows)

            versions = [{"name": LONG_NAME, "version": at + 1, "job": None} for at in range(58)]
            copy(schema.models, "mdl_version", versions)
            bare = {"job": None, "findings": "{}", "content": b""}
            copy(schema.models, "mdl_", ({"name": f"shop-{at}", **bare} for at in range(MANY)))
            copy(schema.jobs, "job_", ({"name": f"shop-{at}"} for at in range(MANY)))
            running = {"status": "running", "lease_until": 2**40, "dataset": "ds_9999"}
            copy(schema.jobs, "job_busy", [running])
            copy(schema.datasets, "ds_", ({"filename": f"Shop {at}.csv"} for at in range(MANY)))
        server.http.put(f"/models/{LONG_NAME}/aliases/live", json={"version": 2}).raise_for_status()
        yield server


def test_the_place_in_a_list_outlasts_back_a_reload_and_a_deletion(page, crowded):
    rows = page.locator("tbody tr")
    page.goto(f"{crowded.url}/#/models")
    expect(rows.first).to_contain_text("shop-9999:1")
    page.get_by_label("Search models").fill("SPRING")
    expect(rows.first).to_contain_text(f"{LONG_NAME}:58")
    page.get_by_role("button", name="Older").press("Enter")
    page.get_by_label(f"Compare {LONG_NAME}:30").check()
    link = page.get_by_role("link", name=f"{LONG_NAME}:9")
    link.scroll_into_view_if_needed()
    top = page.evaluate("scrollY")
    link.click()
    expect(page.locator("h1")).to_contain_text(":9")
    page.go_back()
    expect(link).to_be_in_viewport()
    assert page.evaluate("scrollY") == top > 0
    page.reload()
    expect(page.get_by_label(f"Compare {LONG_NAME}:30")).to_be_checked()
    assert keyboard_faults(page) == []
    fits_a_phone(page)

    link.click()
    page.locator("main > header").get_by_role("button", name="Delete").click()
    expect(page.get_by_text("Page 2")).to_be_visible()
    expect(rows.last).to_contain_text(f"{LONG_NAME}:8")
    page.get_by_label("Which models").select_option("true")
    expect(rows).to_have_text([re.compile(":2live")])

    page.goto(f"{crowded.url}/#/datasets?search=shop+99&after=9980")
    page.get_by_role("button", name="Delete Shop 9970.csv").press("Enter")
    expect(page.get_by_role("link", name="Shop 9970.csv")).to_have_count(0)
    expect(page.get_by_role("link", name="Shop 9971.csv")).to_be_visible()
    page.get_by_label("Search datasets").fill("%")
    expect(page.get_by_text("No datasets match.")).to_be_visible()


def test_the_live_version_has_a_row_among_many(page, crowded):
    page.goto(f"{crowded.url}/#/models/{LONG_NAME}:58")
    versions = card(page, "Versions")
    expect(versions.locator("tbody tr").first).to_contain_text("Version 2live")
    versions.get_by_label("Search versions").fill(":17")
    expect(versions.locator("tbody tr")).to_have_count(1)
    page.questions.answer = lambda: False
    versions.get_by_role("button", name=f"Promote {LONG_NAME}:17").click()
    page.questions.wait_for("from version 2 to version 17")
    assert crowded.http.get(f"/models/{LONG_NAME}").json()["version"] == 2


def test_the_list_of_jobs_follows_them_and_a_refusal_is_beside_its_row(page, crowded):
    page.goto(f"{crowded.url}/#/datasets")
    row = page.get_by_role("row").filter(has_text="Shop 9999.csv")
    row.get_by_role("button", name="Delete").click()
    expect(row.get_by_role("alert")).to_contain_text("needs this dataset")
    assert keyboard_faults(page) == []
    page.get_by_role("link", name="Jobs").click()
    row = page.get_by_role("row").filter(has_text="job_busy0")
    expect(row).to_contain_text("running")
    crowded.http.post("/jobs/job_busy0/cancel")
    expect(row).to_contain_text("cancelled")
    page.get_by_label("Which jobs").select_option("cancelled")
    expect(page.locator("tbody tr")).to_have_count(1)
    assert keyboard_faults(page) == []
