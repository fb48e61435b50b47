"""A model, feature by feature."""

from asyncio import to_thread
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Query
from starlette.requests import Request
from starlette.responses import Response

from logitd.api import tasks
from logitd.api.requests.callers import in_helper
from logitd.api.responses import json_response
from logitd.api.routes.parameters import Ref
from logitd.api.service import Serving
from logitd.schemas.effects import DEFAULT_EFFECTS, MOST_EFFECTS, Effects, FeatureTests, Margins
from logitd.store import models

router = APIRouter(prefix="/models", tags=["Models"])

_NOT_STORED = "This model was stored without them. Train it again to get them."

Count = Annotated[int, Query(ge=1, le=MOST_EFFECTS, description="How many effects to list.")]


class _Listed(msgspec.Struct):
    """`Effects`, with its items left unparsed."""

    items: list[msgspec.Raw]
    total: Any
    rows: Any


@router.get("/{ref}/effects", response_model=Effects)
async def get_effects(
    request: Request, service: Serving, ref: Ref, limit: Count = DEFAULT_EFFECTS
) -> Response:
    """Each feature's curve and each interaction's surface, the most important first."""
    found = await to_thread(models.finding, service.store, ref, "effects")
    if found == b"null":
        found = await in_helper(request, tasks.effects, (await service.models.get(ref)).model)
    listed = msgspec.json.decode(found, type=_Listed)
    del listed.items[limit:]
    return json_response(msgspec.json.encode(listed))


@router.get("/{ref}/tests", response_model=FeatureTests)
def get_tests(service: Serving, ref: Ref) -> Response:
    """A test of each feature or interaction as a whole."""
    return _or_else(models.finding(service.store, ref, "tests"), FeatureTests(reason=_NOT_STORED))


@router.get("/{ref}/margins", response_model=Margins)
def get_margins(service: Serving, ref: Ref) -> Response:
    """Average marginal effects on the probability, with inference where it is valid."""
    return _or_else(models.finding(service.store, ref, "margins"), Margins(reason=_NOT_STORED))


def _or_else(found: bytes, empty: FeatureTests | Margins) -> Response:
    return json_response(empty.model_dump_json().encode() if found == b"null" else found)
