"""A table and parameters in, a job out."""

import hashlib
import json
from asyncio import to_thread

from fastapi import APIRouter
from starlette.requests import Request
from starlette.responses import Response

from logitd.api import openapi, tasks
from logitd.api.middleware.problems import problem_response
from logitd.api.requests.callers import in_helper, wait_for_job
from logitd.api.requests.headers import IdempotencyKey, Wait
from logitd.api.requests.uploads import Upload, named_dataset, received, source_of
from logitd.api.responses import JSON_TYPE
from logitd.api.routes.parameters import EXAMPLE_NAME, EXAMPLE_ROWS
from logitd.api.service import Serving, service_of
from logitd.errors import Refusal
from logitd.schemas.bodies import TrainFields
from logitd.schemas.datasets import ReadOptions
from logitd.schemas.jobs import Job
from logitd.schemas.params import TrainParams
from logitd.serving import pools
from logitd.serving.checks import select
from logitd.store import datasets, jobs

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
    service, params, idempotency = service_of(request), _params(upload), None
    if key:
        idempotency = jobs.Idempotency(key, await pools.DISK.run(_fingerprint, upload))
        if job := await to_thread(jobs.replay, service.store, idempotency):
            return job
    dataset = await _checked_dataset(request, upload, params)
    if isinstance(dataset, str):
        return await to_thread(jobs.submit, service.store, params, dataset, idempotency)
    pool = pools.file_store(dataset.original.stat().st_size)
    return await pool.run(jobs.submit, service.store, params, dataset, idempotency)


def _params(upload: Upload[TrainFields]) -> TrainParams:
    params = select(upload.fields, TrainParams)
    if params.target is not None:
        return params
    if not upload.has_y:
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


async def _checked_dataset(
    request: Request, upload: Upload[TrainFields], params: TrainParams
) -> str | datasets.Draft:
    """A stored dataset is read again, into a new one, only if the request overrides its reading."""
    service = service_of(request)
    dataset, overrides = named_dataset(upload), select(upload.fields, ReadOptions)
    if dataset is not None and overrides.model_dump(exclude_none=True) == {}:
        stored = await to_thread(datasets.get, service.store, dataset)
        await in_helper(request, tasks.check_training, stored, params, service.limits)
        return dataset
    source, folder = await source_of(service, upload), upload.folder / "table"
    profile = await in_helper(
        request, tasks.read_for_training, source, folder, params, service.limits, size=source.size
    )
    return datasets.Draft(source.path, folder, profile, source.filename, source.options)
