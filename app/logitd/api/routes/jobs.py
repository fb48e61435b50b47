"""Training jobs."""

from asyncio import to_thread
from typing import Annotated

from fastapi import APIRouter, Header, Path, Query
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from logitd.api import openapi
from logitd.api.events import LAST_EVENT, job_events
from logitd.api.requests.callers import key_check, wait_for_job
from logitd.api.requests.headers import Wait
from logitd.api.responses import SVG_TYPE, loss_picture
from logitd.api.routes.parameters import PAGE_SIZE, Cursor, NameFilter, PageSize, Search
from logitd.api.service import Serving
from logitd.schemas.base import Page
from logitd.schemas.jobs import Job, Status
from logitd.schemas.pictures import LossDrawing
from logitd.schemas.reports.curves import LossCurve
from logitd.store import jobs

router = APIRouter(prefix="/jobs", tags=["Jobs"])

_EVENTS_TYPE = "text/event-stream"

Id = Annotated[str, Path(description="A job's id.")]
StatusFilter = Annotated[Status | None, Query(description="Only those with this status.")]
LastEvent = Annotated[str | None, Header(description="The id of the event to resume after.")]


@router.get("")
def list_jobs(
    service: Serving,
    limit: PageSize = PAGE_SIZE,
    cursor: Cursor = None,
    status: StatusFilter = None,
    name: NameFilter = None,
    search: Search = None,
) -> Page[Job]:
    """Jobs, the newest first."""
    return jobs.page(service.store, limit, cursor, status, name, search)


@router.get("/{id}")
async def get_job(request: Request, service: Serving, id: Id, seconds: Wait) -> Job:
    """The job, whatever its status."""
    job = await to_thread(jobs.get, service.store, id)
    return await wait_for_job(request, job, seconds) if seconds else job


@router.get(
    "/{id}/events",
    response_class=Response,
    responses={
        200: {"content": {_EVENTS_TYPE: {}}},
        204: {"description": "The last event has been seen."},
    },
)
async def get_events(
    request: Request, service: Serving, id: Id, last_event_id: LastEvent = None
) -> Response:
    """Server-sent `loss` and `status` events, up to the final status."""
    job = await to_thread(jobs.get, service.store, id)
    if last_event_id == LAST_EVENT:
        return Response(status_code=204)  # Stops an EventSource from reconnecting for ever.
    events = job_events(service.jobs, job, last_event_id, key_check(request))
    return StreamingResponse(events, headers={"X-Accel-Buffering": "no"}, media_type=_EVENTS_TYPE)


@router.get("/{id}/loss")
def get_job_loss(service: Serving, id: Id) -> LossCurve:
    """The loss curve so far. It is kept after a failure or a cancel."""
    return jobs.loss(service.store, id)


@router.get("/{id}/loss.svg", response_class=Response, responses=openapi.gives(SVG_TYPE))
def draw_job_loss(service: Serving, id: Id, drawing: Annotated[LossDrawing, Query()]) -> Response:
    """The curve so far, as a picture."""
    return loss_picture({id: jobs.loss(service.store, id)}, drawing)


@router.post("/{id}/cancel")
def cancel_job(service: Serving, id: Id) -> Job:
    """Stop a queued or running job."""
    return jobs.cancel(service.store, id)


@router.delete("/{id}", status_code=204)
def delete_job(service: Serving, id: Id) -> None:
    """Remove a job that has ended. Its model stays."""
    jobs.delete(service.store, id)
