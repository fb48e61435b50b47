"""A copy of the database and the datasets, taken while the service runs."""

import shutil
from contextlib import closing, suppress
from pathlib import Path

from sqlalchemy import URL, delete, select

from logitd.errors import Refusal
from logitd.store.database.database import Database
from logitd.store.database.schema import datasets, installation
from logitd.store.database.sqlite import SQLite
from logitd.store.files.files import STORE_FOLDER
from logitd.store.files.folders import flush, refusing_full_disk
from logitd.store.store import DATABASE_FILE, Store

_STORED = select(datasets.c.id).where(datasets.c.state == "stored")


def back_up(store: Store, folder: Path) -> int:
    """Returns how many datasets it copied. With SQLite, the folder becomes a data folder.

    Nothing is migrated, so that a new version can back up what an older one wrote.
    """
    if any((folder / name).exists() for name in (DATABASE_FILE, STORE_FOLDER)):
        raise Refusal("in_use", f"{folder} holds a backup or a server's data. Name a new folder.")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with refusing_full_disk():
        if isinstance(store.db.backend, SQLite):
            copied = _copy_data_folder(store, folder)
        else:
            copied = _copy_datasets(store, store.db, folder)
    # Only now, so that one lost dataset does not cost the backup of all else.
    if lost := [
        path.name for path in folder.glob(f"{STORE_FOLDER}/*/*") if not any(path.iterdir())
    ]:
        detail = (
            f"The store has no files for {len(lost):,} of the datasets, such as {min(lost)}. All "
            "else was copied. Check `LOGITD_STORE_URL`, or delete those datasets."
        )
        raise Refusal("damaged_dataset", detail)
    return len(copied)


def _copy_data_folder(store: Store, folder: Path) -> set[str]:
    # It gets its name last, so that a backup which was cut short cannot pass for a whole one.
    unfinished = folder / f"{DATABASE_FILE}.unfinished"
    _copy_sqlite(store.db, unfinished)
    url = URL.create("sqlite", database=str(unfinished))
    with closing(Database(url, store.settings.database_timeout_seconds)) as copy:
        copied = _copy_datasets(store, copy, folder)
        with copy.transaction() as connection:
            for dataset in set(connection.scalars(select(datasets.c.id))) - copied:
                connection.execute(delete(datasets).where(datasets.c.id == dataset))
    unfinished.rename(folder / DATABASE_FILE)
    flush(folder / DATABASE_FILE, folder)
    return copied


def _copy_sqlite(db: Database, target: Path) -> None:
    target.unlink(missing_ok=True)
    target.touch(mode=0o600)
    with db.read() as connection:
        connection.exec_driver_sql("VACUUM INTO ?", (str(target.absolute()),))


def _copy_datasets(store: Store, listing: Database, folder: Path) -> set[str]:
    with listing.read() as connection:
        root = folder / STORE_FOLDER / str(connection.scalar(select(installation.c.id)))
        listed = list(connection.scalars(_STORED))
    root.mkdir(mode=0o700, parents=True)
    copied = {dataset for dataset in listed if _copy_dataset(store, dataset, root / dataset)}
    flush(root, root.parent)
    return copied


def _copy_dataset(store: Store, dataset: str, target: Path) -> bool:
    """A deletion changes the row before any file, so a row that still stands vouches for all."""
    target.mkdir()
    names = store.files.names(dataset)
    if (source := store.files.some(dataset, names, target)) != target:
        for name in names:
            with suppress(FileNotFoundError):
                shutil.copyfile(source / name, target / name)
    with store.db.read() as connection:
        stands = connection.scalar(_STORED.where(datasets.c.id == dataset)) is not None
    if not stands:
        shutil.rmtree(target)
        return False
    flush(*target.iterdir(), target)
    return True
