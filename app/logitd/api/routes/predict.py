"""Predictions: one row in a query, many in JSON, or a whole file."""

import re
from functools import partial
from typing import Any

from fastapi import APIRouter
from starlette.requests import Request
from starlette.responses import Response

from logitd.api import openapi, tasks
from logitd.api.middleware.gateway import DirectRoute
from logitd.api.requests.bodies import (
    JSON_OBJECT,
    VAGUE_TYPES,
    Body,
    is_json,
    json_body,
    media_type,
    while_connected,
)
from logitd.api.requests.forms import form_values, query_pairs
from logitd.api.requests.uploads import received
from logitd.api.responses import file_response, helped_response, json_response
from logitd.api.routes.parameters import EXAMPLE_NAME, EXAMPLE_ROW, REF_MEANING
from logitd.api.service import Service, service_of
from logitd.errors import Refusal
from logitd.schemas.bodies import FileFormat, ScoreFields
from logitd.schemas.predictions import OnePrediction, Predictions, PredictRequest
from logitd.serving import rows as answers
from logitd.serving.checks import json_schema, split_flat_json, validate
from logitd.serving.served import ServedModel

router = APIRouter(tags=["Predict"], route_class=DirectRoute)

_FILE_TYPES: dict[FileFormat, str] = {
    "csv": "text/csv",
    "parquet": "application/vnd.apache.parquet",
}
_REFUSED = re.compile(r";\s*q=0(\.0*)?\s*$")


async def predict_row(request: Request) -> Response:
    """Score one row, given as a query parameter for each feature."""
    row = answers.query_row(query_pairs(request))
    in_query = None if request.path_params else row.pop("model", None)
    served = await _served(request, in_query)
    if in_query is not None and "model" in served.inputs:
        detail = "The model has a feature named 'model'. Call /models/{ref}/predict instead."
        raise Refusal("missing_feature", detail, column="model")
    return json_response(answers.answer_query(served, row))


async def predict_rows(request: Request) -> Response:
    """Score rows in JSON, or a file, which comes back as CSV or Parquet by `Accept`."""
    kind = media_type(request)
    if not is_json(kind) and kind not in VAGUE_TYPES:
        return await _score_file(request)
    service = service_of(request)
    body = json_body(request, service.limits)
    query = form_values(PredictRequest, query_pairs(request))
    text = await body.small()
    if kind in VAGUE_TYPES and not JSON_OBJECT.match(body.start()):
        detail = (
            "Send a JSON object with `rows`. A file goes in the multipart part `file`, "
            "or as the body with its own Content-Type, such as text/csv."
        )
        raise Refusal("unsupported_media_type", detail)
    if text is not None:
        fields, table = split_flat_json(text)
        options = validate(PredictRequest, query | fields)
        served = await _served(request, options.model)
        rows = answers.read_rows(served, text, table, service.limits)
        if answers.is_quick(served, len(text), len(rows.items), options.explain):
            return json_response(answers.answer_rows(served, rows, options))
    return await _score_in_helper(service, request, body, query)


async def _score_in_helper(
    service: Service, request: Request, body: Body, query: dict[str, Any]
) -> Response:
    async with service.scratch() as folder:
        path = folder / "body"
        await body.save(path)
        options, _ = await service.helpers.run(tasks.json_fields, path, PredictRequest, query)
        served = await _served(request, options.model)
        answer = partial(answers.answer_body, served, options, service.limits)
        return await helped_response(service, answer, path)


async def _score_file(request: Request) -> Response:
    service, kind = service_of(request), _wanted_format(request.headers.get("accept") or "*/*")
    if request.path_params:
        await _served(request, None)  # A wrong reference is refused before a long upload.
    async with received(request, ScoreFields, whole=True) as upload:
        served, target = await _served(request, upload.fields.model), upload.folder / "scores"
        scoring = service.helpers.run(
            tasks.score, served.model, upload.path, target, kind, upload.fields, service.limits
        )
        await while_connected(request, scoring)
        headers = {
            "Logitd-Model": served.id,
            "Content-Disposition": f'attachment; filename="scores.{kind}"',
        }
        return file_response(target, _FILE_TYPES[kind], headers)


def _wanted_format(accept: str) -> FileFormat:
    offers = [offer.strip() for offer in accept.lower().split(",") if not _REFUSED.search(offer)]
    for offer in offers:
        if "parquet" in offer or offer.startswith("text/csv"):
            return "parquet" if "parquet" in offer else "csv"
    if any(offer.startswith(("*/*", "text/*")) for offer in offers):
        return "csv"
    detail = f"A scored file comes back as {' or '.join(_FILE_TYPES.values())}. Accept one."
    raise Refusal("not_acceptable", detail)


async def _served(request: Request, given: str | None) -> ServedModel:
    """The model that the path names, or else the field `model`."""
    models, ref = service_of(request).models, request.path_params.get("ref", given)
    if not ref:
        raise Refusal("invalid_parameter", f"`model` is required. {REF_MEANING}")
    served = await models.get(ref)
    if given not in (None, ref) and (await models.get(given)).id != served.id:
        raise Refusal("invalid_parameter", "The path and `model` name different models. Send one.")
    return served


def _add_routes(path: str, suffix: str, in_path: list[openapi.Json]) -> None:
    named = {} if in_path else {"model": EXAMPLE_NAME}
    model = openapi.parameter("query", "model", REF_MEANING, EXAMPLE_NAME) | {"required": True}
    features = openapi.parameter(
        "query", "features", "One parameter for each feature.", EXAMPLE_ROW, type="object"
    )
    options = [
        {"in": "query", "name": name, "schema": json_schema(PredictRequest)["properties"][field]}
        for name, field in answers.QUERY_OPTIONS.items()
    ]
    router.get(
        path,
        name=f"predict_row{suffix}",
        response_model=OnePrediction,
        openapi_extra={"parameters": [*(in_path or [model]), features, *options]},
    )(predict_row)
    content = openapi.json_content(PredictRequest, {**named, "rows": [EXAMPLE_ROW]})
    content |= openapi.form_content(ScoreFields, "Score") | openapi.RAW_CONTENT
    router.post(
        path,
        name=f"predict_rows{suffix}",
        response_model=Predictions,
        responses=openapi.gives(*_FILE_TYPES.values()),
        openapi_extra=openapi.takes(content, in_path),
    )(predict_rows)


_add_routes("/predict", "", [])
_add_routes(
    "/models/{ref}/predict",
    "_with_model",
    [openapi.parameter("path", "ref", REF_MEANING, EXAMPLE_NAME)],
)
