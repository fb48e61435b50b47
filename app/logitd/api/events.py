"""A job as server-sent events: `loss` with new points of its curve, `status` with the job."""

import re
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, suppress
from typing import NamedTuple

from fastapi.sse import KEEPALIVE_COMMENT, format_sse_event

from logitd.api.following import JobFeed, JobState
from logitd.errors import Refusal
from logitd.schemas.bodies import NewPoints
from logitd.schemas.jobs import Job
from logitd.store import jobs

LAST_EVENT = "end"

_HEARTBEAT_SECONDS = 15  # Proxies drop a connection that is silent for long.
_POSITION = re.compile(r"(\d{1,9}):(\d{1,18})")


class _Position(NamedTuple):
    """The last point that a stream has had. As an event's id, it lets any process resume."""

    attempt: int
    iteration: int


async def job_events(
    feed: JobFeed, job: Job, last_event: str | None, check_key: Callable[[], object]
) -> AsyncIterator[bytes]:
    found = _POSITION.fullmatch(last_event or "")
    position = _Position(int(found[1]), int(found[2])) if found else _Position(job.attempt, -1)
    states = feed.follow(job, check_key, with_curve=True, heartbeat=_HEARTBEAT_SECONDS)
    # If the job is deleted or the key is revoked, the caller learns it by reconnecting.
    with suppress(Refusal):
        async with aclosing(states):
            async for state in states:
                if state is None:
                    yield KEEPALIVE_COMMENT
                    continue
                if position not in state.encoded:
                    state.encoded[position] = _events_after(position, state)
                events, position = state.encoded[position]
                yield events


def _events_after(position: _Position, state: JobState) -> tuple[bytes, _Position]:
    job, loss = state.job, b""
    if points := state.curve and state.curve.items:
        restarted = job.attempt != position.attempt or points[-1].iteration < position.iteration
        new = [point for point in points if restarted or point.iteration > position.iteration]
        update = NewPoints(items=new, reset=restarted and position.iteration >= 0)
        position = _Position(job.attempt, points[-1].iteration)
        if new:
            loss = _event("loss", update, f"{position.attempt}:{position.iteration}")
    return loss + _event("status", job, LAST_EVENT if job.status in jobs.ENDED else None), position


def _event(name: str, data: Job | NewPoints, identifier: str | None) -> bytes:
    return format_sse_event(event=name, data_str=data.model_dump_json(), id=identifier)
