"""Servers that freeze, refuse or stand behind a pooler, and the URLs that name them."""

import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict

from logitd.store import aliases, keys, models, queue
from logitd.store.database.backend import Unusable
from tests.support.samples import CSV, SNAPSHOT, packed, refused, submit, together
from tests.support.servers import Program
from tests.support.waiting import free_port, until


@pytest.fixture
def stranger(postgres, postgres_url):
    """The URL of a role that may use the schema, and make nothing in it."""
    postgres.execute(
        "CREATE ROLE stranger LOGIN PASSWORD 'a/b?c%d'", "GRANT USAGE ON SCHEMA public TO stranger"
    )
    yield f"postgresql://stranger:a/b?c%d@127.0.0.1:{postgres.port}/postgres"
    postgres.execute("DROP OWNED BY stranger", "DROP ROLE stranger")


def test_a_server_outlasts_a_frozen_or_read_only_database_and_stops_without_it(
    postgres, postgres_url, start_server
):
    server = start_server(database_url=postgres_url, database_timeout_seconds=1)
    http, row = server.http, {"model": "towns", "x": 1, "town": "Ostrava"}
    server.train(CSV, target="y", name="towns", validation="none")
    http.get("/predict", params=row).raise_for_status()

    def promote():
        return http.put("/models/towns/aliases/live", json={"version": 1})

    with postgres.frozen(), ThreadPoolExecutor(30) as pool:
        answers = list(pool.map(http.get, ["/models", "/jobs", "/health/ready"] * 10))
        assert {answer.status_code for answer in answers} == {503}
        assert all("database" in answer.json()["detail"] for answer in answers)
        assert http.get("/predict", params=row).is_success
        assert http.get("/health/live").is_success
    until(lambda: promote().is_success)

    with postgres.read_only():
        answer = promote()
        assert (answer.status_code, "read-only" in answer.text) == (503, True)
        assert http.get("/models").is_success
    until(lambda: promote().is_success)
    assert "read-only" in server.log()

    with postgres.frozen():
        assert server.stop() == 0
    assert '"exception"' not in server.log()


def test_silence_in_a_transaction_commits_nothing(postgres, postgres_url, open_store):
    store = open_store(database_url=postgres_url, database_timeout_seconds=0.5)
    with refused("unavailable"), store.db.write("models") as connection:
        models.insert_model(connection, "mdl_1", packed(), "churn")
        with postgres.frozen():
            connection.exec_driver_sql("SELECT 1")
    until(lambda: together(store.db.ping) == [None])
    assert models.add(store, packed(), "churn").version == 1


def test_a_writer_that_hangs_loses_its_locks(postgres_url, open_store):
    hanging = open_store(database_url=postgres_url, database_timeout_seconds=0.5)
    other = open_store(database_url=postgres_url)
    with refused("unavailable"), hanging.db.write("models"):
        assert models.add(other, packed(), "churn").version == 1


def test_a_role_without_create_ends_the_start_in_one_line(stranger, tmp_path):
    done = Program(tmp_path, database_url=stranger).cli(
        "serve", "--port", 0, "--workers", 0, "--processes", 2
    )
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1), done.stderr
    assert "CREATE" in done.stderr
    assert "a/b" not in done.stderr


def test_what_only_an_operator_can_mend_is_no_outage(postgres, postgres_url, open_store, stranger):
    store, password = open_store(database_url=postgres_url), conninfo_to_dict(postgres_url)
    with postgres.read_only(), pytest.raises(Unusable, match="read-only"):
        store.db.check()
    with pytest.raises(Unusable, match="privilege"):
        open_store(database_url=stranger)
    for url in (postgres_url.replace(password["password"], "wrong"), f"{postgres_url}_absent"):
        with pytest.raises(Unusable, match="LOGITD_DATABASE_URL"):
            open_store(database_url=url)
    with refused("invalid_parameter"):
        open_store(database_url=f"{postgres_url}?no_such_option=1")


def test_a_new_database_must_hold_any_text(postgres, open_store):
    postgres.execute("CREATE DATABASE postgres_latin TEMPLATE template0 ENCODING LATIN1")
    with pytest.raises(Unusable, match="UTF8"):
        open_store(database_url=f"{postgres.url}_latin")


def test_of_several_hosts_the_one_that_answers_is_used(postgres, postgres_url, open_store):
    url = postgres_url.replace("@", f"@127.0.0.1:{free_port()},")
    assert submit(open_store(database_url=url)).status == "queued"
    with postgres.read_only(), refused("unavailable"):
        open_store(database_url=url)


def test_all_works_behind_pgbouncer_in_transaction_mode(
    postgres, postgres_url, open_store, monkeypatch
):
    if not (program := shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")):
        pytest.skip("PgBouncer was not tested: install it (`apt install pgbouncer`)")
    monkeypatch.setattr("logitd.store.database.changes.QUIET_SECONDS", 60)
    with postgres.behind_pgbouncer(program) as url:
        store, other = together(*[lambda: open_store(database_url=url)] * 2)
        heard = threading.Event()
        other.changes.subscribe("keys", heard.set)
        assert heard.wait(10)
        heard.clear()
        keys.create(store, "predict")
        assert heard.wait(10)

        # Often enough that psycopg would prepare the statements.
        dataset = submit(store).dataset
        together(
            *[lambda each=each: submit(each, dataset, name="a") for each in (store, other) * 4]
        )
        while claim := queue.claim(other):
            assert queue.succeed(store, claim, packed(), SNAPSHOT)
        aliases.move(store, "a", "live", 8)
        assert models.resolve(other, "a@live").version == 8
        with psycopg.connect(url, autocommit=True) as neighbour:
            assert neighbour.execute("SHOW lock_timeout").fetchone() == ("0",)
            assert neighbour.execute("SELECT pg_listening_channels()").fetchall() == []
