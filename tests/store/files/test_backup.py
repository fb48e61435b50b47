"""The steps in docs/deploying.md, while the service runs."""

import shutil
import subprocess

import pytest

from logitd.errors import Refusal
from logitd.store import aliases, datasets, jobs, keys, models, queue
from logitd.store.files.backup import back_up
from tests.support.s3 import BUCKET
from tests.support.samples import add_dataset, packed, refused, stored_files, submit
from tests.support.waiting import until


def fill(store):
    models.add(store, packed(), "churn")
    aliases.move(store, "churn", "live", 1)
    job = submit(store)
    queue.claim(store)
    return job, keys.create(store, "train")[1]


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
    assert back_up(store, backup) == 1
    with refused("in_use"):
        back_up(store, backup)
    shutil.rmtree(store.settings.data_dir / "store")
    assert (backup / "logitd.db").stat().st_mode & 0o077 == 0
    check(open_store(data_dir=backup), *contents)


def test_postgresql_and_s3(open_store, tmp_path, postgres, postgres_url, s3_environment):
    places = {"database_url": postgres_url, "store_url": f"s3://{BUCKET}/{tmp_path.name}"}
    store, dump = open_store(**places, lease_seconds=0.01), tmp_path / "dump"
    contents = fill(store)
    subprocess.run([postgres.binaries / "pg_dump", "-Fc", "-f", dump, postgres_url], check=True)
    add_dataset(store)  # The service goes on between the two steps.
    assert back_up(store, tmp_path / "backup") == 2
    subprocess.run([postgres.binaries / "pg_restore", "-d", postgres.emptied(), dump], check=True)
    check(open_store(data_dir=tmp_path / "backup", database_url=postgres_url), *contents)


def test_what_comes_and_goes_meanwhile_is_left_out_whole(open_store, tmp_path, monkeypatch):
    store = open_store()
    halved, kept, deleted = (add_dataset(store) for _ in range(3))
    copyfile, meanwhile = shutil.copyfile, [halved, deleted]

    def copy_under_load(source, target):
        copyfile(source, target)
        if source.parent.name == halved:
            while meanwhile:
                datasets.delete(store, meanwhile.pop())
                add_dataset(store)

    monkeypatch.setattr(shutil, "copyfile", copy_under_load)
    assert back_up(store, tmp_path / "backup") == 1
    restored = open_store(data_dir=tmp_path / "backup")
    assert [dataset.id for dataset in datasets.page(restored, 9, None).items] == [kept]
    assert {path.parent.name for path in stored_files(restored)} == {kept}


def test_a_dataset_without_files_is_named_and_all_else_is_copied(open_store, tmp_path):
    store = open_store(lease_seconds=0.01)
    contents, lost = fill(store), add_dataset(store)
    shutil.rmtree(next(store.settings.data_dir.glob(f"store/*/{lost}")))
    with pytest.raises(Refusal, match=lost):
        back_up(store, tmp_path / "backup")
    check(open_store(data_dir=tmp_path / "backup"), *contents)
