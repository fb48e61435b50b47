"""Datasets: a row with the profile, and a folder with the original file and its Arrow parts.

The row comes before the files and goes after them, and its state says how far they have got. So
what a crash leaves can be found from the rows alone. Files that have no row here are never
touched: they may belong to a copy of this database.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

import pydantic_core
from sqlalchemy import Connection, insert, select, update
from sqlalchemy import delete as delete_from

from logitd.core.arrays import stratified_rows
from logitd.errors import Refusal
from logitd.schemas.base import Page
from logitd.schemas.datasets import Dataset, Profile, ReadOptions
from logitd.store.database.paging import AnyRow, matching, read_page
from logitd.store.database.schema import PENDING, datasets, jobs, new_id, now
from logitd.store.files import verified
from logitd.store.files.checksums import ORIGINAL_FILE
from logitd.store.files.files import refusing_deleted
from logitd.store.packed import Draft, TableSource
from logitd.store.store import Store
from logitd.tables.cells.cells import quoted
from logitd.tables.storage.table import (
    INDEX_FILE,
    PREVIEW_FILE,
    open_table,
    preview_rows,
    stored_rows,
)

# An upload that takes longer gives up. After twice this, it is over by any machine's clock.
LONGEST_UPLOAD = timedelta(hours=6)
# The most that `spread` reads. With a bucket, each part is a download.
SPREAD_PARTS, SPREAD_CELLS = 8, 500_000

_STORED = select(datasets).where(datasets.c.state == "stored")


def add(store: Store, draft: Draft) -> Dataset:
    with staged(store, draft) as dataset, store.db.transaction() as connection:
        accept(connection, dataset)
        return _dataset(find(connection, dataset))


@contextmanager
def staged(store: Store, draft: Draft) -> Iterator[str]:
    """Store the files, and give the id to `accept`. A refusal takes the files out again."""
    kept = draft.table / ORIGINAL_FILE
    if draft.original.is_relative_to(store.files.temporary):
        draft.original.rename(kept)
    else:
        with refusing_deleted(draft.original):
            shutil.copyfile(draft.original, kept)
    store.files.check_room()
    dataset, started = new_id("ds_"), now()
    row = {
        "id": dataset,
        "state": "uploading",
        "file_count": len(list(draft.table.iterdir())),
        "filename": draft.filename,
        "size": kept.stat().st_size,
        "created_at": started,
        "options": draft.options.model_dump_json(include=set(ReadOptions.model_fields)),
        "profile": draft.profile.model_dump_json(include=set(Profile.model_fields)),
    }
    with store.db.transaction() as connection:
        connection.execute(insert(datasets), row)
    whole = False
    try:
        store.files.put(dataset, draft.table)
        if now() - started > LONGEST_UPLOAD:
            raise Refusal("unavailable", "The file store took too long over the upload. Retry.")
        whole = True
        yield dataset
    except Refusal as refusal:
        # With the database away, the commit that accepts it may have gone through.
        if not (whole and refusal.code == "unavailable"):
            discard(store, dataset)
        raise


def accept(connection: Connection, dataset: str) -> None:
    uploading = update(datasets).where(datasets.c.id == dataset, datasets.c.state == "uploading")
    connection.execute(uploading.values(state="stored"))


def discard(store: Store, dataset: str) -> None:
    """Remove an upload that was never accepted."""
    # A database that is full needs the files gone all the more.
    with suppress(Refusal), store.db.transaction() as connection:
        _mark_deleted(connection, dataset)
    _finish_deletion(store, dataset)


def get(store: Store, dataset: str) -> Dataset:
    with store.db.read() as connection:
        return _dataset(find(connection, dataset))


def profiles(store: Store, ids: list[str]) -> dict[str, str]:
    """As JSON."""
    with store.db.read() as connection:
        return {id: find(connection, id).profile for id in ids}


def find(connection: Connection, dataset: str) -> AnyRow:
    row = connection.execute(_STORED.where(datasets.c.id == dataset)).first()
    if row is None:
        raise _not_found(dataset)
    return row


def are_stored(store: Store, ids: list[str]) -> bool:
    with store.db.read() as connection:
        return first_absent(connection, ids) is None


def total_size(connection: Connection, ids: list[str]) -> int:
    """Refuses the first that is not stored."""
    if (absent := first_absent(connection, ids)) is not None:
        raise _not_found(absent)
    return sum(connection.scalars(select(datasets.c.size).where(datasets.c.id.in_(ids))))


def first_absent(connection: Connection, ids: list[str]) -> str | None:
    query = _STORED.with_only_columns(datasets.c.id).where(datasets.c.id.in_(ids))
    stored = set(connection.scalars(query))
    return next((id for id in ids if id not in stored), None)


def _not_found(dataset: str) -> Refusal:
    return Refusal("not_found", f"There is no dataset {quoted(dataset)}.")


def page(store: Store, limit: int, cursor: str | None, search: str | None = None) -> Page[Dataset]:
    query = _STORED.where(matching(search, datasets.c.id, datasets.c.filename))
    with store.db.read() as connection:
        rows, following = read_page(connection, datasets, query, limit, cursor)
    return Page(items=[_dataset(row) for row in rows], next=following)


def preview(store: Store, dataset: str, limit: int) -> list[dict[str, Any]]:
    with store.db.read() as connection:
        find(connection, dataset)
    with store.files.scratch() as scratch:
        path = verified.files(store, dataset, [PREVIEW_FILE], scratch) / PREVIEW_FILE
        with refusing_deleted(path):
            return preview_rows(path, limit)


def spread(store: Store, dataset: str, limit: int) -> list[dict[str, Any]]:
    """Rows from all over the table, for when the first would mislead, as in a sorted one."""
    with store.db.read() as connection:
        find(connection, dataset)
    with store.files.scratch() as scratch:
        index = verified.files(store, dataset, [INDEX_FILE], scratch) / INDEX_FILE
        with refusing_deleted(index):
            table = open_table(index.parent)
            parts = [table.parts[at] for at in _evenly(len(table.parts), SPREAD_PARTS)]
            most = min(limit, SPREAD_CELLS // len(table.profile.columns) + 1)
            wanted, rows = _evenly(sum(part.rows for part in parts), most), []
            verified.files(store, dataset, [part.name for part in parts], scratch)
            for part in parts:
                rows += stored_rows(part.path, [at for at in wanted if 0 <= at < part.rows])
                wanted = [at - part.rows for at in wanted]
            return rows


def original(store: Store, dataset: str, scratch: Path) -> TableSource:
    with store.db.read() as connection:
        row = find(connection, dataset)
    path = verified.original(store, dataset, row.size, scratch)
    return TableSource(path, row.filename, ReadOptions.model_validate_json(row.options), row.size)


def delete(store: Store, dataset: str) -> None:
    with store.db.write("jobs") as connection:
        find(connection, dataset)
        uses = (jobs.c.dataset == dataset) | jobs.c.stacked.contains(dataset, autoescape=True)
        users = select(jobs.c.id).where(uses, jobs.c.status.in_(PENDING))
        if job := connection.scalar(users.limit(1)):
            detail = f"Job {job} needs this dataset. Wait for the job to end, or cancel it."
            raise Refusal("in_use", detail)
        _mark_deleted(connection, dataset)
    _finish_deletion(store, dataset)
    store.db.erase_deleted()


def sweep(store: Store) -> None:
    """End the uploads and deletions that were cut short, and drop dead or excess cached files."""
    unfinished = select(*datasets.c["id", "state", "created_at", "file_count"]).where(
        datasets.c.state.in_(["uploading", "deleting"])
    )
    cached = store.files.cached()
    with store.db.read() as connection:
        rows = connection.execute(unfinished).all()
        cached.difference_update(connection.scalars(select(datasets.c.id)))
    for dataset in cached:
        store.files.uncache(dataset)
    store.files.trim_cache()
    for row in rows:
        if row.state == "deleting":
            _finish_deletion(store, row.id)
        elif now() - row.created_at > 2 * LONGEST_UPLOAD:
            _settle_upload(store, row.id, row.file_count)


def _settle_upload(store: Store, dataset: str, file_count: int) -> None:
    """This database may be a copy, taken just before the original accepted the upload. Only a
    missing file proves that no database has, so a whole upload is kept."""
    if len(store.files.names(dataset)) < file_count:
        discard(store, dataset)
        return
    with store.db.transaction() as connection:
        accept(connection, dataset)


def _mark_deleted(connection: Connection, dataset: str) -> None:
    # What the row says of the user's data need not wait for the file store.
    blank = {"state": "deleting", "filename": None, "options": "", "profile": ""}
    connection.execute(update(datasets).where(datasets.c.id == dataset).values(blank))


def _finish_deletion(store: Store, dataset: str) -> None:
    with suppress(Refusal):  # The row then stays, for the next sweep.
        store.files.remove(dataset)
        with store.db.transaction() as connection:
            connection.execute(delete_from(datasets).where(datasets.c.id == dataset))


def _dataset(row: AnyRow) -> Dataset:
    options = ReadOptions.model_validate_json(row.options).model_dump(exclude_none=True)
    profile = pydantic_core.from_json(row.profile)
    return Dataset.model_validate({**row._asdict(), **profile, "options": options})


def _evenly(count: int, most: int) -> list[int]:
    places: list[int] = stratified_rows(count, min(count, most), seed=0)[0].tolist()
    return places
