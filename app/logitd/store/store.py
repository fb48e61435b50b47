"""Everything durable: the database, the files, and word of changes to them."""

import operator
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from sqlalchemy import URL, make_url, select

from logitd.errors import Refusal
from logitd.settings import Settings
from logitd.store.database.changes import Changes
from logitd.store.database.database import Database
from logitd.store.database.schema import installation
from logitd.store.files.files import Files

DATABASE_FILE = "logitd.db"


class Store:
    def __init__(self, settings: Settings) -> None:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.settings = settings
        self.db = Database(_database_url(settings), settings.database_timeout_seconds)
        self.changes = Changes(self.db)
        self.files = Files(settings, lambda: self._installation)
        self.in_child: Callable[..., Any] = operator.call
        """Calls a function that reads a file. A server gives that a process and limits."""

    def close(self) -> None:
        self.changes.close()
        self.changes.join()
        self.db.close()

    @cached_property
    def _installation(self) -> str:
        with self.db.read() as connection:
            return str(connection.scalar(select(installation.c.id)))


def existing_store(settings: Settings) -> Store:
    """For work that would quietly succeed on a new, empty database, made in the wrong folder."""
    url = _database_url(settings)
    if str(url).startswith("sqlite") and not (path := Path(make_url(url).database or "")).exists():
        detail = (
            f"There is no database at {path.resolve()}. Run this in the server's folder, "
            "or with its LOGITD_DATA_DIR or LOGITD_DATABASE_URL."
        )
        raise Refusal("not_found", detail)
    return Store(settings)


def _database_url(settings: Settings) -> str | URL:
    default = URL.create("sqlite", database=str(settings.data_dir / DATABASE_FILE))
    return settings.database_url or default


@cache
def process_store() -> Store:
    """The one that the environment names, shared by the API and the dispatcher."""
    return Store(Settings())
