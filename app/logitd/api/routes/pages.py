"""The web console and the API's own documents. They hold no data, so they need no key."""

from functools import cache
from pathlib import Path

from fastapi import APIRouter, FastAPI
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from logitd.api import openapi
from logitd.errors import Refusal

router = APIRouter(include_in_schema=False)

_STATIC = Path(__file__).parent.parent / "static"
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)


@router.get("/")
def console() -> Response:
    return static("index.html")


@router.get("/docs")
def docs() -> Response:
    return static("docs.html")


@router.get("/static/{name}")
def static(name: str) -> Response:
    path = {path.name: path for path in _STATIC.iterdir() if path.suffix in _TYPES}.get(name)
    if path is None:
        raise Refusal("not_found", "There is no such file.")
    headers = {"Content-Security-Policy": _POLICY, "Referrer-Policy": "no-referrer"}
    return Response(path.read_bytes(), headers=headers, media_type=_TYPES[path.suffix])


@router.get("/openapi.json")
def openapi_document(request: Request) -> Response:
    return JSONResponse(document_of(request.app))


@cache
def document_of(app: FastAPI) -> openapi.Json:
    return openapi.complete(app.openapi())
