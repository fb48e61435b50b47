import gzip
import json
import math
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.api.tables import WAIT, as_csv, customers, new_name, ok, refused, submit, train

ROWS = customers()
CSV = as_csv(ROWS).encode()
BODY = {"rows": ROWS, "target": "left"}


def estimates(http, response):
    items = ok(http.get(f"/models/{ok(response)['model']}/coefficients"))["items"]
    return {item["term"].lower(): item["estimate"] for item in items}


def test_every_way_to_send_a_table_gives_the_same_model(http):
    dataset = ok(http.post("/datasets", content=CSV), 201)["id"]
    target = {"target": "left"}
    like_curl = {"Content-Type": "application/x-www-form-urlencoded"}
    lines = "\n".join(map(json.dumps, ROWS))
    expected = estimates(http, http.post("/train", json=BODY, headers=WAIT))
    for request, headers in [
        ({"files": {"file": CSV}, "data": target}, {}),
        ({"content": gzip.compress(CSV), "params": target}, {}),
        ({"content": CSV, "params": target}, like_curl),
        ({"content": lines, "params": target}, like_curl),
        ({"content": json.dumps(BODY)}, like_curl),
        ({"json": {"dataset": dataset, **target}}, {}),
        ({"data": {"dataset": dataset, **target}}, {}),
    ]:
        response = http.post("/train", headers=WAIT | headers, **request)
        assert estimates(http, response) == pytest.approx(expected), headers


def test_arrays_need_no_target(http):
    body = {"X": [[0], [0], [1], [1], [1], [1]], "y": [0, 1, 1, 1, 1, 0], "penalty": "none"}
    found = estimates(http, http.post("/train", json=body, headers=WAIT))
    assert found == pytest.approx({"(intercept)": 0, "x0": math.log(3)}, abs=1e-8)


def test_form_fields_hold_lists_and_objects_as_json(http):
    fields = {
        "target": "left",
        "features": '["age", "plan"]',
        "threshold": '{"recall": 0.9}',
        "alpha": "0.01",
        "standardize": "false",
        "name": "",
    }
    job = ok(http.post("/train", files={"file": CSV}, data=fields, headers=WAIT))
    model = ok(http.get(f"/models/{job['model']}"))
    assert [feature["name"] for feature in model["features"]] == ["age", "plan"]
    assert (model["params"]["alpha"], model["params"]["standardize"]) == (0.01, False)
    assert model["name"] is None
    assert model["threshold"] != 0.5


def test_without_a_wait_the_answer_says_where_the_job_is(http):
    response = http.post("/train", json=BODY)
    job = ok(response, 202)
    ended = ok(http.get(response.headers["Location"], headers=WAIT))
    assert (ended["id"], ended["status"], ended["attempt"]) == (job["id"], "succeeded", 1)


def test_a_failure_within_the_wait_is_the_jobs_problem(http):
    body = BODY | {"solver": "gd", "learning_rate": 1e12}
    response = http.post("/train", json=body, headers=WAIT)
    refused(response, 422, "diverged")
    job = response.json()["job"]
    assert ok(http.get(f"/jobs/{job}"))["error"] == response.json() | {"row": None, "column": None}
    assert ok(http.get(f"/jobs/{job}/loss"))["items"]


@pytest.mark.parametrize(
    ("change", "code", "words"),
    [
        ({"target": None}, "invalid_parameter", "`target` is required"),
        ({"target": "lefft"}, "unknown_column", "'left'"),
        ({"exclude": ["left, left"]}, "unknown_column", "JSON list"),
        ({"penalti": "l1"}, "unknown_parameter", "'penalty'"),
        ({"row": []}, "unknown_parameter", "'rows'"),
        (dict.fromkeys(map(str, range(2_000)), 1), "invalid_parameter", "members"),
        ({"penalty": "l3"}, "invalid_parameter", "'elasticnet'"),
        ({"alpha": -1}, "invalid_parameter", "a number from 0 or 'cv'"),
        ({"learning_rate": 0.1}, "invalid_parameter", "would be ignored"),
        ({"name": "a/b"}, "invalid_parameter", "`name`"),
        ({"name": "import"}, "invalid_parameter", "`name`"),
        ({"dataset": "ds_0"}, "invalid_parameter", "Send one"),
        ({"rows": None}, "invalid_parameter", "no table"),
        ({"rows": [{"age": 1, "left": "no"}, {"age": 2, "left": "no"}]}, "invalid_target", "left"),
    ],
)
def test_a_bad_request_is_refused_before_any_job_exists(http, change, code, words):
    name = new_name()
    assert words in refused(http.post("/train", json=BODY | {"name": name} | change), 422, code)
    assert ok(http.get("/jobs", params={"name": name}))["items"] == []


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"name": "my churn model"}, "name"),
        ({"alpha": 1, "penalty": "none"}, "alpha"),
        ({"penalty": "l1", "solver": "lbfgs"}, "solver"),
        ({"penalty": "l1", "transforms": "smooth"}, "penalty"),
        ({"exclude": list(BODY["rows"][0])}, "features"),
        ({"rows": [{"age": 1, "left": "no"}, {"age": 2, "left": "no"}]}, "target"),
        ({"types": {"plan": "numeric"}}, None),
    ],
)
def test_a_refusal_says_which_field_to_change(http, change, field):
    response = http.post("/train", json=BODY | change, headers=WAIT)
    assert (response.status_code, response.json().get("field")) == (422, field)
    assert "\\w" not in response.json()["detail"]


