"""Jobs as they change, for `Prefer: wait` and event streams. One query serves every follower."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from dataclasses import dataclass, field

from logitd.errors import Refusal
from logitd.schemas.jobs import Job
from logitd.store import jobs
from logitd.store.store import Store

_PAUSE_SECONDS = 0.002  # Between queries, however busy the jobs are.


@dataclass(eq=False)
class _Follower:
    job: Job
    deleted: bool = False
    changed: asyncio.Event = field(default_factory=asyncio.Event)


class JobFeed:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._followers: set[_Follower] = set()
        self.changed = asyncio.Event()

    async def wait(self, job: Job, seconds: float) -> Job:
        """The job once it has ended, or as it is when time runs out or the server stops."""
        seconds = min(seconds, self._store.settings.max_wait_seconds)
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds), aclosing(self.follow(job)) as states:
                async for state in states:
                    job = state
        return job

    async def follow(self, job: Job, heartbeat: float | None = None) -> AsyncGenerator[Job, None]:
        """Each state up to the last. One is repeated when `heartbeat` seconds bring no other."""
        follower = _Follower(job)
        self._followers.add(follower)
        self.changed.set()  # It may have moved on since it was read.
        try:
            while True:
                job = follower.job
                follower.changed.clear()
                yield job
                if job.status in jobs.ENDED or self._store.changes.closing.is_set():
                    return
                with suppress(TimeoutError):
                    async with asyncio.timeout(heartbeat):
                        await follower.changed.wait()
                if follower.deleted:
                    raise Refusal("not_found", f"Job {job.id} has been deleted.")
        finally:
            self._followers.remove(follower)

    async def refresh(self) -> None:
        followers = list(self._followers)
        if self._store.changes.closing.is_set():
            for follower in followers:
                follower.changed.set()
            return
        if not followers:
            return
        ids = list({follower.job.id for follower in followers})
        found = await asyncio.to_thread(jobs.get_many, self._store, ids)
        for follower in followers:
            job = found.get(follower.job.id)
            if job != follower.job:
                follower.job, follower.deleted = job or follower.job, job is None
                follower.changed.set()
        await asyncio.sleep(_PAUSE_SECONDS)
