"""The dispatcher: a thread for each worker that claims and runs jobs, and two for upkeep."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from logitd.errors import Refusal
from logitd.store import datasets, queue
from logitd.store.store import Store
from logitd.worker.children import Child, ChildLost
from logitd.worker.run import JobRun

LEASE_CHECK_SECONDS = 0.25
RETRY_SECONDS = 0.5
SWEEP_SECONDS = 6
DATASET_SWEEP_SECONDS = 900
STOP_SECONDS = 5

_log = logging.getLogger(__name__)


@contextmanager
def dispatching(store: Store, workers: int) -> Iterator[None]:
    """Run jobs until the store is closing or the block ends, then hand back the unfinished."""
    dispatcher = _Dispatcher(store)
    duties = [dispatcher.keep_leases, dispatcher.sweep, *[dispatcher.work] * workers]
    threads = [threading.Thread(target=duty, name=duty.__name__, daemon=True) for duty in duties]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        store.changes.close()
        deadline = time.monotonic() + STOP_SECONDS
        for thread in threads:
            thread.join(max(deadline - time.monotonic(), 0))


class _Dispatcher:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._closing = store.changes.closing
        self._runs: set[JobRun] = set()
        self._changed = threading.Event()
        self._first_in_line = threading.Lock()
        self._reap_at = self._datasets_at = 0.0
        store.changes.subscribe("jobs", self._changed.set)

    def work(self) -> None:
        with closing(Child(self._store.settings)) as child:
            self._repeat(lambda: self._run_next(child), every=0)

    def keep_leases(self) -> None:
        self._repeat(self._keep_leases, every=LEASE_CHECK_SECONDS)

    def sweep(self) -> None:
        self._repeat(self._sweep, every=SWEEP_SECONDS)

    def _repeat(self, step: Callable[[], None], every: float) -> None:
        while not self._closing.wait(every):
            try:
                step()
                continue
            except Refusal:
                pass  # The database is away or full. The watcher and the API report that.
            except ChildLost:
                _log.error("a worker process would not start")
            except Exception:
                _log.exception("the dispatcher failed")
            self._closing.wait(RETRY_SECONDS)

    def _run_next(self, child: Child) -> None:
        child.warm()
        if claim := self._next_claim():
            run = JobRun(self._store, claim)
            self._runs.add(run)
            try:
                run.execute(child)
            finally:
                self._runs.remove(run)

    def _next_claim(self) -> queue.Claim | None:
        with self._first_in_line:  # One idle worker looks for all of them.
            while True:
                self._changed.clear()
                if self._closing.is_set():
                    return None
                if claim := queue.claim(self._store):
                    return claim
                self._changed.wait()

    def _keep_leases(self) -> None:
        try:
            for run in list(self._runs):
                run.keep_alive()
            if time.monotonic() > self._reap_at:
                for lost in queue.requeue_expired(self._store):
                    _log.warning("a lease expired", extra={"job": lost.id, "attempt": lost.attempt})
                self._reap_at = time.monotonic() + 1
        except Refusal:
            # No worker could renew during an outage. Give them all time to, once it is over.
            self._reap_at = time.monotonic() + self._store.settings.lease_seconds
            raise

    def _sweep(self) -> None:
        self._store.files.remove_abandoned_scratch()
        if time.monotonic() > self._datasets_at:
            datasets.sweep(self._store)
            self._datasets_at = time.monotonic() + DATASET_SWEEP_SECONDS
