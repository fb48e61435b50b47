"""A job as server-sent events: `loss` with new points of its curve, `status` with the job."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import aclosing, suppress

from fastapi.sse import KEEPALIVE_COMMENT, format_sse_event

from logitd.api.service import Service
from logitd.errors import Refusal
from logitd.schemas.bodies import NewPoints
from logitd.schemas.jobs import Job
from logitd.store import jobs

LAST_EVENT = "end"

_HEARTBEAT_SECONDS = 15  # Proxies drop a connection that is silent for long.
_POSITION = re.compile(r"(\d{1,9}):(\d{1,18})")


async def job_events(service: Service, job: Job, last_event: str | None) -> AsyncIterator[bytes]:
    """A `loss` event's id is `attempt:iteration`, so any process can resume from it."""
    found = _POSITION.fullmatch(last_event or "")
    attempt, iteration = (int(found[1]), int(found[2])) if found else (job.attempt, -1)
    sent = None
    # If the job is deleted or the database goes away, the caller learns it by reconnecting.
    with suppress(Refusal):
        async with aclosing(service.jobs.follow(job, _HEARTBEAT_SECONDS)) as states:
            async for state in states:
                if state is sent:
                    yield KEEPALIVE_COMMENT
                    continue
                points = (await asyncio.to_thread(jobs.loss, service.store, job.id)).items
                if points:
                    restarted = state.attempt != attempt or points[-1].iteration < iteration
                    new = [point for point in points if restarted or point.iteration > iteration]
                    update = NewPoints(items=new, reset=restarted and iteration >= 0)
                    attempt, iteration = state.attempt, points[-1].iteration
                    if new:
                        yield _event("loss", update, f"{attempt}:{iteration}")
                yield _event("status", state, LAST_EVENT if state.status in jobs.ENDED else None)
                sent = state


def _event(name: str, data: Job | NewPoints, identifier: str | None) -> bytes:
    return format_sse_event(event=name, data_str=data.model_dump_json(), id=identifier)
