"""Predictions: one row in a query, many in JSON, or a whole file."""

import json
import re
from functools import partial
from pathlib import Path
from typing import Any

from fastapi import APIRouter
from starlette.requests import Request
from starlette.responses import Response

from logitd.api import openapi
from logitd.api.middleware.gateway import DirectRoute
from logitd.api.predicting import (
    InputReader,
    check_model_in_path,
    predict,
    predict_body,
    predict_in_helper,
    requested_model,
)
from logitd.api.requests.bodies import (
    JSON_OBJECT,
    VAGUE_TYPES,
    is_json,
    json_body,
    media_type,
    whole_json,
)
from logitd.api.requests.forms import form_values, query_pairs
from logitd.api.requests.uploads import received
from logitd.api.responses import file_response
from logitd.api.routes.parameters import EXAMPLE_NAME, EXAMPLE_ROW, REF_MEANING
from logitd.api.service import service_of
from logitd.errors import Refusal
from logitd.schemas.bodies import SCORE_TYPES, FileFormat, ScoreFields
from logitd.schemas.predictions import OnePrediction, Predictions, PredictRequest
from logitd.serving.checks import json_schema
from logitd.serving.rows import QUERY_OPTIONS, JsonRows, QueryRow
from logitd.serving.scoring import TableFile

router = APIRouter(tags=["Predict"], route_class=DirectRoute)

# nginx refuses an answer whose headers pass 4 kB.
_SUMMARY_BYTES = 2_000
_REFUSED = re.compile(r";\s*q=0(\.0*)?\s*$")


async def predict_row(request: Request) -> Response:
    """Score one row, given as a query parameter for each feature."""
    return await predict(request, _query_row(request))


async def predict_rows(request: Request) -> Response:
    """Score rows in JSON, or a file, which comes back as CSV or Parquet by `Accept`."""
    kind = media_type(request)
    if not is_json(kind) and kind not in VAGUE_TYPES:
        return await _score_file(request)
    limits = service_of(request).limits
    body, query = json_body(request, limits), _query_options(request)
    if kind in VAGUE_TYPES and not JSON_OBJECT.match(await body.start()):
        detail = (
            "Send a JSON object with `rows`. A file goes in the multipart part `file`, "
            "or as the body with its own Content-Type, such as text/csv."
        )
        raise Refusal("unsupported_media_type", detail)
    return await predict_body(request, body, partial(JsonRows, query, limits))


def _query_row(request: Request, body: bytes = b"") -> QueryRow:
    return QueryRow(query_pairs(request), not request.path_params)


def _json_rows(request: Request, body: bytes) -> JsonRows | None:
    if not is_json(media_type(request)):
        return None
    limits = service_of(request).limits
    return JsonRows(_query_options(request), limits, whole_json(request, limits, body))


READERS: dict[object, InputReader] = {predict_row: _query_row, predict_rows: _json_rows}


def _query_options(request: Request) -> dict[str, Any]:
    pairs = query_pairs(request)
    return form_values(PredictRequest, pairs) if pairs else {}


async def _score_file(request: Request) -> Response:
    limits = service_of(request).limits
    kind = _wanted_format(request.headers.get("accept") or "*/*")
    await check_model_in_path(request)
    async with received(request, ScoreFields, whole=True) as upload:
        await requested_model(request, upload.fields.model)
        rows = TableFile(upload.path, upload.folder / "scores", kind, upload.fields, limits)
        model, scores = await predict_in_helper(request, rows, upload.folder, upload.size)
        headers = {
            "Logitd-Model": model,
            "Logitd-Summary": _summary_header(rows.summary),
            "Content-Disposition": f'attachment; filename="scores.{kind}"',
        }
        return file_response(scores, SCORE_TYPES[kind], headers)


def _summary_header(path: Path) -> str:
    summary = json.loads(path.read_bytes())
    while len(header := json.dumps(summary)) > _SUMMARY_BYTES:
        summary["warnings"].pop()
    return header


def _wanted_format(accept: str) -> FileFormat:
    offers = [offer.strip() for offer in accept.lower().split(",") if not _REFUSED.search(offer)]
    for offer in offers:
        if "parquet" in offer or offer.startswith("text/csv"):
            return "parquet" if "parquet" in offer else "csv"
    if any(offer.startswith(("*/*", "text/*")) for offer in offers):
        return "csv"
    detail = f"A scored file comes back as {' or '.join(SCORE_TYPES.values())}. Accept one."
    raise Refusal("not_acceptable", detail)


def _add_routes(path: str, suffix: str, in_path: list[openapi.Json]) -> None:
    named = {} if in_path else {"model": EXAMPLE_NAME}
    model = openapi.parameter("query", "model", REF_MEANING, EXAMPLE_NAME) | {"required": True}
    features = openapi.parameter(
        "query", "features", "One parameter for each feature.", EXAMPLE_ROW, type="object"
    )
    options = [
        {"in": "query", "name": name, "schema": json_schema(PredictRequest)["properties"][field]}
        for name, field in QUERY_OPTIONS.items()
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
        responses=openapi.gives(*SCORE_TYPES.values()),
        openapi_extra=openapi.takes(content, in_path),
    )(predict_rows)


_add_routes("/predict", "", [])
_add_routes(
    "/models/{ref}/predict",
    "_with_model",
    [openapi.parameter("path", "ref", REF_MEANING, EXAMPLE_NAME)],
)
