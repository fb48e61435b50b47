"""A model, feature by feature."""

from asyncio import to_thread
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Query
from starlette.requests import Request
from starlette.responses import Response

from logitd.api import tasks
from logitd.api.reports import finding
from logitd.api.requests.callers import in_helper
from logitd.api.responses import json_response
from logitd.api.routes.parameters import Ref
from logitd.api.service import Service, Serving
from logitd.errors import Refusal
from logitd.schemas.models import Card
from logitd.schemas.reports.effects import (
    DEFAULT_EFFECTS,
    MOST_EFFECTS,
    Effects,
    FeatureTests,
    Margins,
)

router = APIRouter(prefix="/models", tags=["Models"])

_NOT_STORED = "This model was stored without them. Train it again to get them."

Count = Annotated[int, Query(ge=1, le=MOST_EFFECTS, description="How many effects to list.")]
Points = Annotated[bool, Query(description="Without them, the answer is only the ranking.")]


class ListedEffect(msgspec.Struct, rename={"class_": "class"}):
    """An `Effect`, with its points left unparsed."""

    name: str
    columns: list[str]
    kinds: Any
    class_: str
    importance: Any
    points: msgspec.Raw

    def as_json(self) -> bytes:
        return msgspec.json.encode(self)


class ListedEffects(msgspec.Struct):
    items: list[ListedEffect]
    total: Any
    rows: Any


@router.get("/{ref}/effects", response_model=Effects)
async def get_effects(
    request: Request,
    service: Serving,
    ref: Ref,
    limit: Count = DEFAULT_EFFECTS,
    points: Points = True,
) -> Response:
    """Each feature's curve and each interaction's surface, the most important first."""
    listed = await listed_effects(request, service, ref)
    del listed.items[limit:]
    if not points:
        for each in listed.items:
            each.points = msgspec.Raw(b"[]")
    return json_response(msgspec.json.encode(listed))


async def listed_effects(request: Request, service: Service, ref: str) -> ListedEffects:
    found = await finding(service, ref, "effects")
    if found == b"null":
        found = await in_helper(request, tasks.effects, (await service.models.get(ref)).model)
    return msgspec.json.decode(found, type=ListedEffects)


@router.get("/{ref}/tests", response_model=FeatureTests)
async def get_tests(service: Serving, ref: Ref) -> Response:
    """A test of each feature or interaction as a whole."""
    return _or_else(await finding(service, ref, "tests"), FeatureTests(reason=_NOT_STORED))


@router.get("/{ref}/margins", response_model=Margins)
async def get_margins(service: Serving, ref: Ref) -> Response:
    """Average marginal effects on the probability, with inference where it is valid."""
    return _or_else(await finding(service, ref, "margins"), Margins(reason=_NOT_STORED))


@router.get("/{ref}/scorecard", response_model=Card)
async def get_scorecard(service: Serving, ref: Ref) -> Response:
    """The points of each band of each feature."""
    model = (await service.models.get(ref)).model
    if model.scorecard is None:
        raise Refusal("not_found", "This model has no card. Train with `scorecard` to get one.")
    lines = (band._asdict() for band in model.scorecard.bands(model.encoder))
    return json_response(await to_thread(lambda: msgspec.json.encode({"items": list(lines)})))


def _or_else(found: bytes, empty: FeatureTests | Margins) -> Response:
    return json_response(empty.model_dump_json().encode() if found == b"null" else found)
