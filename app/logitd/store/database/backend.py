"""What SQLite and PostgreSQL each do in a way of their own."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

from sqlalchemy import Connection, Engine

from logitd.errors import Refusal

# Transactions are begun by hand, so that a read costs one round trip and a write can lock first.
ENGINE_OPTIONS: dict[str, Any] = {
    "isolation_level": "AUTOCOMMIT",
    "hide_parameters": True,
    "pool_size": 4,
    "max_overflow": 8,
}


class Unusable(Refusal):
    """The database needs its operator. Callers take it for an outage, but a start does not wait."""


def unusable(detail: str) -> Unusable:
    return Unusable("unavailable", detail)


def database_away() -> Refusal:
    return Refusal("unavailable", "The database cannot be reached. Retry shortly.")


class Backend(ABC):
    engine: Engine
    clock: str
    """Seconds since 1970."""
    begin: str
    single_writer: bool
    announce: str | None = None

    @abstractmethod
    def listen(self, driver: Any) -> Iterator[bool]:
        """Keeps yielding whether there was a commit, without delay if so. The first is True."""

    @abstractmethod
    def refusal(self, error: BaseException) -> Refusal | None:
        """What a driver's error means. None for a fault in logitd."""

    def check(self, connection: Connection) -> None:
        """Look for damage, at a start."""
        return

    def begin_migration(self, connection: Connection, first: bool) -> None:
        """Keep other migrations out of this transaction, and give it time."""
        return

    def erase(self, connection: Connection) -> None:
        """Drop the copies that deleted rows leave behind."""
        return


def poll(driver: Any, query: str, seconds: float) -> Iterator[bool]:
    """Keeps yielding whether the query's answer has changed."""
    seen = None
    while True:
        answer = driver.execute(query).fetchone()
        yield answer != seen
        seen = answer
        time.sleep(seconds)
