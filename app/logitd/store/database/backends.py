"""All that differs between SQLite and PostgreSQL."""

import sqlite3
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event

from logitd.store.files.folders import locked

LOCK_SECONDS = 15
POLL_SECONDS = 0.005
LISTEN_SECONDS = 0.1

# Transactions are begun by hand, so that a read costs one round trip and a write can lock first.
_ENGINE: dict[str, Any] = {
    "isolation_level": "AUTOCOMMIT",
    "hide_parameters": True,
    "pool_size": 4,
    "max_overflow": 8,
    "pool_timeout": LOCK_SECONDS,
}


@dataclass(frozen=True)
class Backend:
    connect: Callable[[URL], Engine]
    listen: Callable[[Any], Iterator[bool]]
    """Keeps yielding whether there was a commit, without delay if so. The first is True."""
    clock: str
    """Seconds since 1970."""
    begin: str
    single_writer: bool
    announce: str | None = None
    lock_schema: str | None = None
    erase: Callable[[Connection], None] | None = None
    """Drops the copies that deleted rows leave behind."""


def _connect_sqlite(url: URL) -> Engine:
    path = Path(url.database or "").absolute()
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    engine = create_engine(
        url.set(database=str(path)), connect_args={"timeout": LOCK_SECONDS}, **_ENGINE
    )

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _record: object) -> None:
        # The switch to WAL does not wait for another process that is making it too.
        with locked(path.parent):
            if not path.stat().st_size:
                path.chmod(0o600)
                connection.execute("PRAGMA auto_vacuum = FULL")
            connection.execute("PRAGMA journal_mode = WAL")
        for pragma in ("synchronous = FULL", "foreign_keys = ON", "secure_delete = ON"):
            connection.execute(f"PRAGMA {pragma}")

    return engine


def _poll_sqlite(connection: sqlite3.Connection) -> Iterator[bool]:
    seen = None
    while True:
        version = connection.execute("PRAGMA data_version").fetchone()
        yield version != seen
        seen = version
        time.sleep(POLL_SECONDS)


def _empty_sqlite_log(connection: Connection) -> None:
    # This holds up writers while it waits for readers, and a backup reads for a long time.
    connection.exec_driver_sql("PRAGMA busy_timeout = 200").all()
    try:
        connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").all()
    finally:
        connection.exec_driver_sql(f"PRAGMA busy_timeout = {LOCK_SECONDS * 1000}").all()


def _connect_postgresql(url: URL) -> Engine:
    defaults = {
        "application_name": "logitd",
        "client_encoding": "utf8",
        "connect_timeout": "3",
        "keepalives_idle": "5",
        "keepalives_interval": "2",
        "tcp_user_timeout": "10000",
    }
    url = url.set(drivername="postgresql+psycopg", query=defaults | dict(url.query))
    engine = create_engine(url, pool_pre_ping=True, **_ENGINE)

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _record: object) -> None:
        # A frozen process loses its locks before the others tire of waiting for them.
        connection.execute(
            f"SET idle_in_transaction_session_timeout = '{LOCK_SECONDS - 5}s';"
            f"SET lock_timeout = '{LOCK_SECONDS}s';"
            "SET default_transaction_isolation = 'read committed'"
        )

    return engine


def _listen_postgresql(connection: Any) -> Iterator[bool]:
    connection.execute("LISTEN logitd")
    yield True
    while True:
        yield bool(list(connection.notifies(timeout=LISTEN_SECONDS, stop_after=1)))


_POSTGRESQL = Backend(
    _connect_postgresql,
    _listen_postgresql,
    clock="CAST(EXTRACT(epoch FROM clock_timestamp()) AS float8)",
    begin="BEGIN",
    single_writer=False,
    # Only a transaction that wrote has an id: a claim that found nothing wakes nobody.
    announce="SELECT pg_notify('logitd', '') WHERE pg_current_xact_id_if_assigned() IS NOT NULL",
    lock_schema="SELECT pg_advisory_xact_lock(hashtext('logitd migrations'))",
)
_SQLITE = Backend(
    _connect_sqlite,
    _poll_sqlite,
    clock="((julianday('now') - 2440587.5) * 86400)",
    begin="BEGIN IMMEDIATE",
    single_writer=True,
    erase=_empty_sqlite_log,
)
BACKENDS = {"sqlite": _SQLITE, "postgres": _POSTGRESQL, "postgresql": _POSTGRESQL}
