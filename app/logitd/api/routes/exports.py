"""Models out of the service, and back in."""

from asyncio import to_thread
from typing import Annotated

from fastapi import APIRouter, Query
from starlette.requests import Request
from starlette.responses import Response

from logitd.api import openapi, tasks
from logitd.api.requests.bodies import json_limit
from logitd.api.requests.callers import in_helper
from logitd.api.requests.uploads import received
from logitd.api.responses import JSON_TYPE, NO_SCRIPTS
from logitd.api.routes.parameters import Ref
from logitd.api.service import Serving
from logitd.errors import Refusal
from logitd.schemas.bodies import EXPORT_FILES, ExportOptions, ImportFields
from logitd.schemas.models import ModelInfo
from logitd.serving import pools
from logitd.store import models

router = APIRouter(prefix="/models", tags=["Exports"])

_DOCUMENT = {JSON_TYPE: {"schema": {"type": "object", "description": "A JSON export."}}}
# Generated clients decode every answer as the first type, and bytes suit them all.
_TEXTS = {t: {"schema": {"type": "string"}} for _, t in EXPORT_FILES.values() if "text/" in t}
_EXPORT = openapi.RAW_CONTENT | _DOCUMENT | _TEXTS
_NAME = openapi.parameter("query", "name", "The name to store it under.", "copy")


@router.get("/{ref}/export", response_class=Response, responses={200: {"content": _EXPORT}})
async def export_model(
    request: Request, service: Serving, ref: Ref, options: Annotated[ExportOptions, Query()]
) -> Response:
    """The model with its preprocessing, as JSON, SQL or ONNX; its document; or its scorecard."""
    served = await service.models.get(ref)
    report = await pools.REPORTS.run(models.report, service.store, served.id)
    description = await to_thread(models.description, service.store, served.id)
    content = await in_helper(request, tasks.export, served.model, report, description, options)
    suffix, media_type = EXPORT_FILES[options.format]
    headers = NO_SCRIPTS | {
        "Logitd-Model": served.id,
        "Content-Disposition": f'attachment; filename="{served.id}{suffix}"',
    }
    return Response(content, headers=headers, media_type=media_type)


@router.post(
    "/import",
    status_code=201,
    openapi_extra=openapi.takes(_DOCUMENT | openapi.form_content(ImportFields, "Import"), [_NAME]),
)
async def import_model(request: Request, response: Response, service: Serving) -> ModelInfo:
    """Store a JSON export as a new model."""
    async with received(request, ImportFields, whole=True) as upload:
        if not upload.has_file:
            raise Refusal("invalid_model", "Send a JSON export as the body, or as the part `file`.")
        json_limit(service.limits).check(upload.size)
        packed = await in_helper(
            request, tasks.unpack_export, upload.path, service.limits, size=upload.size
        )
    model = await to_thread(models.add, service.store, packed, upload.fields.name)
    response.headers["Location"] = f"/models/{model.id}"
    return model
