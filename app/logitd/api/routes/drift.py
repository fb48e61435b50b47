"""Drift: the rows that a model has been asked about, or a table, against its training rows."""

import asyncio
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Query
from starlette.requests import Request

from logitd.api import openapi, tasks
from logitd.api.requests.callers import in_helper
from logitd.api.requests.uploads import received, source_of
from logitd.api.routes.parameters import EXAMPLE_ROW, Ref
from logitd.api.service import Serving
from logitd.model.drift.report import drift_report, require_baseline
from logitd.model.drift.tally import Tally
from logitd.schemas.bodies import TableFields
from logitd.schemas.reports.drift import DEFAULT_DAYS, KEPT_DAYS, Drift
from logitd.store import drift

router = APIRouter(prefix="/models", tags=["Models"])

_TABLE = openapi.table_content(TableFields, "Drift", {"rows": [EXAMPLE_ROW]})
_FLUSH_SECONDS = 1

Days = Annotated[
    int, Query(ge=1, le=KEPT_DAYS, description="Today, in UTC, and the days before it.")
]


@router.get("/{ref}/drift")
async def get_drift(service: Serving, ref: Ref, days: Days = DEFAULT_DAYS) -> Drift:
    """How the rows that the model has scored lately differ from its training rows."""
    served = await service.models.get(ref)
    require_baseline(served.model)
    with suppress(TimeoutError):  # This process's latest counts, unless writes are held up.
        await asyncio.wait_for(service.monitor.flush(), _FLUSH_SECONDS)
    counts, _ = await asyncio.to_thread(drift.recent, service.store, served.id, days)
    counts = Tally(served.model).counts() if counts is None else counts
    return await asyncio.to_thread(drift_report, served.model, counts)


@router.post("/{ref}/drift", openapi_extra=openapi.takes(_TABLE))
async def drift_of_table(request: Request, service: Serving, ref: Ref) -> Drift:
    """The same for a table, which needs no labels and is not counted."""
    model = (await service.models.get(ref)).model
    require_baseline(model)
    async with received(request, TableFields) as upload:
        source = await source_of(service, upload)
        return await in_helper(
            request, tasks.drift, model, source, service.limits, size=source.size
        )
