"""What every request passes before its body is read, and after its answer is sent."""

import logging
import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from http import HTTPMethod
from random import getrandbits
from time import perf_counter
from typing import Any, NamedTuple

from fastapi.routing import APIRoute
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from logitd.api.middleware import metrics
from logitd.api.middleware.access import required_scope
from logitd.api.middleware.problems import problem_of, problem_response
from logitd.api.predicting import InputReader, predict_immediately
from logitd.api.requests.callers import CHECK_KEY
from logitd.api.responses import JSON_TYPE
from logitd.api.service import Service, service_of
from logitd.errors import Refusal
from logitd.schemas.base import suggestion
from logitd.schemas.keys import Scope as KeyScope
from logitd.schemas.problems import Problem
from logitd.serving.checks import field_names, refuse_unknown

Headers = list[tuple[bytes, bytes]]

_log = logging.getLogger(__name__)
_SAFETY_HEADERS = [(b"x-content-type-options", b"nosniff"), (b"cache-control", b"no-store")]
_JSON_HEADER = (b"content-type", JSON_TYPE.encode())
_REQUEST_ID = re.compile(rb"[\w.:-]{1,100}")
_METHODS = frozenset(method.value for method in HTTPMethod)


class DirectRoute(APIRoute):
    """A route that FastAPI documents but does not run: its endpoint takes the bare request.

    FastAPI's middleware and dependency solving cost more than a prediction does.
    """


@dataclass(slots=True)
class _Reply:
    """Adds the headers of every answer, and notes the status."""

    send: Send
    request_id: bytes
    status: int = 0

    def __call__(self, message: Message) -> Awaitable[None]:
        if message["type"] == "http.response.start":
            self.status = message["status"]
            message["headers"] = _common_headers(self.request_id) + message["headers"]
        return self.send(message)


class _Target(NamedTuple):
    route: APIRoute | None
    template: str
    needed: KeyScope | None
    read: InputReader | None = None


class Gateway:
    """`readers` are by endpoint, for those whose requests may be answered immediately."""

    def __init__(
        self, app: ASGIApp, routes: Sequence[APIRoute], readers: Mapping[Any, InputReader]
    ) -> None:
        self.app, self.routes = app, routes
        self._by_method: dict[str, list[tuple[re.Pattern[str], _Target]]] = {}
        for route in routes:
            template, read = route.path_format, readers.get(route.endpoint)
            for method in route.methods or ():
                target = _Target(route, template, required_scope(method, template), read)
                self._by_method.setdefault(method, []).append((route.path_regex, target))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        started = perf_counter()
        request = Request(scope, receive)
        service, headers = service_of(request), dict(scope["headers"])
        reply = _Reply(send, _request_id(headers.get(b"x-request-id")))
        method = "GET" if scope["method"] == "HEAD" else scope["method"]
        route, template, needed, _ = self._find(method, scope)
        try:
            scope[CHECK_KEY] = service.access.admit(needed, headers, scope["server"])
            if route is None:
                await self._unmatched(request, reply)
            elif isinstance(route, DirectRoute):
                response = await route.endpoint(request)
                await response(scope, receive, reply)
            else:
                _check_query(route, request)
                await self.app(scope, receive, reply)
        except Exception as error:
            await _fail(error, request, reply)
        finally:
            label = method if method in _METHODS else "other"
            _record(service, reply.request_id, label, template, reply.status, started)

    def immediate(self, scope: Scope) -> Callable[[bytes], tuple[Headers, bytes] | None] | None:
        """For a prediction, a call that takes its whole body and may give its answer."""
        target = self._find(scope["method"], scope)
        return partial(_answer_immediately, target, scope) if target.read else None

    def _find(self, method: str, scope: Scope) -> _Target:
        for pattern, target in self._by_method.get(method, ()):
            if found := pattern.match(scope["path"]):
                scope["path_params"] = found.groupdict()
                return target
        return _Target(None, "unmatched", required_scope(method, "unmatched"))

    async def _unmatched(self, request: Request, reply: _Reply) -> None:
        path = request.scope["path"]
        others = [route for route in self.routes if route.path_regex.match(path)]
        if not others:
            hint = suggestion(path, (route.path for route in self.routes))
            raise Refusal("not_found", f"There is no such route; /docs lists them.{hint}")
        allowed = ", ".join(sorted({method for route in others for method in route.methods or ()}))
        problem = Problem.of("method_not_allowed", f"This route takes {allowed}.")
        response = problem_response(request, problem)
        response.headers["Allow"] = allowed
        await response(request.scope, request.receive, reply)


def _answer_immediately(target: _Target, scope: Scope, body: bytes) -> tuple[Headers, bytes] | None:
    started, request = perf_counter(), Request(scope)
    service, headers = service_of(request), dict(scope["headers"])
    assert target.read
    try:
        service.access.admit(target.needed, headers, scope["server"])
        rows = target.read(request, body)
        content = rows and predict_immediately(request, rows)
    except Exception:
        return None  # `Gateway` will meet the same fault, and answer and log it.
    if not content:
        return None
    request_id = _request_id(headers.get(b"x-request-id"))
    _record(service, request_id, scope["method"], target.template, 200, started)
    length = b"content-length", b"%d" % len(content)
    return [*_common_headers(request_id), length, _JSON_HEADER], content


def _common_headers(request_id: bytes) -> Headers:
    return [(b"x-request-id", request_id), *_SAFETY_HEADERS]


def _record(
    service: Service, request_id: bytes, method: str, template: str, status: int, started: float
) -> None:
    seconds = perf_counter() - started
    metrics.record(method, template, status, seconds)
    service.log.add(request_id, method, template, status, seconds)


def _check_query(route: APIRoute, request: Request) -> None:
    """FastAPI ignores an unknown parameter, so `DELETE /models/churn?version=1` would go ahead."""
    if not route.include_in_schema or "requestBody" in (route.openapi_extra or {}):
        return  # A page may be linked to with any query, and an upload's holds its fields.
    known: list[str] = []
    for parameter in route.dependant.query_params:
        schema: Any = parameter.field_info.annotation
        known += field_names(schema) if hasattr(schema, "model_fields") else [parameter.alias]
    refuse_unknown(request.query_params, known)


def _request_id(given: bytes | None) -> bytes:
    """The caller's own, if it is plain enough to repeat in a header and a log."""
    return given if given and _REQUEST_ID.fullmatch(given) else b"%016x" % getrandbits(64)


async def _fail(error: Exception, request: Request, reply: _Reply) -> None:
    problem = problem_of(error)
    if problem.code == "internal_error":
        extra = {"request_id": reply.request_id.decode()}
        _log.error("request failed", exc_info=error, extra=extra)
    if not reply.status:
        await problem_response(request, problem)(request.scope, request.receive, reply)
