"""Callers that pause, hang up, crowd in or lose their key."""

import json
import select
from contextlib import ExitStack

import psutil
import pytest

from logitd.store import keys
from tests.api.tables import ENDLESS, as_csv, customers, ok, refused, submit
from tests.support.callers import connect, head, post, problem, response
from tests.support.servers import running_server
from tests.support.waiting import all_gone, until

MIB = 2**20
CONNECTIONS = 320
# Each row has a key of its own: 361 million cells.
SPARSE = json.dumps([{f"k{number}": 1} for number in range(19_000)]).encode()


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    settings = {
        "api_key": "admin",
        "helpers": 1,
        "express_seconds": 1,
        "helper_wait_seconds": 200,
        "idle_seconds": 200,
        "max_connections": CONNECTIONS,
        "max_cells_per_byte": 10_000,
    }
    with running_server(tmp_path_factory.mktemp("crowded"), **settings) as server:
        yield server


@pytest.fixture
def held():
    """Keeps sockets open until the test ends."""
    with ExitStack() as stack:
        yield stack.enter_context


def scratch_files(server, name):
    files = []
    for folder in (server.data_dir / "store" / "logitd-scratch").iterdir():
        files += [folder / name] if (folder / name).exists() else []
    return files


def test_every_pause_has_a_deadline(start_server, held):
    server = start_server("--workers", "0", idle_seconds=1)
    descriptors = psutil.Process(server.pid).num_fds
    ok(server.http.get("/openapi.json"))
    before = descriptors()
    silent = held(connect(server))
    kept_alive = held(post(server, "/nowhere", b""))
    assert problem(kept_alive) == (404, "not_found")
    in_head = held(connect(server, b"GET /models HTTP/1.1\r\nhost: local"))
    in_body = [
        held(post(server, "/datasets", b"a,b\n1,2\n", missing=9)),
        held(post(server, "/train", b"--x\r\n", 9, "multipart/form-data; boundary=x")),
        held(post(server, "/predict", b'{"rows": [', 9, "application/json")),
    ]
    refused_early = held(post(server, "/nowhere", b"a", missing=9))
    assert problem(refused_early) == (404, "not_found")
    refused_early.sendall(b"b")
    held(connect(server, head(server, "GET /openapi.json") * 500))  # It never reads.

    for caller in (in_head, *in_body):
        assert problem(caller) == (408, "request_timeout")
    assert silent.recv(1) == refused_early.recv(1) == b""
    until(lambda: descriptors() <= before + 1)
    kept_alive.sendall(head(server, "GET /nowhere"))  # Between requests, a caller may wait longer.
    assert problem(kept_alive) == (404, "not_found")
    assert scratch_files(server, "upload") == []
    ok(server.http.get("/models"))


def test_endless_headers_are_refused(crowded, held):
    caller = held(connect(crowded, b"GET / HTTP/1.1\r\nx: "))
    caller.sendall(b"a" * (MIB + 1 - len(b"GET / HTTP/1.1\r\nx: ")))
    assert problem(caller) == (413, "too_large")


def test_paused_bodies_hold_little_memory(crowded, held):
    process, body = psutil.Process(crowded.pid), b"{" + b" " * (MIB - 100)
    before = process.memory_info().rss
    for _ in range(100):
        held(post(crowded, "/datasets", body, missing=MIB))
        held(post(crowded, "/predict", body, 9, "application/json"))

    def on_disk(name):
        return sum(path.stat().st_size for path in scratch_files(crowded, name))

    until(lambda: on_disk("upload") > 95 * MIB and on_disk("body") > 55 * MIB)
    assert process.memory_info().rss - before < 120 * MIB


def test_at_the_limit_of_connections_the_longest_silent_makes_room(crowded, held):
    def admitted():
        with connect(crowded) as caller:
            caller.sendall(head(crowded, "GET /health/live"))
            with response(caller) as answer:
                assert answer.status in (200, 503)
                return answer.status == 200

    first = held(post(crowded, "/datasets", b"a,b\n", missing=9))
    until(lambda: len(scratch_files(crowded, "upload")) == 1)
    others = [held(connect(crowded)) for _ in range(CONNECTIONS + 20)]
    until(lambda: len(psutil.Process(crowded.pid).net_connections()) <= CONNECTIONS + 1)
    while not select.select([first], [], [], 0.1)[0]:
        others.append(held(connect(crowded)))
    assert problem(first) == (408, "request_timeout")
    until(admitted)


def test_small_work_overtakes_heavy_work_which_ends_with_its_callers(crowded, held):
    callers = [held(post(crowded, "/datasets", SPARSE, 0, "application/json")) for _ in range(3)]
    until(lambda: scratch_files(crowded, "table"))
    ok(crowded.http.post("/datasets", content=as_csv(customers())), 201)
    assert select.select(callers, [], [], 0)[0] == []

    children = until(lambda: [each for each in crowded.descendants() if is_reading(each)])
    for caller in callers:
        caller.close()
    assert all_gone(children)
    until(lambda: not scratch_files(crowded, "upload"))


def is_reading(process):
    """A helper has more than two threads only while it reads a table."""
    try:
        return process.num_threads() > 2 and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize("lines", [False, True])
def test_cells_are_limited_in_proportion_to_bytes(http, lines):
    body = SPARSE[1:-1].replace(b", ", b"\n") if lines else SPARSE
    detail = refused(http.post("/datasets", content=body), 422, "limit_exceeded")
    assert "LOGITD_MAX_CELLS_PER_BYTE" in detail


def test_a_revoked_key_ends_its_streams_waits_and_unfinished_requests(crowded, held, open_store):
    http, store = crowded.http, open_store(data_dir=crowded.data_dir)
    key, secret = keys.create(store, "admin")
    bearer = {"authorization": f"Bearer {secret}"}
    path = f"/jobs/{submit(http, **ENDLESS)['id']}"
    until(lambda: http.get(path, headers=bearer).is_success)

    def stream(**headers):
        return held(
            response(held(connect(crowded, head(crowded, f"GET {path}/events", **headers))))
        )

    waiting = held(connect(crowded, head(crowded, f"GET {path}", prefer="wait=200", **bearer)))
    body = {"content_length": 2, "content_type": "application/json", **bearer}
    lines = "POST /datasets", "POST /predict", "POST /models/any/aliases/live/rollback"
    unfinished = [held(connect(crowded, head(crowded, line, **body))) for line in lines]
    revoked, other = [stream(**bearer) for _ in range(50)], stream()
    assert all(each.readline().startswith(b"event: ") for each in revoked)
    keys.revoke(store, key.id)
    assert not any(b"id: end" in each.read() for each in revoked)
    assert problem(waiting) == (401, "unauthorized")
    for caller in unfinished:
        caller.sendall(b"{}")
        assert problem(caller) == (401, "unauthorized")
    ok(http.post(f"{path}/cancel"))
    assert b"id: end" in other.read()
