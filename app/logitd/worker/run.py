"""A claimed job, from its inputs to the record of how it ended."""

import json
import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TypeVar

from logitd.errors import Refusal
from logitd.schemas.params import TrainParams
from logitd.schemas.params.values import FIRST_ORDER
from logitd.schemas.problems import Problem
from logitd.serving.checks import validate
from logitd.store import datasets, models, queue
from logitd.store.files import verified
from logitd.store.packed import Packed, Snapshot
from logitd.store.queue import Claim
from logitd.store.store import Store
from logitd.tables.storage.table import INDEX_FILE
from logitd.worker.attempt import Cluster, Task, attempt
from logitd.worker.children import Abandoned, ChildLost
from logitd.worker.memory import MemoryInUse
from logitd.worker.slots import Preempted, Slot

Result = TypeVar("Result")

RETRY_SECONDS = 0.25
DOWNLOAD_SECONDS = 1  # A job that waits longer for S3 leaves its slot to others.

_log = logging.getLogger(__name__)


class JobRun:
    def __init__(
        self, store: Store, claim: Claim, slot: Slot, release: Callable[[Slot], None]
    ) -> None:
        self.slot: Slot | None = slot
        """None while the job waits for S3."""
        self._slots, self._express_seconds = slot.slots, slot.express_seconds
        self._release = release
        self._shortage: MemoryInUse | None = None
        self._store = store
        self._claim = claim
        self._latest: Snapshot | None = None
        self._stored: Snapshot | None = None
        self._started = self._renewed = time.monotonic()
        self._claim_lost = False

    def execute(self) -> None:
        try:
            with ExitStack() as folders:  # Cleared last: the result should not wait for that.
                try:
                    outcome = self._conclude(folders)
                except Abandoned:
                    outcome = "handed back" if self._hand_back() else None
            facts = {"job": self._claim.id, "attempt": self._claim.attempt}
            seconds = round(time.monotonic() - self._started, 3)
            reason = " for want of memory" if self._shortage else ""
            _log.info(f"job {outcome or 'abandoned'}{reason}", extra={**facts, "seconds": seconds})
            self._wait_for_memory()
        finally:
            self._release_slot()

    def keep_alive(self) -> None:
        """Store progress and renew the lease. That is also how a cancellation is noticed."""
        latest, started = self._latest, time.monotonic()
        news = latest if latest != self._stored else None
        if news or started - self._renewed > min(self._store.settings.lease_seconds / 5, 1):
            self._claim_lost = not queue.renew(self._store, self._claim, news)
            self._stored, self._renewed = latest, started

    def _conclude(self, folders: ExitStack) -> str | None:
        """How the job ended, or None if it was no longer this run's to end."""
        store, claim = self._store, self._claim
        try:
            with self._without_slot_if_slow():
                task = self._with_retries(self._prepare, folders)
            with self._starting_over_if_mended(task):
                packed = self._fit(task)
            mine = self._with_retries(queue.succeed, store, claim, packed, self._latest)
            return "succeeded" if mine else None
        except ChildLost:
            # A supervisor may signal all our processes at once, and the child is the first to go.
            if store.changes.closing.wait(RETRY_SECONDS):
                raise Abandoned from None
            return "lost its process" if self._with_retries(queue.lose, store, claim) else None
        except Refusal as refusal:
            problem = refusal.problem()
        except Abandoned:
            raise
        except Exception:
            _log.exception("a job could not be run", extra={"job": claim.id})
            problem = Problem.of("internal_error", "This is a fault in logitd. Its log has more.")
        mine = self._with_retries(queue.fail, store, claim, problem, self._latest, full_disk=True)
        return f"failed: {problem.code}" if mine else None

    def _fit(self, task: Task) -> Packed:
        self.slot = slot = self.slot or self._slot_again()

        def abandoned() -> bool:
            slot.check()
            return self._abandoned()

        try:
            return slot.child.call(attempt, (task,), "job", abandoned, self._set_progress)
        except MemoryInUse as shortage:
            self._shortage = shortage
            raise Abandoned from None

    @contextmanager
    def _without_slot_if_slow(self) -> Iterator[None]:
        if not (self._store.settings.store_url or "").startswith("s3://"):
            yield
            return
        timer = threading.Timer(DOWNLOAD_SECONDS, self._release_unless_downloaded)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()

    def _release_unless_downloaded(self) -> None:
        with suppress(Refusal):
            if not self._store.files.cached().issuperset(self._claim.datasets):
                self._release_slot()

    def _release_slot(self) -> None:
        slot, self.slot = self.slot, None
        if slot:
            self._release(slot)

    def _slot_again(self) -> Slot:
        """With none free, the job goes back to its place in the queue. Its files stay here."""
        slot = self._slots.take() or (
            self._slots.take(self._express_seconds) if self._express_seconds else None
        )
        if slot is None:
            raise Preempted
        return slot

    def _wait_for_memory(self) -> None:
        """A regular slot stays taken meanwhile, or it would start the same job over and over."""
        closing = self._store.changes.closing
        if self._shortage and self.slot and not self.slot.express_seconds:
            while not (self._shortage.is_over() or closing.wait(RETRY_SECONDS)):
                pass

    @contextmanager
    def _starting_over_if_mended(self, task: Task) -> Iterator[None]:
        """Dask's workers may find a damaged part, and a cleaner may remove the scratch folder."""
        try:
            yield
        except Refusal as refusal:
            suspects = self._claim.datasets if refusal.code == "damaged_dataset" else []
            if any(self._with_retries(verified.repair, self._store, id) for id in suspects):
                raise Abandoned from None
            if refusal.code == "internal_error" and not task.scratch.exists():
                raise Abandoned from None
            raise

    def _prepare(self, folders: ExitStack) -> Task:
        store, claim = self._store, self._claim
        # An older version may have queued what this one refuses.
        params = validate(TrainParams, json.loads(claim.params))
        scratch = folders.enter_context(store.files.scratch())
        address, tables = self._cluster_address(params), {}
        for id in claim.datasets:
            if address:
                (scratch / id).mkdir()
                tables[id] = verified.files(store, id, [INDEX_FILE], scratch / id)
            else:
                tables[id] = folders.enter_context(verified.folder(store, id))
        urls = {folder: store.files.url(id) for id, folder in tables.items()}
        return Task(
            tables=tables,
            cluster=Cluster(address, urls) if address else None,
            params=params,
            start_model=models.content(store, claim.start_model) if claim.start_model else None,
            limits=store.settings.limits,
            memory=store.settings.max_job_memory,
            scratch=scratch,
        )

    def _cluster_address(self, params: TrainParams) -> str | None:
        store, address = self._store, self._store.settings.dask_address
        if address is None or params.solver in FIRST_ORDER:
            return None
        size = sum(datasets.get(store, id).size for id in self._claim.datasets)
        return address if size >= store.settings.dask_min_size else None

    def _with_retries(
        self, function: Callable[..., Result], *args: object, full_disk: bool = False
    ) -> Result:
        """Outlast an outage, which is no fault of the job's, for as long as a job may take."""
        deadline = time.monotonic() + self._store.settings.max_job_seconds
        while True:
            try:
                return function(*args)
            except Refusal as refusal:
                passing = ("unavailable", "storage_full") if full_disk else ("unavailable",)
                if refusal.code not in passing or time.monotonic() > deadline:
                    raise
            if self._abandoned():
                raise Abandoned
            time.sleep(RETRY_SECONDS)

    def _hand_back(self) -> bool:
        with suppress(Refusal):  # With the database away, the lease runs out instead.
            return queue.hand_back(self._store, self._claim)
        return False

    def _abandoned(self) -> bool:
        return self._claim_lost or self._store.changes.closing.is_set()

    def _set_progress(self, snapshot: Snapshot) -> None:
        self._latest = snapshot
