"""Jobs as they change, for `Prefer: wait` and event streams. One read serves every follower."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing, suppress
from dataclasses import dataclass, field
from typing import Any

from logitd.errors import Refusal
from logitd.schemas.jobs import Job
from logitd.schemas.reports.curves import LossCurve
from logitd.store import jobs
from logitd.store.store import Store

_PAUSE_SECONDS = 0.002  # Between queries, however busy the jobs are.
_WOKEN_AT_ONCE = 8  # Other requests get their turn in between.


@dataclass(frozen=True, eq=False)
class JobState:
    job: Job
    curve: LossCurve | None = None
    encoded: dict[Any, Any] = field(default_factory=dict)
    """What one follower has made of this state, for the others."""


@dataclass(eq=False)
class _Follower:
    wants_curve: bool
    state: JobState | None
    deleted: bool = False
    changed: asyncio.Event = field(default_factory=asyncio.Event)


class JobFeed:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._followers: dict[str, set[_Follower]] = {}
        self._states: dict[str, JobState] = {}
        self.changed = asyncio.Event()

    async def wait(self, job: Job, seconds: float, check_key: Callable[[], object]) -> Job:
        """The job once it has ended, or as it is when time runs out or the server stops."""
        seconds = min(seconds, self._store.settings.max_wait_seconds)
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds), aclosing(self.follow(job, check_key)) as states:
                async for state in states:
                    job = state.job if state else job
        return job

    async def follow(
        self,
        job: Job,
        check_key: Callable[[], object],
        with_curve: bool = False,
        heartbeat: float | None = None,
    ) -> AsyncGenerator[JobState | None, None]:
        """Each state up to the last, and None whenever `heartbeat` seconds bring no other."""
        closing, sent = self._store.changes.closing, None
        follower = _Follower(with_curve, None if with_curve else JobState(job))
        self._followers.setdefault(job.id, set()).add(follower)
        self.changed.set()  # It may have moved on since it was read.
        try:
            while True:
                follower.changed.clear()
                check_key()
                if follower.deleted:
                    raise Refusal("not_found", f"Job {job.id} has been deleted.")
                if closing.is_set() and not follower.state:
                    follower.state = JobState(job)
                if follower.state and follower.state is not sent:
                    yield (sent := follower.state)
                if (sent and sent.job.status in jobs.ENDED) or closing.is_set():
                    return
                try:
                    async with asyncio.timeout(heartbeat):
                        await follower.changed.wait()
                except TimeoutError:
                    yield None
        finally:
            self._followers[job.id].remove(follower)
            if not self._followers[job.id]:
                del self._followers[job.id]
                self._states.pop(job.id, None)

    def wake_all(self) -> None:
        """Each then checks its key, and whether the server is stopping."""
        for followers in self._followers.values():
            for follower in followers:
                follower.changed.set()

    async def refresh(self) -> None:
        if self._store.changes.closing.is_set():
            self.wake_all()
            return
        # One that joins during the reads may know a later state, and has asked for a refresh.
        followed = {job: list(followers) for job, followers in self._followers.items()}
        if not followed:
            return
        found = await asyncio.to_thread(jobs.get_many, self._store, list(followed))
        for job, followers in followed.items():
            with_curve = any(follower.wants_curve for follower in followers)
            state = await self._state(found[job], with_curve) if job in found else None
            behind = [
                follower for follower in followers if not state or follower.state is not state
            ]
            for count, follower in enumerate(behind, 1):
                follower.state, follower.deleted = state, state is None
                follower.changed.set()
                if count % _WOKEN_AT_ONCE == 0:
                    await asyncio.sleep(0)
        await asyncio.sleep(_PAUSE_SECONDS)

    async def _state(self, job: Job, with_curve: bool) -> JobState:
        state = self._states.get(job.id)
        if state is None or state.job != job or (with_curve and state.curve is None):
            curve = await asyncio.to_thread(jobs.loss, self._store, job.id) if with_curve else None
            state = JobState(job, curve)
            if job.id in self._followers:
                self._states[job.id] = state
        return state
