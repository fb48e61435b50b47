import json
import re

from tests.api.tables import CUSTOMER, ok, refused
from tests.support.waiting import until


def test_a_request_id_joins_the_answer_to_the_log(http, server, churn):
    query = CUSTOMER | {"model": churn}
    response = http.get("/predict", params=query, headers={"X-Request-Id": "trace-1"})
    assert response.headers["X-Request-Id"] == "trace-1"
    line = until(lambda: re.search(r"^.*trace-1.*$", server.log(), re.MULTILINE))
    assert json.loads(line[0]).items() >= {"route": "/predict", "status": 200}.items()
    replaced = http.get("/nowhere", headers={"X-Request-Id": '"}{'}).headers["X-Request-Id"]
    assert re.fullmatch("[0-9a-f]{16}", replaced)


def test_wrong_paths_and_methods_are_problems(http):
    assert "'/models'" in refused(http.get("/modles"), 404, "not_found")
    response = http.delete("/predict")
    refused(response, 405, "method_not_allowed")
    assert response.headers["Allow"] == "GET, POST"
    for path in ("/models/%00", "/jobs/%ff%00", "/datasets/%0a", "/models/a:" + "9" * 5_000):
        refused(http.get(path), 404, "not_found")


def test_an_unknown_query_parameter_is_refused(http, churn):
    refused(http.delete(f"/models/{churn}?version=7"), 422, "unknown_parameter")
    response = http.get(f"/models/{churn}/export?fromat=sql")
    assert "'format'" in refused(response, 422, "unknown_parameter")


def test_pages_and_their_files(http):
    for path in ("/", "/docs"):
        page = http.get(path)
        assert "default-src 'none'" in page.headers["Content-Security-Policy"]
        files = re.findall(r'(?:src|href)="(static/[^"]+)"', page.text)
        assert files
        assert all(http.get(f"/{file}").is_success for file in files)
    for name in ("absent.js", "..%2Fapp.py", "%2e%2e", "lib", "lib/..%2Fapp.js", "page.html"):
        refused(http.get(f"/static/{name}"), 404, "not_found")


def test_probes(http):
    assert ok(http.get("/health/live")) == ok(http.get("/health/ready")) == {"status": "ok"}
    assert http.head("/health/live").status_code == 200
