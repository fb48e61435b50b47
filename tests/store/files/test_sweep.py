"""What a crash leaves in the file store, and what a copy of the database may do about it."""

import os
import shutil
import signal
import sqlite3
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pytest
from sqlalchemy import select, update

from logitd.errors import Refusal
from logitd.store import datasets
from logitd.store.database import schema
from logitd.worker.forking import CONTEXT
from tests.store.files.crashing import crash_at
from tests.support.s3 import BUCKET
from tests.support.samples import CSV, add_dataset, draft, refused, stored_files

FILES, DATASETS = "logitd.store.files.files:Files", "logitd.store.datasets"


@pytest.fixture(params=["folder", "s3"])
def place(request, tmp_path, monkeypatch):
    """A store's URL, and a function that gives the datasets with any file in it."""
    if request.param == "folder":
        root = tmp_path / "shared"
        return str(root), lambda: {path.name for path in root.glob("*/ds_*")}
    s3 = request.getfixturevalue("s3")
    for name, value in s3.env.items():
        monkeypatch.setenv(name, value)
    prefix = tmp_path.name
    return f"s3://{BUCKET}/{prefix}", lambda: {Path(p).parent.name for p in s3.objects(prefix)}


@pytest.fixture
def original(open_store, place):
    return open_store(store_url=place[0])


@pytest.fixture
def held(place):
    return place[1]


@pytest.fixture
def take_copy(original, open_store, tmp_path):
    def take():
        (tmp_path / "copy").mkdir()
        with closing(sqlite3.connect(original.settings.data_dir / "logitd.db")) as source:
            source.execute("VACUUM INTO ?", [str(tmp_path / "copy" / "logitd.db")])
        return open_store(data_dir=tmp_path / "copy", store_url=original.settings.store_url)

    return take


def crash(store, *arguments):
    settings = store.settings
    places = {"LOGITD_DATA_DIR": str(settings.data_dir), "LOGITD_STORE_URL": settings.store_url}
    child = CONTEXT.Process(target=crash_at, args=(os.environ | places, *arguments))
    child.start()
    child.join()
    assert child.exitcode == -signal.SIGKILL


def sweep_next_day(store):
    with store.db.transaction() as connection:
        connection.execute(update(schema.datasets).values(created_at=schema.now() - timedelta(1)))
    datasets.sweep(store)


def listed(store):
    """The datasets that callers see, each of which must have its files."""
    found = {dataset.id for dataset in datasets.page(store, 10, None).items}
    for dataset in found:
        with store.files.scratch() as scratch:
            assert datasets.original(store, dataset, scratch).path.read_text() == CSV
        assert datasets.preview(store, dataset, 1)
    return found


def rows(store):
    with store.db.read() as connection:
        return set(connection.scalars(select(schema.datasets.c.id)))


def test_a_database_and_its_copy_keep_each_others_datasets(original, take_copy, held):
    both = add_dataset(original)
    copy = take_copy()
    ours, theirs = add_dataset(original), add_dataset(copy)
    sweep_next_day(copy)
    sweep_next_day(original)
    assert (listed(original), listed(copy)) == ({both, ours}, {both, theirs})
    assert held() == {both, ours, theirs}


def test_a_copy_taken_in_mid_upload_keeps_what_the_original_went_on_to_accept(original, take_copy):
    with draft(original) as new, datasets.staged(original, new) as dataset:
        copy = take_copy()
        with original.db.transaction() as connection:
            datasets.accept(connection, dataset)
    sweep_next_day(copy)
    assert listed(original) == listed(copy) == {dataset}


@pytest.mark.parametrize(
    ("step", "kept"),
    [
        (("before", FILES, "put"), 0),
        (("after", FILES, "put"), 1),
        (("after", DATASETS, "accept"), 1),
    ],
)
def test_a_killed_upload_ends_as_a_dataset_or_as_nothing(original, held, step, kept):
    crash(original, *step)
    datasets.sweep(original)
    assert (len(rows(original)), listed(original)) == (1, set()), "it might still be running"
    sweep_next_day(original)
    assert len(held()) == kept
    assert listed(original) == rows(original) == held()


@pytest.mark.parametrize("place", ["s3"], indirect=True)
def test_half_an_upload_is_removed(original, held):
    crash(original, "amid", "logitd.store.files.bucket:Bucket", "upload")
    datasets.sweep(original)
    assert len(held()) == 1
    sweep_next_day(original)
    assert rows(original) == held() == set()


@pytest.mark.parametrize(
    ("step", "deleted"),
    [
        (("after", DATASETS, "_mark_deleted"), False),
        (("before", FILES, "remove"), True),
        (("after", "os", "unlink"), True),
        (("after", FILES, "remove"), True),
    ],
)
def test_a_killed_deletion_is_finished_or_never_began(original, held, step, deleted):
    other, dataset = add_dataset(original), add_dataset(original)
    crash(original, *step, dataset)
    expected = {other} if deleted else {other, dataset}
    assert listed(original) == expected
    datasets.sweep(original)
    assert listed(original) == rows(original) == held() == expected


def test_an_upload_that_a_sweep_might_have_met_is_never_accepted(store, monkeypatch):
    monkeypatch.setattr(datasets, "LONGEST_UPLOAD", timedelta(0))
    with refused("unavailable"):
        add_dataset(store)
    assert (rows(store), stored_files(store)) == (set(), [])


def test_files_that_cannot_be_removed_now_are_removed_later(store, monkeypatch):
    deleted = add_dataset(store)
    with draft(store) as new, monkeypatch.context() as patch:
        patch.setattr(shutil, "rmtree", lambda *_, **__: None)
        datasets.delete(store, deleted)
        with refused("queue_full"), datasets.staged(store, new):
            raise Refusal("queue_full", "")
    with refused("not_found"):
        datasets.get(store, deleted)
    assert (len(rows(store)), listed(store)) == (2, set())
    datasets.sweep(store)
    assert (rows(store), stored_files(store)) == (set(), [])
