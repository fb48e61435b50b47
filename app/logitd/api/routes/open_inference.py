"""The Open Inference Protocol, version 2, over REST."""

import asyncio
from functools import partial
from importlib.metadata import version

from fastapi import APIRouter
from starlette.requests import Request
from starlette.responses import Response

from logitd.api import openapi
from logitd.api.middleware.gateway import DirectRoute
from logitd.api.predicting import InputReader, predict_body, requested_model
from logitd.api.requests.bodies import json_body, whole_json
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
from logitd.store import models

router = APIRouter(prefix="/v2", tags=["Open Inference Protocol"])

_EXAMPLE = {
    "inputs": [
        {"name": "hours", "datatype": "FP64", "shape": [2], "data": [1.5, 4]},
        {"name": "course", "datatype": "BYTES", "shape": [2], "data": ["day", "evening"]},
    ]
}


async def infer(request: Request) -> Response:
    """Score one tensor a feature, into `predict`, `predict_proba` and `warnings`."""
    limits = service_of(request).limits
    parse = partial(tensors.Tensors, _json_size(request), limits)
    return await predict_body(request, json_body(request, limits), parse)


def _tensors(request: Request, body: bytes) -> tensors.Tensors:
    limits = service_of(request).limits
    return tensors.Tensors(_json_size(request), limits, whole_json(request, limits, body))


READERS: dict[object, InputReader] = {infer: _tensors}


async def model_metadata(request: Request, service: Serving) -> ModelMetadata:
    """A model's inputs, outputs and versions."""
    served, versions = await requested_model(request), []
    if served.name is not None:
        versions = await asyncio.to_thread(models.versions, service.store, served.name)
    return tensors.model_metadata(served, versions)


async def model_ready(request: Request) -> ModelReady:
    """Loads the model, if it is not yet in memory."""
    served = await requested_model(request)
    return ModelReady(name=served.name or served.id)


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