@pytest.mark.parametrize("number", ["NaN", "Infinity", "-Infinity", "1e999"])
def test_a_parameter_must_be_finite(http, number):
    text = json.dumps(BODY | {"alpha": "?"}).replace('"?"', number)
    refused(http.post("/train", content=text), 422, "invalid_parameter")
    form = {"target": "left", "alpha": number}
    refused(http.post("/train", files={"file": CSV}, data=form), 422, "invalid_parameter")


@pytest.mark.parametrize(
    ("content_type", "body"),
    [
        ("application/json", b'{"target": "left", "rows": [{'),
        ("application/json", b'{"\xff": 1}'),
        ("application/json", b"target=left"),
        ("multipart/form-data", b"--b\r\n"),
        ("multipart/form-data; boundary=b", b"no parts"),
        ("multipart/form-data; boundary=b", b"--b\r\nContent-Disposition: form-data\r\n\r\nx"),
    ],
)
def test_a_broken_body_is_a_400(http, content_type, body):
    response = http.post("/train", content=body, headers={"Content-Type": content_type})
    refused(response, 400, "malformed_request")


def test_an_idempotency_key_replays_the_first_job(http):
    headers, name = {"Idempotency-Key": new_name()}, new_name()

    def send(content=CSV, **fields):
        form = {"target": "left", "name": name, **fields}
        return http.post("/train", files={"file": content}, data=form, headers=headers | WAIT)

    with ThreadPoolExecutor(4) as pool:
        jobs = [ok(response) for response in pool.map(lambda _: send(), range(4))]
    assert len({job["id"] for job in [*jobs, ok(send())]}) == 1
    assert len(ok(http.get("/models", params={"name": name}))["items"]) == 1
    headers["Idempotency-Key"] = f'"{headers["Idempotency-Key"]}"'
    assert ok(send())["id"] == jobs[0]["id"]
    refused(send(seed="1"), 422, "idempotency_mismatch")
    refused(send(CSV + b"1,pro,1,True,no\r\n"), 422, "idempotency_mismatch")


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        (["respond-async", "Wait = 100"], 200),
        (['note="a, wait=0", wait="100"', "wait=0"], 200),
        (["respond-async; wait=100"], 202),
    ],
)
def test_the_first_wait_among_all_preferences_counts(http, headers, status):
    body = {"rows": customers(30), "target": "left", "validation": "none"}
    ok(http.post("/train", json=body, headers=[("Prefer", each) for each in headers]), status)


def test_an_override_reads_a_stored_dataset_again(http):
    dataset = ok(http.post("/datasets", content=CSV), 201)["id"]
    body = {"dataset": dataset, "target": "left", "na_values": ["pro"]}
    assert "plan=pro" not in estimates(http, http.post("/train", json=body, headers=WAIT))
    del body["na_values"]
    assert "plan=pro" in estimates(http, http.post("/train", json=body, headers=WAIT))


def test_a_body_too_large_for_the_event_loop_trains_too(http):
    assert train(http, ROWS * 100, validation="none")["fit"]["rows"] == 20_000
    refused(http.post("/train", json={"rows": ROWS * 100, "sead": 1}), 422, "unknown_parameter")


def test_an_unknown_dataset_or_starting_model_is_named(http):
    refused(http.post("/train", json={"dataset": "ds_0", "target": "a"}), 404, "not_found")
    refused(http.post("/train", json=BODY | {"initial_weights": "absent"}), 404, "not_found")
    assert submit(http, initial_weights=train(http)["id"])["status"] == "queued"


def test_an_unknown_delimiter_is_hinted_at(http):
    response = http.post("/train", files={"file": b"a:y\nx:no\n"}, data={"target": "y"})
    assert "'a:y'. If that is several, set `delimiter`" in refused(response, 422, "unknown_column")


def test_a_wrong_value_inside_an_object_is_named(http):
    body = {"rows": customers(20), "target": "left", "scorecard": {"points": "abc"}}
    detail = refused(http.post("/train", json=body), 422, "invalid_parameter")
    assert detail.startswith("`scorecard` cannot have 'abc' for 'points'.")
