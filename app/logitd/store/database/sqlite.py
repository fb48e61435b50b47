"""SQLite, in WAL mode."""

import sqlite3
from collections.abc import Iterator
from pathlib import Path

from sqlalchemy import URL, Connection, create_engine, event

from logitd.errors import Refusal
from logitd.store.database.backend import ENGINE_OPTIONS, Backend, poll, unusable
from logitd.store.files.folders import locked, storage_full

POLL_SECONDS = 0.005
# Checking a file reads all of it. In a larger one, damage shows when a query meets it.
CHECKED_BYTES = 128 * 2**20


class SQLite(Backend):
    clock = "((julianday('now') - 2440587.5) * 86400)"
    begin = "BEGIN IMMEDIATE"
    single_writer = True

    def __init__(self, url: URL, timeout: float) -> None:
        self.path = Path(url.database or "").absolute()
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # A writer may have queued for `timeout` already, and the sum stays under twice that.
        self._busy_seconds = 0.8 * timeout
        self.engine = create_engine(
            url.set(database=str(self.path)),
            connect_args={"timeout": self._busy_seconds},
            pool_timeout=timeout,
            **ENGINE_OPTIONS,
        )
        event.listen(self.engine, "connect", self._configure)

    def listen(self, driver: sqlite3.Connection) -> Iterator[bool]:
        return poll(driver, "PRAGMA data_version", POLL_SECONDS)

    def refusal(self, error: BaseException) -> Refusal | None:
        code = getattr(error, "sqlite_errorcode", 0)
        # A quota or a limit on the size of files comes as a failed write.
        if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE):
            return storage_full()
        match code & 0xFF:
            case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_NOTADB:
                return self._damaged()
            case sqlite3.SQLITE_READONLY | sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_PERM:
                return unusable(
                    f"The database {self.path.name} cannot be written. Let logitd's user write "
                    "to it and to its folder."
                )
            case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_LOCKED | sqlite3.SQLITE_PROTOCOL:
                return database_locked()
            case sqlite3.SQLITE_IOERR:
                return Refusal("unavailable", "The database's disk failed. Retry shortly.")
        return None

    def check(self, connection: Connection) -> None:
        small = self.path.stat().st_size <= CHECKED_BYTES
        if small and connection.exec_driver_sql("PRAGMA quick_check(1)").scalar() != "ok":
            raise self._damaged()

    def erase(self, connection: Connection) -> None:
        # This holds up writers while it waits for readers, and a backup reads for a long time.
        connection.exec_driver_sql("PRAGMA busy_timeout = 200").all()
        try:
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").all()
        finally:
            milliseconds = int(self._busy_seconds * 1000)
            connection.exec_driver_sql(f"PRAGMA busy_timeout = {milliseconds}").all()

    def _configure(self, driver: sqlite3.Connection, _record: object) -> None:
        if driver.execute("PRAGMA journal_mode").fetchone() != ("wal",):
            # The switch to WAL does not wait for another process that is making it too.
            with locked(self.path.parent):
                if not self.path.stat().st_size:
                    self.path.chmod(0o600)
                    driver.execute("PRAGMA auto_vacuum = FULL")
                driver.execute("PRAGMA journal_mode = WAL")
        for pragma in ("synchronous = FULL", "foreign_keys = ON", "secure_delete = ON"):
            driver.execute(f"PRAGMA {pragma}")

    def _damaged(self) -> Refusal:
        return unusable(f"The database {self.path.name} is damaged. Restore it from a backup.")


def database_locked() -> Refusal:
    return Refusal("unavailable", "The database is locked by another writer. Retry shortly.")
