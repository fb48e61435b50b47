"""A table and parameters in, a job out."""

import hashlib
import json
from asyncio import to_thread
from dataclasses import replace
from typing import Any

from fastapi import APIRouter
from starlette.requests import Request
from starlette.responses import Response

from logitd.api import openapi, tasks
from logitd.api.middleware.problems import problem_response
from logitd.api.requests.callers import in_helper, wait_for_job
from logitd.api.requests.headers import IdempotencyKey, Wait
from logitd.api.requests.retraining import cell_options, datasets_of, overridden
from logitd.api.requests.uploads import Upload, check_one_table, received, source_of
from logitd.api.responses import JSON_TYPE
from logitd.api.routes.parameters import EXAMPLE_NAME, EXAMPLE_ROWS
from logitd.api.service import Serving, service_of
from logitd.errors import Refusal
from logitd.schemas.bodies import TrainFields
from logitd.schemas.datasets import ReadOptions
from logitd.schemas.jobs import Job
from logitd.schemas.params import TrainParams
from logitd.serving import pools
from logitd.serving.checks import select, validate
from logitd.store import datasets, jobs, models
from logitd.store.packed import Draft

router = APIRouter(tags=["Train"])

_EXAMPLE = {"name": EXAMPLE_NAME, "target": "passed", "rows": EXAMPLE_ROWS}


@router.post(
    "/train",
    status_code=202,
    response_model=Job,
    response_description="The job, which has not been waited for or has not ended in time.",
    responses={200: {"model": Job, "description": "The job, which has succeeded."}},
    openapi_extra=openapi.takes(openapi.table_content(TrainFields, "Train", _EXAMPLE)),
)
async def train(
    request: Request,
    service: Serving,
    seconds: Wait,
    idempotency_key: IdempotencyKey,
) -> Response:
    """Queue a job that fits a model. A job that fails within the wait answers with its problem."""
    if not idempotency_key:  # A replay needs no room.
        await to_thread(jobs.check_room, service.store)
    async with received(request, TrainFields) as upload:
        job = await _replay_or_submit(request, upload, idempotency_key)
    response = _job_response(job, 202)
    if seconds is not None:
        job = await wait_for_job(request, job, seconds)
        if job.status in jobs.ENDED and job.error:
            response = problem_response(request, job.error)
        else:
            response = _job_response(job, 200 if job.status == "succeeded" else 202)
    response.headers["Location"] = f"/jobs/{job.id}"
    return response


def _job_response(job: Job, status: int) -> Response:
    return Response(job.model_dump_json(), status, media_type=JSON_TYPE)


async def _replay_or_submit(request: Request, upload: Upload[TrainFields], key: str | None) -> Job:
    store, idempotency = service_of(request).store, None
    if key:
        idempotency = jobs.Idempotency(key, await pools.DISK.run(_fingerprint, upload))
        if job := await to_thread(jobs.replay, store, idempotency):
            return job
    fields, named = upload.fields, upload.fields.datasets
    given = fields.model_dump(mode="json", exclude_unset=True, include={*TrainParams.model_fields})
    if fields.from_ is not None:
        earlier = await to_thread(models.origin, store, fields.from_)
        given = overridden(earlier, given)
        if upload.has_file:
            options = await to_thread(cell_options, store, earlier)
            unsaid = {name: options[name] for name in options if getattr(fields, name) is None}
            upload = replace(upload, fields=fields.model_copy(update=unsaid))
        elif not named:
            named = await to_thread(datasets_of, store, earlier, fields.from_)
    params = _params(given, upload.has_y)
    table = await _checked_table(request, upload, named, params)
    if isinstance(table, list):
        return await to_thread(jobs.submit, store, params, table, idempotency)
    pool = pools.file_store(table.original.stat().st_size)
    return await pool.run(jobs.submit, store, params, table, idempotency)


def _params(given: dict[str, Any], has_y: bool) -> TrainParams:
    params = validate(TrainParams, given)
    if params.target is not None:
        return params
    if not has_y:
        raise Refusal("invalid_parameter", "`target` is required: name the column to predict.")
    return params.model_copy(update={"target": "y"})


def _fingerprint(upload: Upload[TrainFields]) -> str:
    """Of the fields and the table, but not of a form's boundary, which differs on a retry."""
    fields = upload.fields.model_dump(mode="json", exclude_unset=True)
    digest = hashlib.sha256(json.dumps(fields, sort_keys=True).encode())
    if upload.has_file:
        with upload.path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()


async def _checked_table(
    request: Request, upload: Upload[TrainFields], named: list[str], params: TrainParams
) -> list[str] | Draft:
    """A stored dataset is read again, into a new one, only if the request overrides its reading."""
    service = service_of(request)
    check_one_table(upload, bool(named))
    overrides = select(upload.fields, ReadOptions).model_dump(exclude_none=True)
    if named and not overrides:
        stored = await to_thread(datasets.profiles, service.store, named)
        await in_helper(request, tasks.check_stack, stored, params, service.limits)
        return named
    if len(named) > 1:
        detail = (
            f"Several datasets are stacked as they were read, so `{next(iter(overrides))}` cannot "
            "apply. Send it when you upload each of them."
        )
        raise Refusal("invalid_parameter", detail)
    source, folder = await source_of(service, upload, *named), upload.folder / "table"
    return await in_helper(
        request, tasks.read_for_training, source, folder, params, service.limits, size=source.size
    )
