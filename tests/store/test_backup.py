"""The steps in docs/deploying.md: the database first, then the store, while the service runs."""

import shutil
import sqlite3
import subprocess
from contextlib import closing

from logitd.store import aliases, datasets, jobs, keys, models, queue
from tests.support.samples import add_dataset, packed, submit
from tests.support.waiting import until


def fill(store):
    models.add(store, packed(), "churn")
    aliases.move(store, "churn", "live", 1)
    job = submit(store)
    queue.claim(store)
    return job, keys.create(store, "train")[1]


def copy_store(store, backup):
    add_dataset(store)  # The service goes on between the two steps.
    shutil.copytree(store.settings.data_dir / "store", backup / "store")
    shutil.rmtree(store.settings.data_dir / "store")


def check(restored, job, secret):
    assert models.content(restored, models.resolve(restored, "churn@live").id) == packed().content
    assert keys.keyring(restored).scope_of(secret.encode()) == "train"
    assert datasets.preview(restored, job.dataset, 1)
    until(lambda: queue.requeue_expired(restored))
    assert jobs.get(restored, job.id).status == "queued"
    assert models.add(restored, packed(), "churn").version == 2


def test_sqlite(open_store, tmp_path):
    store, backup = open_store(lease_seconds=0.01), tmp_path / "backup"
    contents = fill(store)
    backup.mkdir()
    with (
        closing(sqlite3.connect(store.settings.data_dir / "logitd.db")) as source,
        closing(sqlite3.connect(backup / "logitd.db")) as copy,
    ):
        source.backup(copy)
    copy_store(store, backup)
    check(open_store(data_dir=backup), *contents)


def test_postgresql(open_store, tmp_path, postgres, postgres_url):
    store, dump = open_store(database_url=postgres_url, lease_seconds=0.01), tmp_path / "dump"
    contents = fill(store)
    subprocess.run([postgres.binaries / "pg_dump", "-Fc", "-f", dump, postgres_url], check=True)
    copy_store(store, tmp_path / "backup")
    subprocess.run([postgres.binaries / "pg_restore", "-d", postgres.emptied(), dump], check=True)
    check(open_store(data_dir=tmp_path / "backup", database_url=postgres_url), *contents)
