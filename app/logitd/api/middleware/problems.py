"""Every error leaves as an RFC 9457 problem."""

from fastapi.exceptions import RequestValidationError
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from logitd.errors import Refusal
from logitd.schemas.problems import Problem
from logitd.store.files.folders import NO_ROOM, storage_full

_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "5"},
    503: {"Retry-After": "1"},
}


def problem_of(error: Exception) -> Problem:
    match error:
        case Refusal():
            return error.problem()
        case RequestValidationError():
            fault = error.errors()[0]
            reason = fault["msg"].removeprefix("Value error, ")
            return Problem.of("invalid_parameter", f"`{fault['loc'][1]}` is refused: {reason}.")
        case OSError() if error.errno in NO_ROOM:
            return storage_full().problem()
    detail = "This is a fault in logitd. Its log has more under the answer's X-Request-Id."
    return Problem.of("internal_error", detail)


def problem_type(path: str) -> str:
    """KServe's client reads no error of any other type than plain JSON."""
    return "application/json" if path.startswith("/v2") else "application/problem+json"


def problem_response(request: Request, problem: Problem) -> Response:
    body, path = problem.model_dump(exclude_none=True), request.scope["path"]
    if path.startswith("/v2"):
        body["error"] = problem.detail  # The one member that Open Inference clients read.
    return JSONResponse(body, problem.status, _HEADERS.get(problem.status), problem_type(path))


async def handle_error(request: Request, error: Exception) -> Response:
    return problem_response(request, problem_of(error))
