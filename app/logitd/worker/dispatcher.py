"""The dispatcher: threads that claim jobs, one for each job that runs, and others for upkeep."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from logitd.errors import Refusal
from logitd.schemas.bodies import MOST_STACKED
from logitd.serving.pools import SMALL_TABLE_BYTES
from logitd.store import datasets, drift, outbox, queue
from logitd.store.store import Store
from logitd.worker.children import ChildLost
from logitd.worker.descriptors import allow_more_files
from logitd.worker.run import JobRun
from logitd.worker.slots import Slot, Slots

LEASE_CHECK_SECONDS = 0.25
RETRY_SECONDS = 0.5
SWEEP_SECONDS = 6
DATASET_SWEEP_SECONDS = 900
STOP_SECONDS = 5
EXPRESS_CHECK_SECONDS = 0.2
# Jobs that end sooner than this hold nobody up, and so keep their order.
FULL_SECONDS = 0.5
SMALL_DOWNLOADS = 2

_log = logging.getLogger(__name__)


@contextmanager
def dispatching(store: Store, workers: int) -> Iterator[None]:
    """Run jobs until the store is closing or the block ends, then hand back the unfinished."""
    # A job locks each of its datasets in the cache. It may be running, or still downloading.
    allow_more_files(MOST_STACKED * (2 * workers + 1 + SMALL_DOWNLOADS))
    dispatcher = _Dispatcher(store, workers)
    pauses = {dispatcher.keep_leases: LEASE_CHECK_SECONDS, dispatcher.sweep: SWEEP_SECONDS}
    if workers:
        pauses[dispatcher.start_job] = 0
    if workers and store.settings.express_seconds:
        pauses[dispatcher.start_short_job] = 0
    if store.settings.webhook_url:
        from logitd.worker.webhooks import Sender  # Most servers need no HTTP client.

        pauses[Sender(store).send_next] = 0
    threads = [
        threading.Thread(
            target=dispatcher.repeat, name=step.__name__, args=(step, pause), daemon=True
        )
        for step, pause in pauses.items()
    ]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        store.changes.close()
        deadline = time.monotonic() + STOP_SECONDS
        _join(threads, deadline)
        _join(list(dispatcher.runs.values()), deadline)
        dispatcher.slots.close()


def _join(threads: list[threading.Thread], deadline: float) -> None:
    for thread in threads:
        thread.join(max(deadline - time.monotonic(), 0))


@contextmanager
def _logging_faults() -> Iterator[None]:
    try:
        yield
    except Refusal:
        pass  # The database is away or full. The watcher and the API report that.
    except ChildLost:
        _log.error("a worker process would not start")
    except Exception:
        _log.exception("the dispatcher failed")


class _Dispatcher:
    def __init__(self, store: Store, workers: int) -> None:
        self.slots = Slots(store.settings, workers)
        self.runs: dict[JobRun, threading.Thread] = {}
        self._store = store
        self._workers = workers
        self._closing = store.changes.closing
        self._changed = threading.Event()
        self._freed = threading.Event()
        self._reap_at = self._datasets_at = 0.0
        store.changes.subscribe("jobs", self._changed.set)

    def repeat(self, step: Callable[[], None], every: float) -> None:
        while not self._closing.wait(every):
            with _logging_faults():
                step()
                continue
            self._closing.wait(RETRY_SECONDS)

    def start_job(self) -> None:
        self._changed.clear()
        if self._closing.is_set():
            return
        if not self._start(self.slots.take(), None, most_downloads=self._workers):
            self._changed.wait()

    def start_short_job(self) -> None:
        # It is not told of new jobs, so that a free worker, on any machine, is quicker.
        self._freed.wait(EXPRESS_CHECK_SECONDS)
        self._freed.clear()
        held_up = self.slots.seconds_full() > FULL_SECONDS or self._downloads() >= self._workers
        if held_up and not self._closing.is_set():
            slot = self.slots.take(self._store.settings.express_seconds)
            self._start(slot, SMALL_TABLE_BYTES, most_downloads=self._workers + SMALL_DOWNLOADS)

    def _start(self, slot: Slot | None, up_to_size: int | None, most_downloads: int) -> bool:
        if slot is None:
            return False
        with ExitStack() as unused:
            unused.callback(self.slots.release, slot)
            slot.child.warm()
            among = self._store.files.cached() if self._downloads() >= most_downloads else None
            if (claim := queue.claim(self._store, up_to_size, among)) is None:
                return False
            if slot.express_seconds:
                slot.express_seconds *= claim.express_share
            run = JobRun(self._store, claim, slot, self._release)
            thread = threading.Thread(target=self._execute, args=[run], name="job", daemon=True)
            self.runs[run] = thread
            unused.callback(self.runs.pop, run)
            thread.start()
            unused.pop_all()
        return True

    def _execute(self, run: JobRun) -> None:
        try:
            with _logging_faults():
                run.execute()
        finally:
            del self.runs[run]
            self._changed.set()

    def _release(self, slot: Slot) -> None:
        self.slots.release(slot)
        (self._freed if slot.express_seconds else self._changed).set()

    def _downloads(self) -> int:
        return sum(run.slot is None for run in list(self.runs))

    def keep_leases(self) -> None:
        try:
            for run in list(self.runs):
                run.keep_alive()
            if time.monotonic() > self._reap_at:
                for lost in queue.requeue_expired(self._store):
                    _log.warning("a lease expired", extra={"job": lost.id, "attempt": lost.attempt})
                self._reap_at = time.monotonic() + 1
        except Refusal:
            # No worker could renew during an outage. Give them all time to, once it is over.
            self._reap_at = time.monotonic() + self._store.settings.lease_seconds
            raise

    def sweep(self) -> None:
        self._store.files.remove_abandoned_scratch()
        if dropped := outbox.trim(self._store):
            _log.warning("undelivered webhooks were dropped", extra={"events": dropped})
        if time.monotonic() > self._datasets_at:
            drift.remove_old(self._store)
            datasets.sweep(self._store)
            self._datasets_at = time.monotonic() + DATASET_SWEEP_SECONDS
