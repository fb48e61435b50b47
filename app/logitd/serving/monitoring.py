"""One API process's counts on their way to the database, and the checks for drift that follow."""

import asyncio
import logging
import time
from collections.abc import Callable
from heapq import nlargest
from itertools import count, islice
from uuid import uuid4

from logitd.errors import Refusal
from logitd.model.drift.baseline import Baseline
from logitd.model.drift.comparison import divergences, overall_status
from logitd.model.drift.tally import Counts, Tally
from logitd.schemas.reports.drift import DEFAULT_DAYS, KEPT_DAYS
from logitd.serving import pools
from logitd.serving.served import ServedModel
from logitd.store import drift
from logitd.store.drift import CountBatch, DriftCheck
from logitd.store.store import Store

# SQLite has one writer, so a transaction stays short.
_MODELS_AT_ONCE = 20
# Checks share the interpreter with predictions. Those that miss a round come first in the next.
_CHECK_SECONDS = 0.05
_COLUMNS_KEPT = 50
_CLOSING_SECONDS, _RETRY_SECONDS = 3, 0.25

_log = logging.getLogger(__name__)


class DriftMonitor:
    """For one event loop."""

    def __init__(self, store: Store) -> None:
        self._interval = store.settings.count_seconds
        self._tallies: dict[str, Tally] = {}
        self._writer = _Writer(store)
        self._writing: asyncio.Task[bool] | None = None

    def tally(self, served: ServedModel) -> Tally:
        """Add to it at once: after an `await` it may have been stored."""
        if (tally := self._tallies.get(served.id)) is None:
            tally = self._tallies[served.id] = Tally(served.model)
        return tally

    async def run(self) -> None:
        while True:
            await asyncio.sleep(self._interval)
            await self.flush_and_check()

    async def flush_and_check(self) -> None:
        if await self.flush():
            await _attempt(self._writer.check, _CHECK_SECONDS)

    async def flush(self) -> bool:
        """Whether all that was counted so far is now stored. Cancelling it loses nothing."""
        if earlier := self._writing:
            await asyncio.wait([earlier])
        if self._writing is None or self._writing is earlier:  # Those who waited share the next.
            tallies, self._tallies = self._tallies, {}
            writing = _attempt(self._writer.write, tallies, drift.today())
            self._writing = asyncio.create_task(writing)
        return await asyncio.shield(self._writing)

    async def close(self) -> None:
        deadline = time.monotonic() + _CLOSING_SECONDS
        while not await self.flush():
            if time.monotonic() > deadline:
                _log.warning("stopped before the last counts of predictions were stored")
                return
            await asyncio.sleep(_RETRY_SECONDS)
        # No other process knows of these models, and their next prediction may be a month away.
        await _attempt(self._writer.check, _CLOSING_SECONDS)


async def _attempt(function: Callable[..., None], *args: object) -> bool:
    try:
        await pools.COUNTS.run(function, *args)
    except Exception as error:
        if not isinstance(error, Refusal):
            _log.exception("counts of predictions could not be stored or checked")
        return False
    return True


class _Writer:
    """For one thread. In an outage it holds one vector for each model and day."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._id, self._numbers = uuid4().hex, count(1)
        self._waiting: dict[tuple[str, int], Counts] = {}
        self._sent: CountBatch | None = None
        self._unchecked: dict[str, Baseline] = {}

    def write(self, tallies: dict[str, Tally], day: int) -> None:
        for model, tally in tallies.items():
            if (counts := tally.counts())[0]:
                self._waiting[model, day] = counts + self._waiting.get((model, day), 0)
                if tally.model.drift_baseline:
                    self._unchecked[model] = tally.model.drift_baseline
        self._waiting = {k: v for k, v in self._waiting.items() if k[1] > day - KEPT_DAYS}
        while self._sent or self._waiting:
            if not self._sent:
                keys = list(islice(self._waiting, _MODELS_AT_ONCE))
                some = {key: self._waiting.pop(key) for key in keys}
                self._sent = CountBatch(self._id, next(self._numbers), some)
            drift.add(self._store, self._sent)
            self._sent = None

    def check(self, seconds: float) -> None:
        deadline = time.thread_time() + seconds
        while self._unchecked and time.thread_time() < deadline:
            model = next(iter(self._unchecked))
            baseline = self._unchecked.pop(model)
            try:
                self._check(model, baseline)
            except Refusal:
                self._unchecked[model] = baseline
                raise

    def _check(self, model: str, baseline: Baseline) -> None:
        counts, predictions = drift.recent(self._store, model, DEFAULT_DAYS)
        if counts is None:
            return
        check = _check_of(baseline, counts, predictions)
        if drift.record_check(self._store, model, check):
            _log.warning("a model has drifted", extra={"model": model, "columns": check.columns})


def _check_of(baseline: Baseline, counts: Counts, predictions: int) -> DriftCheck:
    found = divergences(baseline, counts)
    columns = {str(each.column): own for each, own in zip(baseline[:-1], found, strict=False)}
    worst = nlargest(_COLUMNS_KEPT, columns, lambda name: columns[name].psi)
    return DriftCheck(
        predictions=predictions,
        rows=int(counts[0]),
        status=overall_status(found),
        settled=all(each.is_settled for each in found),
        columns=[name for name, own in columns.items() if own.status == "drifted"],
        score_psi=found[-1].psi,
        psi={name: columns[name].psi for name in worst},
    )
