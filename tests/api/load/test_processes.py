"""Several API processes, restarts, and a database that goes away."""

import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.api.tables import CUSTOMER, customers, ok, refused, train
from tests.support.waiting import all_gone, until

pytestmark = pytest.mark.slow

# A new connection for each request, so that any process may get it.
CLOSE = {"Connection": "close"}


def ask(http, ref, **request):
    return http.get(f"/models/{ref}/predict", params=CUSTOMER | {"_explain": 1}, **request)


def metric(http, name, **labels):
    families = text_string_to_metric_families(http.get("/metrics", headers=CLOSE).text)
    samples = [sample for family in families for sample in family.samples if sample.name == name]
    return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


def connection_to_each_process(server):
    """Two clients, each of which keeps one connection, to different processes."""
    clients = {}

    def connect():
        client = httpx.Client(base_url=server.url, timeout=60)
        request_id = client.get("/health/live").headers["X-Request-Id"]
        line = until(lambda: [line for line in server.log().splitlines() if request_id in line])[0]
        if clients.setdefault(line.split('"pid":')[1].split(",")[0], client) is not client:
            client.close()
        return len(clients) == 2

    until(connect, seconds=60)
    return clients.values()


def test_two_processes_follow_100_alias_moves_under_load_and_end_with_their_supervisor(
    start_server,
):
    server = start_server("--processes", "2")
    for seed in (1, 2):
        train(server.http, customers(seed=seed), name="churn")
    expected = {version: ok(ask(server.http, f"churn:{version}")) for version in (1, 2)}
    assert expected[1]["probabilities"] != expected[2]["probabilities"]
    mover, other = connection_to_each_process(server)
    done, asked = threading.Event(), []

    def checked_version(http, **request):
        answer = ok(ask(http, "churn", **request))
        asked.append(answer["version"])
        assert answer == expected[answer["version"]]
        return answer["version"]

    def load():
        with httpx.Client(base_url=server.url, timeout=60) as http:
            while not done.wait(0.005):
                checked_version(http, headers=CLOSE)

    with ThreadPoolExecutor(3) as pool:
        loads = [pool.submit(load) for _ in range(3)]
        try:
            for version in [1, 2] * 50:
                ok(mover.put("/models/churn/aliases/live", json={"version": version}))
                assert checked_version(mover) == version
                until(lambda version=version: checked_version(other) == version)
        finally:
            done.set()
            mover.close()
            other.close()
        for each in loads:
            each.result()

    def counted():
        return metric(server.http, "logitd_requests_total", route="/models/{ref}/predict")

    until(lambda: counted() >= len(asked) + 2)
    assert {counted() for _ in range(6)} == {len(asked) + 2}
    assert metric(server.http, "logitd_jobs", status="succeeded") == 2

    children = server.descendants()
    server.process.kill()
    assert all_gone(children)


def test_cached_models_answer_while_the_database_is_away(start_server, postgres, postgres_url):
    http = start_server(database_url=postgres_url, api_key="secret").http
    model = train(http, name="churn")["id"]
    before = ask(http, "churn").content
    train(http, name="other")  # After this, what `churn` names has to be looked up again.
    postgres.stop()
    try:
        for ref in ("churn", "churn", "churn:1", model):
            assert ask(http, ref).content == before
        for response in (
            ask(http, "other"),
            http.get("/models"),
            http.get("/health/ready"),
            http.post("/train", json={"rows": customers(), "target": "left"}),
        ):
            refused(response, 503, "unavailable")
            assert response.headers["Retry-After"]
        ok(http.get("/health/live"))
        assert metric(http, "logitd_database_up") == 0
    finally:
        postgres.start()
    until(lambda: ask(http, "other").is_success and http.get("/health/ready").is_success)
    train(http, name="churn")
    assert ok(ask(http, "churn"))["version"] == 2
    assert metric(http, "logitd_database_up") == 1
