"""`logitd serve` and `logitd worker`, started, stopped and killed."""

import json
import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from sqlalchemy import select, update

from logitd.store import jobs, models
from logitd.store.database import schema
from logitd.worker.dispatcher import dispatching
from tests.api.tables import ENDLESS
from tests.support.samples import CSV, model_page, submit
from tests.support.servers import Program, running
from tests.support.waiting import all_gone, until
from tests.worker.test_dispatcher import ended, in_mid_fit

pytestmark = pytest.mark.slow


def let_the_next_attempt_end(store, job):
    """An endless fit is sure to be running when it is killed, and its repeat need not be long."""
    mine = schema.jobs.c.id == job.id
    with store.db.transaction() as connection:
        params = json.loads(connection.scalar(select(schema.jobs.c.params).where(mine)))
        shorter = json.dumps(params | {"max_iter": 100})
        connection.execute(update(schema.jobs).where(mine).values(params=shorter))


def test_kill_9_of_a_worker_in_mid_fit_leaves_one_model_and_no_orphan(
    store, database_url, tmp_path
):
    job = submit(store, **ENDLESS)
    with running(Program(tmp_path, "worker", database_url=database_url, lease_seconds=1)) as worker:
        in_mid_fit(store, job)
        children = worker.descendants()
        worker.process.kill()
        worker.process.wait()
        assert all_gone(children)
    let_the_next_attempt_end(store, job)
    with dispatching(store, 1):
        job = ended(store, job)
    assert (job.status, job.attempt) == ("succeeded", 2)
    assert [model.id for model in model_page(store, 5, None).items] == [job.model]


def test_kill_9_of_everything_loses_no_job_and_changes_no_answer(
    store, database_url, start_server, tmp_path
):
    server = start_server(database_url=database_url, data_dir=tmp_path / "data", lease_seconds=2)
    server.train(CSV, target="y", name="churn")
    query = {"model": "churn", "x": 1 / 3, "town": "Ostrava", "_explain": 1}
    before = server.http.get("/predict", params=query).raise_for_status().content
    job = submit(store, name="slow", **ENDLESS)
    in_mid_fit(store, job)
    server.kill()
    let_the_next_attempt_end(store, job)

    server.env["LOGITD_LEASE_SECONDS"] = "10"
    server.start()
    assert server.http.get("/predict", params=query).content == before
    job = ended(store, job)
    assert (job.status, job.attempt, models.versions(store, "slow")) == ("succeeded", 2, [1])


@pytest.mark.parametrize(("processes", "to_all"), [(1, True), (2, False)])
def test_sigterm_hands_jobs_back_and_answers_those_who_wait(
    open_store, start_server, tmp_path, processes, to_all
):
    store = open_store()
    settings = {"data_dir": tmp_path / "data", "lease_seconds": 600}
    server = start_server("--processes", processes, fresh=processes == 1, **settings)
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(server.submit, CSV, wait=100, target="y", **ENDLESS)
        [job] = until(lambda: jobs.page(store, 1, None).items, seconds=90)
        in_mid_fit(store, job)
        children = server.descendants()
        with server.http.stream("GET", f"/jobs/{job.id}/events") as events:
            (server.signal_all if to_all else server.process.send_signal)(signal.SIGTERM)
            assert b"event: status" in events.read()
        assert waiting.result().status_code == 202
    assert server.process.wait(30) == 0
    assert jobs.get(store, job.id).status == "queued"
    assert all_gone(children)
    entries = [json.loads(line) for line in server.log().splitlines()]
    assert {entry["level"] for entry in entries} == {"info"}
    assert "job handed back" in [entry["message"] for entry in entries]


def test_a_worker_stops_on_a_sigterm_that_lands_on_another_thread(tmp_path):
    with running(Program(tmp_path, "worker", "--workers", 1, fresh=True)) as worker:
        until(lambda: '"working"' in worker.log(), seconds=90)
        threads = {thread.id for thread in psutil.Process(worker.pid).threads()}
        # Linux offers the signal first to the thread whose id it was sent to.
        os.kill(max(threads - {worker.pid}), signal.SIGTERM)
        assert worker.process.wait(20) == 0


def test_a_start_that_cannot_work_says_why_in_a_line(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = Program(tmp_path).cli("serve", "--port", taken.getsockname()[1])
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "in use" in result.stderr

    result = Program(tmp_path, database_url="mysql://me:sesame@127.0.0.1/db").cli("migrate")
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "LOGITD_DATABASE_URL" in result.stderr
    assert "sesame" not in result.stderr
