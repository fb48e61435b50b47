"""Every error leaves as `application/problem+json`."""

from fastapi.exceptions import RequestValidationError
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from logitd.errors import Refusal
from logitd.schemas.problems import Problem
from logitd.store.files.folders import NO_ROOM, storage_full

PROBLEM_TYPE = "application/problem+json"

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


def problem_response(request: Request, problem: Problem) -> Response:
    body = problem.model_dump(exclude_none=True)
    if request.scope["path"].startswith("/v2"):
        body["error"] = problem.detail  # The one member that Open Inference clients read.
    return JSONResponse(body, problem.status, _HEADERS.get(problem.status), PROBLEM_TYPE)


async def handle_error(request: Request, error: Exception) -> Response:
    return problem_response(request, problem_of(error))
