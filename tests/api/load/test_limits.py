"""Each limit, just under and far over."""

import gzip
import json
from contextlib import closing
from http.client import HTTPConnection

import pytest

from tests.api.tables import CUSTOMER, ENDLESS, WAIT, customers, ok, refused, submit, train
from tests.support.servers import running_server

LIMITS = {
    "max_upload_size": 200_000,
    "max_unpacked_size": 400_000,
    "max_json_size": 100_000,
    "max_json_depth": 8,
    "max_columns": 10,
    "max_cell_size": 1_000,
    "max_predict_rows": 50,
    "max_classes": 4,
    "max_terms": 30,
    "max_polynomial_terms": 5,
    "max_queued_jobs": 2,
    "max_wait_seconds": 1.5,
    "express_seconds": 0,
}


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    with running_server(tmp_path_factory.mktemp("limits"), **LIMITS) as server:
        ended(server.http, submit(server.http, name="churn"))
        yield server


def ended(http, job):
    while job["status"] in ("queued", "running"):
        job = ok(http.get(f"/jobs/{job['id']}", headers=WAIT))
    return job


def csv_of(size):
    return b"a,b\n" + b"1,2\n" * (size // 4 - 1)


def test_upload_size(small):
    http = small.http
    for send in (
        lambda data: http.post("/datasets", content=data),
        lambda data: http.post("/datasets", content=iter([data])),
        lambda data: http.post("/datasets", files={"file": data}),
    ):
        ok(send(csv_of(200_000)), 201)
        for size in (200_004, 5_000_000):
            assert "LOGITD_MAX_UPLOAD_SIZE" in refused(send(csv_of(size)), 413, "too_large")
    assert not list(small.data_dir.rglob("upload"))


@pytest.mark.parametrize("path", ["/train", "/predict", "/models/import", "/v2/models/churn/infer"])
def test_a_declared_size_is_refused_before_the_body_is_sent(small, path):
    with closing(HTTPConnection(small.url.removeprefix("http://"), timeout=30)) as connection:
        connection.request("POST", path, headers={"Content-Length": str(10**15)})
        assert connection.getresponse().status == 413


def test_unpacked_size(small):
    ok(small.http.post("/datasets", content=gzip.compress(csv_of(400_000))), 201)
    response = small.http.post("/datasets", content=gzip.compress(csv_of(50_000_000)))
    assert "LOGITD_MAX_UNPACKED_SIZE" in refused(response, 413, "too_large")


@pytest.mark.parametrize(("path", "status"), [("/datasets", 201), ("/models/churn/predict", 200)])
def test_json_size_and_depth(small, path, status):
    text = json.dumps({"rows": [CUSTOMER | {"note": "?"}]})
    ok(small.http.post(path, content=text.ljust(100_000)), status)
    response = small.http.post(path, content=text.ljust(150_000))
    assert "LOGITD_MAX_JSON_SIZE" in refused(response, 413, "too_large")

    def nested(depth):
        inner = depth - 3
        return small.http.post(path, content=text.replace('"?"', "[" * inner + "]" * inner))

    ok(nested(8), status)
    for depth in (9, 40_000):
        assert "LOGITD_MAX_JSON_DEPTH" in refused(nested(depth), 422, "limit_exceeded")


def test_form_fields(http):
    form = {"files": {"file": csv_of(8)}, "data": {"sheet": "x" * 20_000_000}}
    refused(http.post("/datasets", **form), 413, "too_large")
    refused(http.post("/datasets", json=form["data"]), 413, "too_large")


def test_columns_and_cell_size(small):
    def wide(count):
        header = ",".join(f"c{n}" for n in range(count))
        return small.http.post("/datasets", content=f"{header}\n{','.join('1' * count)}\n")

    def long(size):
        return small.http.post("/datasets", content=f"a,b\n1,{'x' * size}\n")

    ok(wide(10), 201)
    assert "LOGITD_MAX_COLUMNS" in refused(wide(10_000), 422, "limit_exceeded")
    ok(long(1_000), 201)
    assert "LOGITD_MAX_CELL_SIZE" in refused(long(100_000), 422, "limit_exceeded")


def test_rows_of_a_prediction(small):
    def rows(count):
        return small.http.post("/predict", json={"model": "churn", "rows": [CUSTOMER] * count})

    assert len(ok(rows(50))["predictions"]) == 50
    for count in (51, 1_000):
        assert "LOGITD_MAX_PREDICT_ROWS" in refused(rows(count), 413, "too_large")
    tensor = {"name": "age", "datatype": "FP64", "shape": [10**18], "data": []}
    refused(small.http.post("/v2/models/churn/infer", json={"inputs": [tensor]}), 413, "too_large")


def test_classes_and_terms(small):
    def problem(classes=2, levels=2, numbers=1, degree=1):
        rows = [
            {"y": f"c{n % classes}", "level": f"l{n // 2 % levels}"}
            | {f"x{k}": n * (k + 3) % 17 for k in range(numbers)}
            for n in range(600)
        ]
        body = {"rows": rows, "target": "y", "degree": degree, "validation": "none"}
        response = small.http.post("/train", json=body)
        return (
            ended(small.http, response.json())["error"] if response.is_success else response.json()
        )

    assert problem(classes=4) is problem(levels=28) is problem(numbers=2, degree=2) is None
    assert "LOGITD_MAX_CLASSES" in problem(classes=50)["detail"]
    assert "LOGITD_MAX_TERMS" in problem(levels=100)["detail"]
    assert "LOGITD_MAX_POLYNOMIAL_TERMS" in problem(numbers=8, degree=4)["detail"]


def test_queue_length_and_wait(small):
    http, body = small.http, {"rows": customers(), "target": "left"}
    running = submit(http, **ENDLESS)
    assert ok(http.get(f"/jobs/{running['id']}", headers=WAIT))["status"] == "running"
    keyed = {"json": body, "headers": {"Idempotency-Key": "first"}}
    queued = [ok(http.post("/train", **keyed), 202), submit(http)]
    response = http.post("/train", json=body)
    assert ok(http.post("/train", **keyed), 202)["id"] == queued[0]["id"]
    assert "logitd_queue_depth 2.0" in http.get("/metrics").text
    ok(http.post(f"/jobs/{running['id']}/cancel"))
    refused(response, 429, "queue_full")
    assert response.headers["Retry-After"]
    assert [ended(http, job)["status"] for job in queued] == ["succeeded"] * 2


def test_the_default_limits(http):
    def wide(count):
        return f"{','.join(f'c{n}' for n in range(count))}\n{','.join('1' * count)}\n"

    assert len(ok(http.post("/datasets", content=wide(16_384)), 201)["columns"]) == 16_384
    assert http.post("/datasets", content=wide(1_000_000)).status_code in (413, 422)
    body = {"model": train(http, features=["age"])["id"], "X": [[40]] * 100_000}
    assert len(ok(http.post("/predict", json=body))["predictions"]) == 100_000
