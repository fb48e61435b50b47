"""What every request passes before its body is read, and after its answer is sent."""

import logging
import re
from collections.abc import Awaitable, Sequence
from dataclasses import dataclass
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
from logitd.api.requests.callers import CHECK_KEY
from logitd.api.service import service_of
from logitd.errors import Refusal
from logitd.schemas.base import suggestion
from logitd.schemas.keys import Scope as KeyScope
from logitd.schemas.problems import Problem
from logitd.serving.checks import field_names, refuse_unknown

_log = logging.getLogger(__name__)
_SAFETY_HEADERS = [(b"x-content-type-options", b"nosniff"), (b"cache-control", b"no-store")]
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
            own = [(b"x-request-id", self.request_id), *_SAFETY_HEADERS]
            message["headers"] = own + message["headers"]
        return self.send(message)


class _Target(NamedTuple):
    route: APIRoute | None
    template: str
    needed: KeyScope | None


class Gateway:
    def __init__(self, app: ASGIApp, routes: Sequence[APIRoute]) -> None:
        self.app, self.routes = app, routes
        self._by_method: dict[str, list[tuple[re.Pattern[str], _Target]]] = {}
        for route in routes:
            template = route.path_format
            for method in route.methods or ():
                target = _Target(route, template, required_scope(method, template))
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
        route, template, needed = self._find(method, scope)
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
            seconds = perf_counter() - started
            metrics.record(label, template, reply.status, seconds)
            service.log.add(reply.request_id, label, template, reply.status, seconds)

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
