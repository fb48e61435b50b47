"""The web console and the API's own documents. They hold no data, so they need no key."""

from functools import cache
from pathlib import Path
from string import Template

from fastapi import APIRouter, FastAPI
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response

from logitd.api import openapi
from logitd.errors import Refusal

router = APIRouter(include_in_schema=False)

_STATIC = Path(__file__).parent.parent / "static"
_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_HEADERS = {"Content-Security-Policy": _POLICY, "Referrer-Policy": "no-referrer"}


@router.get("/")
def console() -> Response:
    return _page("app.js")


@router.get("/docs")
def docs() -> Response:
    return _page("pages/docs.js")


@router.get("/static/{name:path}")
def static(name: str) -> Response:
    if (path := _files().get(name)) is None:
        raise Refusal("not_found", "There is no such file.")
    return Response(path.read_bytes(), headers=_HEADERS, media_type=_TYPES[path.suffix])


@router.get("/openapi.json")
def openapi_document(request: Request) -> Response:
    return JSONResponse(document_of(request.app))


@cache
def document_of(app: FastAPI) -> openapi.Json:
    return openapi.complete(app.openapi())


@cache
def _files() -> dict[str, Path]:
    """A name is looked up here and never joined to a path, so none can leave the folder."""
    found = (path for path in _STATIC.rglob("*") if path.suffix in _TYPES)
    return {path.relative_to(_STATIC).as_posix(): path for path in found}


def _page(script: str) -> Response:
    """The pages share one frame, which their script fills."""
    frame = Template((_STATIC / "page.html").read_text(encoding="utf-8"))
    return HTMLResponse(frame.substitute(script=script), headers=_HEADERS)
