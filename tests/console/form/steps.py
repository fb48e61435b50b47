"""What the form's tests have in common."""

import json
from urllib.parse import urlencode

from playwright.sync_api import expect

from tests.console.steps import PENGUINS, card

WAIT = {"Prefer": "wait=100"}


def control(page, label):
    """With its section opened."""
    found = page.get_by_label(label, exact=True)
    found.evaluate("control => control.closest('details')?.setAttribute('open', '')")
    return found


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def stored(server, table=PENGUINS, name="table.csv"):
    content = table.encode() if isinstance(table, str) else table.read_bytes()
    return server.http.post("/datasets", files={"file": (name, content)}).json()["id"]


def open_form(page, server, dataset, **request):
    page.goto(f"{server.url}/#/datasets/{dataset}?{urlencode({'request': json.dumps(request)})}")
    expect(page.locator("main:not([inert]) .training")).to_be_visible()


def press_train(page):
    """The server's answer: a job or a problem."""
    with page.expect_response("**/train") as answer:
        button(page, "Train").click()
    return answer.value.json()


def finished(server, job):
    return server.http.get(f"/jobs/{job['id']}", headers=WAIT).json()


def train_unanswered(page):
    """The job, of which the browser never hears. So it stays on the form."""
    answers = []

    def withhold(route):
        answers.append(route.fetch().json())
        route.fulfill(status=408)

    page.route("**/train", withhold, times=1)
    with page.expect_response("**/train"):
        button(page, "Train").click()
    expect(page.locator("form:not([aria-busy]) .unplaced")).to_contain_text("408")
    assert "id" in answers[0], answers[0]
    return answers[0]


def trained(page, server):
    """The model that the form gives. Its page would take longer to draw than it does to train."""
    job = finished(server, train_unanswered(page))
    assert job["model"], job
    return server.http.get(f"/models/{job['model']}").json()


def ticked(page):
    boxes = card(page, "Columns").locator("input:checked:visible")
    return boxes.evaluate_all("all => all.map(box => box.ariaLabel.replace('Use ', ''))")


def refusal_at(page, label):
    """The refusal, which must be in view and uncovered, and describe the focused control."""
    alert, cause = page.get_by_role("alert"), page.get_by_label(label, exact=True)
    expect(cause).to_be_focused()
    expect(cause).to_have_attribute("aria-describedby", alert.get_attribute("id"))
    expect(alert).to_be_in_viewport(ratio=1)
    box, bar = alert.bounding_box(), page.locator(".action-bar")
    assert not bar.count() or box["y"] + box["height"] <= bar.bounding_box()["y"]
    return alert
