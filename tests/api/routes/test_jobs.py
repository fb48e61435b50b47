import json
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import pytest

from tests.api.tables import ENDLESS, WAIT, customers, new_name, ok, refused, submit


@pytest.fixture
def endless(http):
    """The path of a job that runs until it is cancelled."""
    path = f"/jobs/{submit(http, **ENDLESS)['id']}"
    yield path
    http.post(f"{path}/cancel")


def events(response):
    assert response.headers["content-type"].startswith("text/event-stream")
    event = {}
    for line in response.iter_lines():
        if line:
            field, _, value = line.partition(": ")
            event[field] = json.loads(value) if field == "data" else value
        elif "data" in event:
            yield event
            event = {}


def test_events_resume_without_a_repeat_and_end_with_the_final_status(http, endless):
    with http.stream("GET", f"{endless}/events") as response:
        first = next(event for event in events(response) if event["event"] == "loss")
    assert first["data"]["items"][0]["iteration"] == 0

    seen = [first]
    with http.stream(
        "GET", f"{endless}/events", headers={"Last-Event-ID": first["id"]}
    ) as response:
        for event in events(response):
            seen.append(event)
            if event["event"] == "loss":
                ok(http.post(f"{endless}/cancel"))
    losses = [event["data"] for event in seen if event["event"] == "loss"]
    iterations = [point["iteration"] for loss in losses for point in loss["items"]]
    assert len(losses) > 1
    assert not any(loss["reset"] for loss in losses)
    assert iterations == sorted(set(iterations))
    assert (seen[-1]["event"], seen[-1]["data"]["status"]) == ("status", "cancelled")
    ok(http.get(f"{endless}/events", headers={"Last-Event-ID": seen[-1]["id"]}), 204)
    assert ok(http.get(f"{endless}/loss"))["items"][-1]["iteration"] >= iterations[-1]
    assert ElementTree.fromstring(http.get(f"{endless}/loss.svg").text).tag.endswith("svg")


def test_events_from_another_attempt_are_replaced(http):
    path = f"/jobs/{submit(http)['id']}"
    job = ok(http.get(path, headers=WAIT))
    with http.stream("GET", f"{path}/events", headers={"Last-Event-ID": "7:1"}) as response:
        loss, status = events(response)
    assert loss["data"] == {"items": ok(http.get(f"{path}/loss"))["items"], "reset": True}
    assert status["data"] == job


def test_a_wait_ends_with_its_time_or_with_a_cancel(http, endless):
    short = {"Prefer": "respond-async, wait=0.05"}
    assert ok(http.get(endless, headers=short))["status"] in ("queued", "running")
    refused(http.delete(endless), 409, "in_use")
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(http.get, endless, headers=WAIT)
        assert ok(http.post(f"{endless}/cancel"))["status"] == "cancelled"
        assert ok(waiting.result())["error"]["code"] == "job_cancelled"


def test_training_that_outlasts_the_wait_answers_202(http):
    body = {"rows": customers(), "target": "left", **ENDLESS}
    response = http.post("/train", json=body, headers={"Prefer": "wait=0.05"})
    ok(http.post(f"{response.headers['Location']}/cancel"))
    assert ok(response, 202)["model"] is None


def test_an_ended_job_can_be_listed_and_deleted_but_not_cancelled(http):
    name = new_name()
    path = f"/jobs/{submit(http, name=name)['id']}"
    job = ok(http.get(path, headers=WAIT))
    assert ok(http.get("/jobs", params={"name": name, "status": "succeeded"}))["items"] == [job]
    assert ok(http.get("/jobs", params={"name": name, "status": "failed"}))["items"] == []
    refused(http.post(f"{path}/cancel"), 409, "job_finished")
    ok(http.delete(path), 204)
    for ending in ("", "/events", "/loss"):
        refused(http.get(path + ending), 404, "not_found")
    ok(http.get(f"/models/{name}"))
