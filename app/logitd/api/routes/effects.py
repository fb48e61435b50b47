"""A model, feature by feature."""

from asyncio import to_thread
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Query
from starlette.requests import Request
from starlette.responses import Response

from logitd.api import openapi, tasks
from logitd.api.requests.callers import in_helper
from logitd.api.responses import SVG_TYPE, json_response, picture
from logitd.api.routes.parameters import DrawnClass, Ref
from logitd.api.service import Service, Serving
from logitd.errors import Refusal
from logitd.schemas.effects import DEFAULT_EFFECTS, MOST_EFFECTS, Effects, FeatureTests, Margins
from logitd.store import models

router = APIRouter(prefix="/models", tags=["Models"])

_NOT_STORED = "This model was stored without them. Train it again to get them."

Drawn = Annotated[str | None, Query(description="The effect. Default: the most important.")]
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
    listed = msgspec.json.decode(await _effects(request, service, ref), type=_Listed)
    del listed.items[limit:]
    return json_response(msgspec.json.encode(listed))


@router.get("/{ref}/effects.svg", response_class=Response, responses=openapi.gives(SVG_TYPE))
async def draw_effect(
    request: Request, service: Serving, ref: Ref, name: Drawn = None, label: DrawnClass = None
) -> Response:
    """One effect as a picture."""
    model = await to_thread(models.get, service.store, ref)
    effects = await _effects(request, service, model.id)
    return picture(await to_thread(_draw, effects, model.classes, name, label))


async def _effects(request: Request, service: Service, ref: str) -> bytes:
    found = await to_thread(models.finding, service.store, ref, "effects")
    if found == b"null":
        return await in_helper(request, tasks.effects, (await service.models.get(ref)).model)
    return found


def _draw(effects: bytes, classes: list[str], name: str | None, label: str | None) -> str:
    from logitd.plots.effects import effect_svg  # Few processes ever draw.

    items = [e for e in Effects.model_validate_json(effects).items if label in (None, e.class_)]
    name = items[0].name if name is None and items else name
    if not (own := [each for each in items if each.name == name]):
        detail = "The model has no effect of that `name` and `class`. Its /effects lists them."
        raise Refusal("not_found", detail)
    return effect_svg(own, classes)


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
