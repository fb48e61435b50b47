"""The watcher, an absent database and a full disk."""

import threading
from dataclasses import replace

from sqlalchemy import event, text

from logitd.api import tasks
from logitd.model.storage import load_model
from logitd.schemas.bodies import EvaluateOptions
from logitd.schemas.limits import Limits
from logitd.store import aliases, datasets, jobs, keys, models, queue
from logitd.training.inputs.spill import Spill
from tests.support.samples import (
    SNAPSHOT,
    add_dataset,
    draft,
    model_page,
    packed,
    refused,
    stored_files,
    submit,
)


def listen(store, topic):
    heard = threading.Event()
    store.changes.subscribe(topic, heard.set)
    store.changes.catch_up()
    heard.clear()
    return heard


def test_a_process_hears_of_its_own_changes_at_once_and_of_others_soon(store, other):
    own, far, far_keys = listen(store, "models"), listen(other, "models"), listen(other, "keys")
    models.add(store, packed(), "churn")
    assert own.is_set()
    assert far.wait(10)
    far.clear()
    aliases.move(store, "churn", "live", 1)
    assert far.wait(10)
    assert not far_keys.is_set()
    keys.create(store, "predict")
    assert far_keys.wait(10)


def test_a_commit_wakes_the_watcher_without_its_timer(store, other, monkeypatch):
    monkeypatch.setattr("logitd.store.database.changes.QUIET_SECONDS", 60)
    dataset, woken = add_dataset(store), threading.Semaphore(0)
    other.changes.subscribe("jobs", woken.release)
    assert woken.acquire(timeout=10)
    submit(store, dataset)
    assert woken.acquire(timeout=10)


def test_whoever_sees_a_job_succeed_has_heard_of_its_model(store, other, monkeypatch):
    monkeypatch.setattr(other.changes, "_watch", lambda: None)  # As if it lagged.
    job, heard = submit(store), listen(other, "models")
    queue.succeed(store, queue.claim(store), packed(), SNAPSHOT)
    assert not heard.is_set()
    assert jobs.get(other, job.id).status == "succeeded"
    assert heard.is_set()


def test_an_absent_database_is_unavailable_and_all_recovers(postgres, postgres_url, open_store):
    store, other = (open_store(database_url=postgres_url) for _ in range(2))
    dataset, heard = add_dataset(store), listen(other, "keys")
    with postgres.away():
        for call in (store.db.ping, lambda: submit(store, dataset), lambda: queue.claim(other)):
            with refused("unavailable"):
                call()
    assert not heard.is_set()
    keys.create(store, "admin")
    assert heard.wait(10)
    assert submit(store, dataset).id == queue.claim(other).id


def test_a_connection_cut_in_a_transaction_commits_nothing(postgres_url, open_store):
    store = open_store(database_url=postgres_url)
    with refused("unavailable"), store.db.write("models") as connection:
        models.insert_model(connection, "mdl_1", packed(), "churn")
        connection.execute(text("SELECT pg_terminate_backend(pg_backend_pid())"))
    assert models.add(store, packed(), "churn").version == 1


def test_a_dataset_that_is_deleted_under_its_reader_is_not_found(open_store):
    store = open_store()
    dataset, model = add_dataset(store), load_model(packed().content)
    with draft(store) as new, store.files.scratch() as scratch:
        source = datasets.original(store, dataset, scratch)
        datasets.delete(store, dataset)
        for read in (
            lambda: tasks.read(source, scratch / "table", Limits()),
            lambda: tasks.evaluate(
                model, source, Limits(), EvaluateOptions(), None, Spill(scratch)
            ),
            lambda: datasets.add(store, replace(new, original=source.path)),
        ):
            with refused("not_found"):
                read()


def test_a_full_database_keeps_no_half_of_a_model_or_dataset(open_store):
    store = open_store()
    job, claim = submit(store), queue.claim(store)
    before = stored_files(store)

    def no_more_pages(connection, *_):
        connection.execute("PRAGMA max_page_count = 1")

    event.listen(store.db.engine, "checkout", no_more_pages)
    with refused("storage_full"):
        queue.succeed(store, claim, replace(packed(), content=bytes(10**6)), SNAPSHOT)
    with draft(store) as new, refused("storage_full"):
        datasets.add(store, replace(new, filename="x" * 10**6))
    assert jobs.get(store, job.id).status == "running"
    assert model_page(store, 1, None).items == []
    assert stored_files(store) == before

    event.remove(store.db.engine, "checkout", no_more_pages)
    store.db.engine.dispose()
    assert queue.succeed(store, claim, packed(), SNAPSHOT)


def test_a_full_disk_is_refused_and_leaves_no_file(open_store):
    store = open_store()
    with refused("storage_full"), store.files.scratch() as folder:
        (folder / "first").write_bytes(b"fits")
        (folder / "second").symlink_to("/dev/full")
        (folder / "second").write_bytes(b"does not")
    assert list(store.files.temporary.iterdir()) == []


def test_datasets_leave_the_room_that_deleting_one_needs(open_store, monkeypatch):
    store = open_store()
    dataset = add_dataset(store)
    monkeypatch.setattr("logitd.store.files.files.RESERVED_BYTES", 2**70)
    with refused("storage_full"):
        add_dataset(store)
    datasets.delete(store, dataset)
    assert stored_files(store) == []
