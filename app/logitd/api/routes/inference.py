"""The Open Inference Protocol, version 2, over REST."""

import asyncio
from functools import partial
from importlib.metadata import version

from fastapi import APIRouter
from starlette.requests import Request
from starlette.responses import Response

from logitd.api import openapi
from logitd.api.middleware.gateway import DirectRoute
from logitd.api.requests.bodies import json_body
from logitd.api.responses import helped_response, json_response
from logitd.api.routes.parameters import EXAMPLE_NAME, REF_MEANING
from logitd.api.service import Serving, service_of
from logitd.errors import Refusal
from logitd.schemas.tensors import (
    InferenceRequest,
    InferenceResponse,
    ModelMetadata,
    ModelReady,
    ServerHealth,
    ServerMetadata,
)
from logitd.serving import tensors
from logitd.serving.rows import is_quick
from logitd.serving.served import ServedModel
from logitd.store import models

router = APIRouter(prefix="/v2", tags=["Open Inference Protocol"])

_EXAMPLE = {
    "inputs": [
        {"name": "hours", "datatype": "FP64", "shape": [2], "data": [1.5, 4]},
        {"name": "course", "datatype": "BYTES", "shape": [2], "data": ["day", "evening"]},
    ]
}


async def infer(request: Request) -> Response:
    """Score one tensor a feature, into `predict` and `predict_proba`."""
    service, served, json_size = service_of(request), await _served(request), _json_size(request)
    body = json_body(request, service.limits)
    if (text := await body.small()) is not None:
        batch = tensors.read_tensors(text, json_size, service.limits)
        if is_quick(served, len(text), batch.rows):
            return json_response(tensors.answer_tensors(served, batch))
    async with service.scratch() as folder:
        await body.save(folder / "body")
        answer = partial(tensors.answer_body, served, json_size, service.limits)
        return await helped_response(service, answer, folder / "body")


async def model_metadata(request: Request, service: Serving) -> ModelMetadata:
    """A model's inputs, outputs and versions."""
    served, versions = await _served(request), []
    if served.name is not None:
        versions = await asyncio.to_thread(models.versions, service.store, served.name)
    return tensors.model_metadata(served, versions)


async def model_ready(request: Request) -> ModelReady:
    """Loads the model, if it is not yet in memory."""
    served = await _served(request)
    return ModelReady(name=served.name or served.id)


async def _served(request: Request) -> ServedModel:
    """The parts of the path are a name and a version, or one reference."""
    return await service_of(request).models.get(":".join(request.path_params.values()))


def _json_size(request: Request) -> int | None:
    size = request.headers.get("inference-header-content-length")
    if size is not None and not (size.isascii() and size.isdecimal() and len(size) < 20):
        detail = "Inference-Header-Content-Length must be the size of the JSON part, in bytes."
        raise Refusal("malformed_request", detail)
    return None if size is None else int(size)


def _add_routes(path: str, suffix: str, parameters: list[openapi.Json]) -> None:
    router.add_api_route(
        f"{path}/infer",
        infer,
        methods=["POST"],
        name=f"infer{suffix}",
        response_model=InferenceResponse,
        route_class_override=DirectRoute,
        openapi_extra=openapi.takes(openapi.json_content(InferenceRequest, _EXAMPLE), parameters),
    )
    for ending, endpoint in (("", model_metadata), ("/ready", model_ready)):
        name, extra = endpoint.__name__ + suffix, {"parameters": parameters}
        router.add_api_route(path + ending, endpoint, name=name, openapi_extra=extra)


_NAME = openapi.parameter("path", "name", REF_MEANING, EXAMPLE_NAME)
_VERSION = openapi.parameter("path", "version", "A version of the name.", "1")
_add_routes("/models/{name}", "", [_NAME])
_add_routes("/models/{name}/versions/{version}", "_of_version", [_NAME, _VERSION])


@router.get("")
async def server_metadata() -> ServerMetadata:
    """The server's name and version."""
    return ServerMetadata(version=version("logitd"))


@router.get("/health/live", response_model_exclude_none=True)
async def server_live() -> ServerHealth:
    """As `/health/live`."""
    return ServerHealth()


@router.get("/health/ready")
def server_ready(service: Serving) -> ServerHealth:
    """As `/health/ready`."""
    service.store.db.ping()
    return ServerHealth(ready=True)
