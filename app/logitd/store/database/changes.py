"""The watcher: one thread that tells this process what any process has changed."""

import logging
import threading
import time
from collections.abc import Callable
from typing import get_args

from sqlalchemy import select

from logitd.store.database.backend import Unusable
from logitd.store.database.database import Database, Topic
from logitd.store.database.schema import revisions

RETRY_SECONDS = 0.25
# A look now and then, for what sends no word: a lock let go, or a silently dead connection.
QUIET_SECONDS = 0.5
FAULT_LOG_SECONDS = 60

_log = logging.getLogger(__name__)
_REVISIONS = select(revisions.c.topic, revisions.c.revision)


class Changes:
    """Callbacks run on any thread, and must be quick. Those for `jobs` may be spurious."""

    def __init__(self, db: Database) -> None:
        self.closing = threading.Event()
        self._db = db
        self._callbacks: dict[Topic, list[Callable[[], object]]] = {
            topic: [] for topic in get_args(Topic)
        }
        self._seen: dict[str, int] = {}
        self._away = False
        self._lock = threading.RLock()
        self._thread: threading.Thread | None = None
        self._log_fault_at = 0.0
        db.after_commit = self._committed

    def subscribe(self, topic: Topic, callback: Callable[[], object]) -> Callable[[], None]:
        """Returns the function that unsubscribes."""
        self._callbacks[topic].append(callback)
        if self._thread is None:
            self._db.on_fault = self._log_fault
            self._thread = threading.Thread(target=self._watch, name="watcher", daemon=True)
            self._thread.start()
        return lambda: self._callbacks[topic].remove(callback)

    def catch_up(self) -> None:
        """On return, subscribers know of every committed change to models and keys."""
        topics: list[Topic] = [topic for topic in ("models", "keys") if self._callbacks[topic]]
        if not topics:
            return
        with self._db.read() as connection:
            current = {row.topic: row.revision for row in connection.execute(_REVISIONS)}
        with self._lock:
            for topic in topics:
                if current[topic] != self._seen.get(topic):
                    self._seen[topic] = current[topic]
                    self._tell(topic)

    def close(self) -> None:
        """Wake whoever waits on a job: the process is stopping."""
        self.closing.set()
        self._tell("jobs")

    def join(self) -> None:
        if self._thread:
            self._thread.join()

    def _committed(self, topic: Topic) -> None:
        if topic != "jobs":
            self._tell(topic)
        # A job ends in the same commit as its model is stored.
        self._tell("jobs")

    def _tell(self, topic: Topic) -> None:
        for callback in list(self._callbacks[topic]):
            try:
                callback()
            except Exception:
                _log.exception("a subscriber failed")

    def _watch(self) -> None:
        while not self.closing.is_set():
            try:
                with self._db.read() as connection:
                    try:
                        self._listen(connection.connection.driver_connection)
                    finally:
                        connection.invalidate()  # It listens, so it must not go back to the pool.
            except Exception:  # Whatever it was, revocations must go on reaching this process.
                self._set_away(True)
                self.closing.wait(RETRY_SECONDS)

    def _listen(self, driver: object) -> None:
        due = 0.0
        for changed in self._db.backend.listen(driver):
            if self.closing.is_set():
                return
            if changed or time.monotonic() > due:
                due = time.monotonic() + QUIET_SECONDS
                self._tell("jobs")
                self.catch_up()
                self._set_away(False)

    def _log_fault(self, fault: Unusable) -> None:
        """Reads may still work, so that the database never seems away to the watcher."""
        if time.monotonic() > self._log_fault_at:
            self._log_fault_at = time.monotonic() + FAULT_LOG_SECONDS
            _log.error(fault.detail)

    def _set_away(self, away: bool) -> None:
        if away != self._away:
            _log.warning("the database is away" if away else "the database is back")
        self._away = away
