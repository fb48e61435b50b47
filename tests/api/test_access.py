import json
import re

import httpx
import pytest

from logitd.schemas.models import ModelInfo
from logitd.store.keys import create, revoke
from tests.api.tables import CUSTOMER, as_csv, customers, ok, refused, train
from tests.support.waiting import until

OPEN = ["/", "/docs", "/openapi.json", "/health/live", "/health/ready", "/v2/health/ready"]


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "example.test"},
        {"Host": "localhost.example.test"},
        {"Host": "example.test@localhost"},
        {"Origin": "https://example.test"},
        {"Origin": "http://localhost:1"},
        {"Origin": "null"},
        {"X-Forwarded-For": "127.0.0.1"},
        {"Forwarded": "for=127.0.0.1"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"},
    ],
    ids=str,
)
def test_without_keys_only_this_machine_may_call(http, headers):
    for path in ("/models", "/predict"):
        assert "logitd keys create" in refused(http.get(path, headers=headers), 403, "forbidden")


def test_the_console_and_local_programs_need_no_key(http, server):
    port = httpx.URL(server.url).port
    for host in (f"localhost:{port}", f"[::1]:{port}", f"127.0.0.1:{port}"):
        ok(http.get("/models", headers={"Host": host, "Origin": f"http://{host}"}))


def test_keys_from_the_first_to_the_last(start_server, open_store):
    server = start_server()
    http = server.http
    train(http, name="churn")
    store = open_store(data_dir=server.data_dir)
    keys = {"predict": server.cli("keys", "create", "--scope", "predict").stdout.strip()}
    keys |= {scope: create(store, scope)[1] for scope in ("train", "admin")}

    def call(method, path, scope, **request):
        headers = {"Authorization": f"Bearer {keys.get(scope, scope)}", "Host": "example.test"}
        return http.request(method, path, headers=headers, **request)

    until(lambda: call("GET", "/models", "admin").is_success)
    assert all(http.get(path).is_success for path in OPEN)
    for path, operations in ok(http.get("/openapi.json"))["paths"].items():
        for method in operations if "/health/" not in path else ():
            response = http.request(method, re.sub(r"\{\w+\}", "x", path))
            refused(response, 401, "unauthorized")
            assert response.headers["WWW-Authenticate"] == "Bearer"
    refused(call("GET", "/models", "wrong"), 401, "unauthorized")
    refused(http.get("/health/live/../../models"), 401, "unauthorized")

    secret_row = CUSTOMER | {"plan": "private-plan"}
    for method, path, request, statuses in [
        ("GET", "/models/churn/predict", {"params": secret_row}, [200, 200, 200]),
        ("POST", "/predict", {"json": {"model": "private-name"}}, [404, 404, 404]),
        ("GET", "/v2/models/churn", {}, [200, 200, 200]),
        ("GET", "/models/churn/export", {}, [403, 200, 200]),
        ("GET", "/datasets", {}, [403, 200, 200]),
        ("POST", "/train", {"json": {"rows": customers(), "target": "private"}}, [403, 422, 422]),
        ("PUT", "/models/churn/aliases/a", {"json": {"version": 1}}, [403, 403, 200]),
        ("POST", "/models/churn/aliases/a/rollback", {}, [403, 403, 404]),
        ("PUT", "/models/churn/aliases/a?expected_version=0&version=1", {}, [403, 403, 409]),
        ("DELETE", "/models/churn/aliases/a", {}, [403, 403, 204]),
    ]:
        assert [call(method, path, scope, **request).status_code for scope in keys] == statuses

    *others, last = re.findall(r"key_\w+", server.cli("keys", "list").stdout)
    for key in others:
        revoke(store, key)
    server.cli("keys", "revoke", last)
    until(lambda: all(call("GET", "/v2", scope).status_code == 401 for scope in keys))
    refused(http.get("/models"), 401, "unauthorized")

    log = server.log()
    assert not any(secret in log for secret in [*keys.values(), "private"])
    routes = {json.loads(line).get("route") for line in log.splitlines()}
    assert "/models/{ref}/predict" in routes


def test_a_predict_key_reads_no_value_of_the_training_table(start_server, open_store):
    server = start_server()
    rows = [
        {
            "email": f"quill{at % 8}@example.test",
            "pay": 71001 + at,
            "left": ["no", "yes"][at % 3 > 0],
        }
        for at in range(80)
    ]
    rows += [{"email": "quill-rare@example.test", "pay": 71040, "left": "yes"}] * 3
    model = train(server.http, rows, name="staff", penalty="none", types={"pay": "numeric"})
    values = re.compile(r"quill|\b710\d\d\b")
    assert all(values.search(json.dumps(model[part])) for part in ("features", "params"))
    key = create(open_store(data_dir=server.data_dir), "predict")[1]
    until(lambda: server.http.get("/models").status_code == 401)

    row = {"email": "new@example.test", "pay": 5}
    asked = {"rows": [row], "explain": True, "interval": True}
    scored = {"files": {"file": as_csv([row])}, "data": {"explain": "true"}}
    with httpx.Client(base_url=server.url, trust_env=False) as http:
        http.headers["Authorization"] = f"Bearer {key}"
        answers = [
            *map(http.get, ["/models/staff", "/models/staff?full=true", "/v2/models/staff"]),
            http.get("/models/staff/predict", params=row),
            http.post("/models/staff/predict", json=asked),
            http.post("/models/staff/predict", **scored),
            http.get("/models/staff/predict", params={"email": "quil", "pay": "much"}),
            http.get("/models/staff/predict", params={"emial": "x"}),
        ]
    assert [answer.status_code for answer in answers] == [200] * 6 + [422] * 2
    assert [answer.text for answer in answers if values.search(answer.text)] == []
    seen = ModelInfo.model_validate_json(answers[0].content)
    assert [(f.name, f.type) for f in seen.features] == [
        ("email", "categorical"),
        ("pay", "numeric"),
    ]
    assert [each.code for each in seen.warnings] == [each["code"] for each in model["warnings"]]
