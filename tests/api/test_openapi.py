import subprocess
import sys
from pathlib import Path

import pytest
from openapi_spec_validator import validate

from tests.api.tables import WAIT, ok
from tests.support.servers import running_server

# Rules between parameters and about a table's contents are more than a schema can say, so the
# checks that valid-looking requests succeed, and the others fail, do not apply.
CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
]


@pytest.fixture(scope="module")
def own_server(tmp_path_factory):
    """Generated requests delete things, so they get a server of their own."""
    folder = tmp_path_factory.mktemp("openapi")
    with running_server(folder, max_wait_seconds=20, max_job_seconds=20) as server:
        yield server


def example_request(path, operation, ids):
    query = {}
    for parameter in operation.get("parameters", []):
        name = parameter["name"]
        [example] = parameter["schema"].get("examples", [ids.get(path.split("/")[1])])
        if parameter["in"] == "path":
            path = path.replace(f"{{{name}}}", example)
        elif parameter["in"] == "query" and "examples" in parameter["schema"]:
            query |= example if isinstance(example, dict) else {name: example}
    content = operation.get("requestBody", {}).get("content", {})
    return {
        "url": path,
        "params": query,
        "json": content.get("application/json", {}).get("example"),
    }


def test_the_document_is_valid(http):
    validate(ok(http.get("/openapi.json")))


def test_the_document_gives_generated_clients_no_default_to_send_and_bytes_to_read(http):
    document = ok(http.get("/openapi.json"))
    for name in ("TrainBody", "TrainForm", "PredictRequest"):
        fields = document["components"]["schemas"][name]["properties"]
        assert [field for field, schema in fields.items() if "default" in schema] == []
    export = document["paths"]["/models/{ref}/export"]["get"]["responses"]["200"]["content"]
    assert next(iter(export)) == "application/octet-stream"


def test_every_example_runs(own_server):
    http = own_server.http
    paths = ok(http.get("/openapi.json"))["paths"]
    job = ok(http.post(**example_request("/train", paths["/train"]["post"], {}), headers=WAIT))
    ids = {"jobs": job["id"], "datasets": job["dataset"]}
    statuses = {}
    for method in ("put", "get", "post"):
        for path, operations in paths.items():
            if method in operations:
                request = example_request(path, operations[method], ids)
                statuses[f"{method} {path}"] = http.request(method, **request).status_code
    assert {route: status for route, status in statuses.items() if status >= 300} == {
        "get /models/{ref}/path": 404,  # The example has no `alpha: cv`.
        "get /models/{ref}/scorecard": 404,  # Nor a card.
        "get /models/{ref}/boundary.svg": 422,  # Nor a second numeric feature.
        "get /datasets/stack": 422,  # It takes ids, which have no example.
        "post /models/{name}/aliases/{alias}/rollback": 404,  # There is one version.
        "post /jobs/{id}/cancel": 409,  # It has ended.
        "post /models/import": 422,  # Its body is an export, which has no example.
    }


@pytest.mark.slow
def test_generated_requests_get_only_documented_answers(own_server, tmp_path):
    http = own_server.http
    paths = ok(http.get("/openapi.json"))["paths"]
    ok(http.post(**example_request("/train", paths["/train"]["post"], {}), headers=WAIT))
    command = [
        Path(sys.executable).with_name("schemathesis"),
        "run",
        f"{own_server.url}/openapi.json",
        f"--checks={','.join(CHECKS)}",
        "--phases=examples,fuzzing",
        "--seed=1",
        "--max-examples=6",
        "--suppress-health-check=all",
        "--request-timeout=60",
    ]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout[-8_000:]
    assert '"level": "error"' not in own_server.log()
