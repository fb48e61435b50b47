"""Reading a model's stored report, which for a thousand classes has over ten megabytes.

A few threads do all of it, since each keeps the memory that it has once needed.
"""

from collections.abc import Callable

from starlette.responses import Response

from logitd.api.responses import JSON_TYPE, file_response, json_response
from logitd.api.service import Service
from logitd.serving import pools
from logitd.store import models

_MOST_HELD = 2**20


async def finding(service: Service, ref: str, part: models.ReportPart) -> bytes:
    return await pools.REPORTS.run(models.finding, service.store, ref, part)


async def report_response(service: Service, read: Callable[[], bytes]) -> Response:
    """A large answer waits for its caller on disk."""

    def respond() -> Response:
        if len(content := read()) <= _MOST_HELD:
            return json_response(content)
        with service.store.files.scratch() as folder:
            (path := folder / "answer").write_bytes(content)
            return file_response(path, JSON_TYPE)

    return await pools.REPORTS.run(respond)
