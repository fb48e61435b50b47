"""Datasets: a row with the profile, and a folder with the original file and its Arrow parts.

Files are written before their row and removed after it, so a row never lacks its files.
"""

import shutil
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pydantic_core
from sqlalchemy import Connection, insert, select
from sqlalchemy import delete as delete_from

from logitd.errors import Refusal
from logitd.schemas.base import Page
from logitd.schemas.datasets import Dataset, Profile, ReadOptions
from logitd.store.files import refusing_deleted
from logitd.store.paging import AnyRow, read_page
from logitd.store.schema import PENDING, datasets, jobs, new_id, now
from logitd.store.store import Store
from logitd.tables.cells import quoted
from logitd.tables.table import PREVIEW_FILE, preview_rows

ORIGINAL_FILE = "original"
# Files with no row may belong to an upload that is about to commit.
STRAY_SECONDS = 3600

_SHOWN = select(*datasets.c["id", "filename", "size", "created_at", "profile"])


@dataclass(frozen=True)
class Draft:
    """A file, and the folder in scratch that it has been read into."""

    original: Path
    table: Path
    profile: Profile
    filename: str | None
    options: ReadOptions


@dataclass(frozen=True)
class Original:
    path: Path
    filename: str | None
    options: ReadOptions


def add(store: Store, draft: Draft) -> Dataset:
    with staged(store, draft) as row, store.db.transaction() as connection:
        connection.execute(insert(datasets), row)
        return _dataset(find(connection, row["id"]))


@contextmanager
def staged(store: Store, draft: Draft) -> Iterator[dict[str, Any]]:
    """Store the files, and give the row to insert. A refusal takes the files out again."""
    kept = draft.table / ORIGINAL_FILE
    if draft.original.is_relative_to(store.files.temporary):
        draft.original.rename(kept)
    else:
        with refusing_deleted(draft.original):
            shutil.copyfile(draft.original, kept)
    row: dict[str, Any] = {
        "id": new_id("ds_"),
        "filename": draft.filename,
        "size": kept.stat().st_size,
        "created_at": now(),
        "options": draft.options.model_dump_json(include=set(ReadOptions.model_fields)),
        "profile": draft.profile.model_dump_json(include=set(Profile.model_fields)),
    }
    store.files.put(row["id"], draft.table)
    try:
        yield row
    except Refusal as refusal:
        if refusal.code != "unavailable":  # Then the commit may have gone through.
            _remove_files(store, row["id"])
        raise


def get(store: Store, dataset: str) -> Dataset:
    with store.db.read() as connection:
        return _dataset(find(connection, dataset))


def find(connection: Connection, dataset: str) -> AnyRow:
    row = connection.execute(select(datasets).where(datasets.c.id == dataset)).first()
    if row is None:
        raise Refusal("not_found", f"There is no dataset {quoted(dataset)}.")
    return row


def page(store: Store, limit: int, cursor: str | None) -> Page[Dataset]:
    with store.db.read() as connection:
        rows, following = read_page(connection, datasets, _SHOWN, limit, cursor)
    return Page(items=[_dataset(row) for row in rows], next=following)


def preview(store: Store, dataset: str, limit: int) -> list[dict[str, Any]]:
    with store.db.read() as connection:
        find(connection, dataset)
    with store.files.scratch() as scratch:
        path = store.files.file(dataset, PREVIEW_FILE, scratch)
        with refusing_deleted(path):
            return preview_rows(path, limit)


def original(store: Store, dataset: str, scratch: Path) -> Original:
    with store.db.read() as connection:
        row = find(connection, dataset)
    path = store.files.file(dataset, ORIGINAL_FILE, scratch)
    return Original(path, row.filename, ReadOptions.model_validate_json(row.options))


def table_folder(store: Store, dataset: str) -> AbstractContextManager[Path]:
    return store.files.folder(dataset, without=ORIGINAL_FILE)


def delete(store: Store, dataset: str) -> None:
    with store.db.write("jobs") as connection:
        find(connection, dataset)
        users = select(jobs.c.id).where(jobs.c.dataset == dataset, jobs.c.status.in_(PENDING))
        if job := connection.scalar(users.limit(1)):
            detail = f"Job {job} needs this dataset. Wait for the job to end, or cancel it."
            raise Refusal("in_use", detail)
        connection.execute(delete_from(datasets).where(datasets.c.id == dataset))
    _remove_files(store, dataset)
    store.db.erase_deleted()


def remove_strays(store: Store) -> None:
    """Remove the files that no row refers to."""
    strays = store.files.written_before(time.time() - STRAY_SECONDS)
    with store.db.read() as connection:
        strays.difference_update(connection.scalars(select(datasets.c.id)))
    for dataset in strays:
        store.files.remove(dataset)


def _remove_files(store: Store, dataset: str) -> None:
    with suppress(Refusal):  # With the store away, they go later as strays.
        store.files.remove(dataset)


def _dataset(row: AnyRow) -> Dataset:
    return Dataset.model_validate({**row._asdict(), **pydantic_core.from_json(row.profile)})
