"""A proxy in front of a real server loses answers and turns requests away."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from logitd.client import Client, Conflict, Unavailable, Unreachable, connection
from logitd.schemas.problems import Problem
from tests.api.tables import PENGUINS

BUSY = Problem.of("queue_full", "Try later.").model_dump_json().encode()
TIMED_OUT = Problem.of("request_timeout", "Send it again.").model_dump_json().encode()


class Proxy(BaseHTTPRequestHandler):
    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        fault = self.server.faults.pop(0) if self.server.faults else None
        self.server.requests += 1
        if fault == "busy":
            return self.answer(429, BUSY, {"Retry-After": "7"})
        if fault == "slow":
            return self.answer(408, TIMED_OUT, {})
        if fault == "gateway":
            return self.answer(502, b"<h1>Bad gateway</h1>", {})
        headers = {name: value for name, value in self.headers.items() if name != "Host"}
        real = self.server.http.request(self.command, self.path, content=body, headers=headers)
        if fault == "cut":
            return self.answer(200, real.content[:100], {"Content-Length": len(real.content)})
        return None if fault == "lost" else self.answer(real.status_code, real.content, {})

    do_GET = do_POST = do_PUT = relay

    def answer(self, status, body, headers):
        self.send_response_only(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture
def proxy(server, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        proxy.http, proxy.faults, proxy.requests, proxy.pauses = server.http, [], 0, []
        monkeypatch.setattr(connection, "time", SimpleNamespace(sleep=proxy.pauses.append))
        threading.Thread(target=proxy.serve_forever, args=[0.01]).start()
        with Client(f"127.0.0.1:{proxy.server_port}") as proxy.client:
            yield proxy
        proxy.shutdown()


def test_a_lost_answer_to_train_makes_one_job(proxy, client):
    proxy.faults += ["lost", "gateway", "lost"]
    model = proxy.client.train(PENGUINS, target="sex", name="retried")
    assert model.fit.rows == 333
    assert [job.id for job in client.jobs(name="retried")] == [model.job]


def test_a_move_whose_answer_was_lost_is_made_once_and_is_no_conflict(proxy, client):
    document = client.export(client.train(PENGUINS, target="sex", validation="none"))
    for _ in range(3):
        client.import_model(document, name="moved-once")
    proxy.faults += ["lost"]
    assert proxy.client.promote("moved-once", 3, expected_version=0).version == 3
    proxy.faults += [None, "lost"]
    assert proxy.client.rollback("moved-once").version == 2
    with pytest.raises(Conflict):
        proxy.client.rollback("moved-once", expected_version=3)
    proxy.faults += ["gateway"]
    with pytest.raises(Conflict):
        proxy.client.promote("moved-once", 1, expected_version=3)


def test_an_upload_that_may_have_arrived_is_not_repeated(proxy):
    proxy.faults += ["lost"]
    with pytest.raises(Unreachable):
        proxy.client.upload(PENGUINS)
    assert proxy.requests == 1


def test_an_upload_that_timed_out_is_sent_again(proxy):
    proxy.faults += ["slow"]
    assert proxy.client.upload(PENGUINS).rows == 344


def test_a_request_that_was_turned_away_is_sent_again_when_asked(proxy):
    proxy.faults += ["busy"]
    assert proxy.client.upload(PENGUINS).rows == 344
    assert proxy.pauses == [7]


@pytest.mark.parametrize(("fault", "error"), [("busy", Unavailable), ("gateway", Unreachable)])
def test_retries_end(proxy, fault, error):
    proxy.faults += [fault] * 9
    with pytest.raises(error):
        proxy.client.model("any")
    assert proxy.requests == 4


def test_half_a_scored_file_is_not_kept(proxy, client, tmp_path):
    model = client.train(PENGUINS, target="sex")
    proxy.faults += ["cut"]
    with pytest.raises(Unreachable):
        proxy.client.score_file(model, PENGUINS, tmp_path / "scores.csv")
    assert list(tmp_path.iterdir()) == []
