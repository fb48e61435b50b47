"""A dataset's files, checked each time before they are trusted, and repaired where they can be."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from weakref import WeakValueDictionary

from sqlalchemy import select

from logitd.errors import Refusal
from logitd.schemas.datasets import Profile, ReadOptions
from logitd.store.database.schema import datasets
from logitd.store.files.checksums import CHECKSUMS_FILE, ORIGINAL_FILE, damaged, read_checksums
from logitd.store.files.rebuilding import Record, dataset_damaged, rebuild
from logitd.store.store import Store

_log = logging.getLogger(__name__)
_repairs: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
_repairs_lock = threading.Lock()


@contextmanager
def folder(store: Store, dataset: str) -> Iterator[Path]:
    """All but the original, on this disk while the block lasts."""
    with store.files.folder(dataset, without=ORIGINAL_FILE) as path:
        if _faults(path):
            repair(store, dataset)
            if names := _faults(path):
                raise dataset_damaged(dataset, names)
        yield path


def files(store: Store, dataset: str, names: list[str], scratch: Path) -> Path:
    """A folder that has these files, which is `scratch` if they have to be downloaded."""
    if _faults(path := store.files.some(dataset, [CHECKSUMS_FILE, *names], scratch), names):
        repair(store, dataset)
        path = store.files.some(dataset, [CHECKSUMS_FILE, *names], scratch)
        if names := _faults(path, names):
            raise dataset_damaged(dataset, names)
    return path


def original(store: Store, dataset: str, size: int, scratch: Path) -> Path:
    """Nothing can rebuild it. Until the dataset has checksums, only its size is known."""
    path = store.files.some(dataset, [CHECKSUMS_FILE, ORIGINAL_FILE], scratch) / ORIGINAL_FILE
    if recorded := read_checksums(path.parent):
        sound = not damaged(path.parent, recorded, [ORIGINAL_FILE])
    else:
        sound = path.exists() and path.stat().st_size == size
    if not sound:
        _record(store, dataset)  # It may have just been deleted.
        store.files.require(dataset)
        raise dataset_damaged(dataset, [ORIGINAL_FILE])
    return path


def repair(store: Store, dataset: str) -> bool:
    """Mend the store's files, and this disk's copy of them. False if the store's were sound."""
    record, limits = _record(store, dataset), store.settings.limits
    # Those that come second find the files whole, and need not read the original again.
    with _repairs_lock:
        turn = _repairs.setdefault(dataset, threading.Lock())
    second = turn.locked()
    with turn, store.files.scratch() as scratch:
        held = store.files.some(dataset, store.files.require(dataset), scratch)
        try:
            mended = store.in_child(rebuild, record, held, scratch / "rebuilt", limits)
            store.files.replace(dataset, mended, held)
        finally:
            _forget_if_deleted(store, dataset)
    if rebuilt := [path.name for path in mended if path.name != CHECKSUMS_FILE]:
        _log.warning("rebuilt damaged files", extra={"dataset": dataset, "files": rebuilt})
    return bool(mended) or second


def _faults(path: Path, names: list[str] | None = None) -> list[str]:
    if (recorded := read_checksums(path)) is None:
        return [CHECKSUMS_FILE]
    return damaged(path, recorded, names or recorded.keys() - {ORIGINAL_FILE})


def _record(store: Store, dataset: str) -> Record:
    query = select(datasets).where(datasets.c.id == dataset, datasets.c.state == "stored")
    with store.db.read() as connection:
        if (row := connection.execute(query).first()) is None:
            raise Refusal("not_found", "The dataset was deleted while it was being read.")
    options = ReadOptions.model_validate_json(row.options)
    return Record(row.id, row.filename, row.size, options, Profile.model_validate_json(row.profile))


def _forget_if_deleted(store: Store, dataset: str) -> None:
    """A deletion may have passed before the mended files arrived, which nothing would remove."""
    try:
        _record(store, dataset)
    except Refusal as refusal:
        if refusal.code == "not_found":
            store.files.remove(dataset)
        raise
