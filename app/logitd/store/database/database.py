"""Connections and transactions."""

import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Literal

from sqlalchemy import (
    URL,
    Connection,
    Double,
    bindparam,
    exc,
    literal_column,
    make_url,
    select,
    update,
)

from logitd.errors import Refusal
from logitd.store.database.backends import BACKENDS, LOCK_SECONDS
from logitd.store.database.schema import revisions
from logitd.store.files.folders import storage_full

Topic = Literal["jobs", "models", "keys"]

_DISK_FULL = "53100"
_TAKE_TURN = (
    update(revisions)
    .where(revisions.c.topic == bindparam("subject"))
    .values(revision=revisions.c.revision + 1)
)


class Database:
    def __init__(self, url: str | URL) -> None:
        try:
            parsed = make_url(url)
        except (exc.ArgumentError, ValueError):  # Their messages may quote the password.
            detail = "LOGITD_DATABASE_URL is not a URL. Percent-encode signs in its password."
            raise Refusal("invalid_parameter", detail) from None
        self.backend = BACKENDS[parsed.get_backend_name()]
        self.engine = self.backend.connect(parsed)
        self.clock = literal_column(self.backend.clock, Double)
        self.after_commit: Callable[[Topic], None] = lambda topic: None
        self._writer = threading.Lock()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        try:
            with self.engine.connect() as connection:
                yield connection
        except (exc.DBAPIError, exc.TimeoutError) as error:
            if refusal := _refusal(error):
                raise refusal from error
            raise

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        with self._queued(), self.read() as connection:
            connection.exec_driver_sql(self.backend.begin)
            try:
                yield connection
                connection.commit()
            finally:
                connection.rollback()

    @contextmanager
    def write(self, topic: Topic, exclusive: bool = True) -> Iterator[Connection]:
        """A transaction that watchers hear of. Exclusive ones of a topic run one at a time."""
        with self.transaction() as connection:
            if exclusive:
                connection.execute(_TAKE_TURN, {"subject": topic})
            yield connection
            if self.backend.announce:
                connection.exec_driver_sql(self.backend.announce)
        self.after_commit(topic)

    def ping(self) -> None:
        with self.read() as connection:
            connection.execute(select(revisions)).all()

    def erase_deleted(self) -> None:
        if self.backend.erase:
            # The rows are gone either way, and later writes cover what is left.
            with suppress(Refusal), self._queued(), self.read() as connection:
                self.backend.erase(connection)

    @contextmanager
    def _queued(self) -> Iterator[None]:
        """SQLite waits for its lock by sleeping. Threads that queue here go on without delay."""
        if not self.backend.single_writer:
            yield
            return
        if not self._writer.acquire(timeout=LOCK_SECONDS):
            raise _unavailable()
        try:
            yield
        finally:
            self._writer.release()


def _unavailable() -> Refusal:
    return Refusal("unavailable", "The database cannot be reached. Retry shortly.")


def _refusal(error: exc.DBAPIError | exc.TimeoutError) -> Refusal | None:
    if isinstance(error, exc.TimeoutError):
        return _unavailable()
    if getattr(error.orig, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL:
        return storage_full()
    if getattr(error.orig, "sqlstate", None) == _DISK_FULL:
        return storage_full()
    if getattr(error.orig, "sqlite_errorcode", None) == sqlite3.SQLITE_ERROR:
        return None  # A fault in the SQL, which the driver reports as it does an outage.
    if isinstance(error, exc.OperationalError) or error.connection_invalidated:
        return _unavailable()
    return None
