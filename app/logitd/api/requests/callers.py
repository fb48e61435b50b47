"""Work and waits that end when their caller has gone, or has lost its key."""

from asyncio import FIRST_COMPLETED, ensure_future, wait
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar

from starlette.requests import Request

from logitd.api.service import service_of
from logitd.errors import Refusal
from logitd.schemas.jobs import Job

Result = TypeVar("Result")

CHECK_KEY = "logitd.check_key"


def key_check(request: Request) -> Callable[[], object]:
    """Raises once the request's key would no longer be let in."""
    check: Callable[[], object] = request.scope[CHECK_KEY]
    return check


async def in_helper(
    request: Request,
    function: Callable[..., Result],
    *args: Any,
    size: int = 0,
    callback: Callable[[Any], Coroutine[Any, Any, Any]] | None = None,
) -> Result:
    """As `Helpers.run`, once the body has been read."""
    work = service_of(request).helpers.run(function, *args, size=size, callback=callback)
    return await _while_connected(request, work)


async def wait_for_job(request: Request, job: Job, seconds: float) -> Job:
    waiting = service_of(request).jobs.wait(job, seconds, key_check(request))
    return await _while_connected(request, waiting)


async def _while_connected(request: Request, work: Awaitable[Result]) -> Result:
    task, gone = ensure_future(work), ensure_future(_disconnect(request))
    try:
        await wait([task, gone], return_when=FIRST_COMPLETED)
        if not task.done():
            raise Refusal("malformed_request", "The connection closed before the answer.")
        return task.result()
    finally:
        task.cancel()
        gone.cancel()


async def _disconnect(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
