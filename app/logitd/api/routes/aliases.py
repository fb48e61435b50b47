"""Aliases: names for versions, which move atomically."""

from asyncio import to_thread
from typing import Annotated

from fastapi import APIRouter, Path, Query
from starlette.requests import Request

from logitd.api import openapi
from logitd.api.requests.bodies import SMALL_BODY, RequestBody, SizeLimit
from logitd.api.requests.forms import form_values, query_pairs
from logitd.api.routes.parameters import EXAMPLE_NAME
from logitd.api.service import Serving
from logitd.schemas.base import Page
from logitd.schemas.bodies import AliasCondition, AliasMove
from logitd.schemas.models import Alias
from logitd.schemas.params.values import Name
from logitd.serving.checks import Schema, split_json, validate
from logitd.store import aliases

router = APIRouter(prefix="/models/{name}/aliases", tags=["Aliases"])

_LIMIT = SizeLimit(SMALL_BODY, "Send only `version` and `expected_version`.")
_MOVE = openapi.json_content(AliasMove, {"version": 1})
_CONDITION = openapi.json_content(AliasCondition, {"expected_version": 1})

ModelName = Annotated[str, Path(description="A model name.", examples=[EXAMPLE_NAME])]
AliasName = Annotated[Name, Path(description="`live` serves the bare name.", examples=["live"])]
Expected = Annotated[int | None, Query(ge=0, description="Only if the alias names this version.")]


@router.get("")
def list_aliases(service: Serving, name: ModelName) -> Page[Alias]:
    """Every alias of a name."""
    return Page(items=aliases.of_name(service.store, name))


@router.put("/{alias}", openapi_extra=openapi.takes(_MOVE))
async def move_alias(
    request: Request, service: Serving, name: ModelName, alias: AliasName
) -> Alias:
    """Point the alias at a version."""
    move = await _fields(request, AliasMove)
    return await to_thread(
        aliases.move, service.store, name, alias, move.version, move.expected_version
    )


@router.post("/{alias}/rollback", openapi_extra=openapi.takes(_CONDITION, required=False))
async def roll_back(request: Request, service: Serving, name: ModelName, alias: AliasName) -> Alias:
    """Withdraw the alias's version, and go back to the one that callers had before."""
    expected = (await _fields(request, AliasCondition)).expected_version
    return await to_thread(aliases.roll_back, service.store, name, alias, expected)


@router.get("/{alias}")
def get_alias(service: Serving, name: ModelName, alias: AliasName) -> Alias:
    """The alias's version, and the earlier ones to roll back to."""
    return aliases.get(service.store, name, alias)


@router.delete("/{alias}", status_code=204)
async def delete_alias(
    request: Request,
    service: Serving,
    name: ModelName,
    alias: AliasName,
    expected_version: Expected = None,
) -> None:
    """Remove the alias. Its model stays."""
    expected_version = (await _fields(request, AliasCondition)).expected_version
    await to_thread(aliases.delete, service.store, name, alias, expected_version)


async def _fields(request: Request, schema: type[Schema]) -> Schema:
    """From both the query and the body, so that no condition goes unseen."""
    fields, _ = split_json(await RequestBody(request, _LIMIT).small() or b"{}")
    return validate(schema, form_values(schema, query_pairs(request)) | fields)
