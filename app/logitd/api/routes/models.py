"""Stored models, and all that training found out about them."""

from asyncio import to_thread
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query
from starlette.requests import Request
from starlette.responses import Response

from logitd.api import openapi, tasks
from logitd.api.reports import finding, report_response
from logitd.api.requests.callers import in_helper
from logitd.api.requests.uploads import received, source_of
from logitd.api.responses import json_response
from logitd.api.routes.parameters import (
    EXAMPLE_ROWS,
    PAGE_SIZE,
    Cursor,
    NameFilter,
    PageSize,
    Ref,
    Search,
)
from logitd.api.service import Serving
from logitd.errors import Refusal
from logitd.model.describe import typical_row
from logitd.schemas.base import Page
from logitd.schemas.bodies import EvaluateFields, EvaluateOptions
from logitd.schemas.models import CoefficientQuery, Coefficients, ModelInfo, TypicalRow
from logitd.schemas.reports.curves import AlphaPath, LossCurve
from logitd.schemas.reports.statistics import CurveSets, Diagnostics, Evaluation
from logitd.serving.checks import select
from logitd.store import models
from logitd.store.summaries import is_abridged, without_values
from logitd.training.inputs.spill import Spill
from logitd.training.validation.against import Rival

router = APIRouter(prefix="/models", tags=["Models"])

_FEW_COEFFICIENTS = 5_000
_LABELLED = openapi.table_content(EvaluateFields, "Evaluate", {"rows": EXAMPLE_ROWS})

Aliased = Annotated[bool, Query(description="Only those that an alias names.")]
Full = Annotated[bool, Query(description="With the parts that are `omitted` for their size.")]


@router.get("", response_model=Page[ModelInfo])
def list_models(
    service: Serving,
    limit: PageSize = PAGE_SIZE,
    cursor: Cursor = None,
    name: NameFilter = None,
    search: Search = None,
    aliased: Aliased = False,
) -> Response:
    """Models, the newest first."""
    return json_response(models.page(service.store, limit, cursor, name, search, aliased))


@router.get("/{ref}", response_model=ModelInfo)
async def get_model(request: Request, service: Serving, ref: Ref, full: Full = False) -> Response:
    """Classes, features, parameters, fit, metrics and warnings."""
    trusted = service.access.describe(request).scope != "predict"

    def describe(full: bool) -> bytes:
        description = models.description(service.store, ref, full)
        return description if trusted else without_values(description)

    brief = await to_thread(describe, False)
    if full and is_abridged(brief):
        return await report_response(service, partial(describe, True))
    return json_response(brief)


@router.delete("/{ref}", status_code=204)
def delete_model(service: Serving, ref: Ref) -> None:
    """Remove the one model that the reference names, unless an alias names it too."""
    models.delete(service.store, ref)


@router.get("/{ref}/row")
async def get_row(service: Serving, ref: Ref) -> TypicalRow:
    """A row to ask about: each feature's mean or commonest level, written as its column is."""
    return TypicalRow(row=await to_thread(typical_row, (await service.models.get(ref)).model))


@router.get("/{ref}/coefficients", response_model=Coefficients)
async def get_coefficients(
    request: Request, service: Serving, ref: Ref, query: Annotated[CoefficientQuery, Query()]
) -> Response:
    """Estimates and odds ratios, with inference where it is valid."""
    model = (await service.models.get(ref)).model
    is_small = model.coefficients.size <= _FEW_COEFFICIENTS
    run = to_thread if is_small else partial(in_helper, request)
    return json_response(await run(tasks.coefficients, model, query))


@router.get("/{ref}/loss")
async def get_loss(service: Serving, ref: Ref) -> LossCurve:
    """The objective from the starting point to the final fit, and any learning-rate trials."""
    return LossCurve.model_validate_json(await finding(service, ref, "loss"))


@router.get("/{ref}/path")
async def get_path(service: Serving, ref: Ref) -> AlphaPath:
    """Held-out log loss at each strength that `alpha: cv` tried."""
    if (path := await finding(service, ref, "path")) == b"null":
        raise Refusal("not_found", "This model has no path. Train with `alpha: cv` to get one.")
    return AlphaPath.model_validate_json(path)


@router.get("/{ref}/curves", response_model=CurveSets)
async def get_curves(service: Serving, ref: Ref) -> Response:
    """ROC, precision-recall, calibration and gains curves."""
    return await report_response(service, partial(models.finding, service.store, ref, "curves"))


@router.get("/{ref}/diagnostics")
async def get_diagnostics(service: Serving, ref: Ref) -> Diagnostics:
    """A check of each assumption of the model."""
    return Diagnostics.model_validate_json(await finding(service, ref, "diagnostics"))


@router.post("/{ref}/evaluate", openapi_extra=openapi.takes(_LABELLED))
async def evaluate(request: Request, service: Serving, ref: Ref) -> Evaluation:
    """Metrics and curves on labelled rows, by group or against another model if asked."""
    served = await service.models.get(ref)
    async with received(request, EvaluateFields) as upload:
        options, rival = select(upload.fields, EvaluateOptions), None
        if options.against is not None:
            other = await service.models.get(options.against)
            params = (await to_thread(models.get, service.store, served.id)).params
            frequencies = params.get("weight_kind") == "frequency"
            rival = Rival(other.id, other.model, frequencies, params.get("group_by"))
        source = await source_of(service, upload)
        spill = Spill(upload.folder, service.store.settings.max_request_memory)
        task = tasks.evaluate, served.model, source, service.limits, options, rival, spill
        return await in_helper(request, *task, size=source.size)
