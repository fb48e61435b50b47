"""Connections and transactions. Every wait has a deadline, and ends in a refusal past it."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Literal

from sqlalchemy import (
    URL,
    Connection,
    Double,
    ExceptionContext,
    event,
    exc,
    false,
    literal_column,
    make_url,
    select,
    update,
)

from logitd.errors import Refusal
from logitd.store.breaker import Breaker
from logitd.store.database.backend import Backend, Unusable, database_away
from logitd.store.database.schema import revisions
from logitd.store.database.sqlite import SQLite, database_locked

Topic = Literal["jobs", "models", "keys"]


class Database:
    def __init__(self, url: str | URL, timeout: float) -> None:
        self.backend = _backend(url, timeout)
        self.engine = self.backend.engine
        self.clock = literal_column(self.backend.clock, Double)
        self.after_commit: Callable[[Topic], None] = lambda topic: None
        self.on_fault: Callable[[Unusable], None] = lambda fault: None
        self._timeout = timeout
        self._writer = threading.Lock()
        self._breaker = Breaker(lambda: self.engine.connect().close())
        event.listen(self.engine, "handle_error", self._reconnect_if_unusable)

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        try:
            if not self._breaker.allows():
                raise database_away()
            with self.engine.connect() as connection:
                yield connection
        except exc.TimeoutError as error:  # Every connection of the pool is taken.
            raise database_away() from error
        except exc.DBAPIError as error:
            refusal = self.backend.refusal(error.orig or error)
            if not (refusal or error.connection_invalidated):
                raise
            if isinstance(refusal, Unusable):
                self.on_fault(refusal)
            elif not self.backend.single_writer:
                self._breaker.trip()
            raise refusal or database_away() from error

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
                turn = update(revisions).where(revisions.c.topic == topic)
                connection.execute(turn.values(revision=revisions.c.revision + 1))
            yield connection
            if self.backend.announce:
                connection.exec_driver_sql(self.backend.announce)
        self.after_commit(topic)

    def ping(self) -> None:
        with self.read() as connection:
            connection.execute(select(revisions)).all()

    def check(self) -> None:
        """Refuse a database that is damaged, or that cannot be written."""
        with self.read() as connection:
            self.backend.check(connection)
        with self.transaction() as connection:
            connection.execute(update(revisions).where(false()).values(revision=0))

    def erase_deleted(self) -> None:
        # The rows are gone either way, and later writes cover what is left.
        with suppress(Refusal), self._queued(), self.read() as connection:
            self.backend.erase(connection)

    def _reconnect_if_unusable(self, context: ExceptionContext) -> None:
        """After a failover, only new connections find the new primary."""
        if isinstance(self.backend.refusal(context.original_exception), Unusable):
            context.is_disconnect = True

    @contextmanager
    def _queued(self) -> Iterator[None]:
        """SQLite waits for its lock by sleeping. Threads that queue here go on without delay."""
        if not self.backend.single_writer:
            yield
            return
        if not self._writer.acquire(timeout=self._timeout):
            raise database_locked()
        try:
            yield
        finally:
            self._writer.release()


def _backend(url: str | URL, timeout: float) -> Backend:
    if isinstance(url, URL) or url.startswith("sqlite:"):
        return SQLite(make_url(url), timeout)
    from logitd.store.database.postgresql import PostgreSQL  # psycopg is slow to import.

    return PostgreSQL(url, timeout)
