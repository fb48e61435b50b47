"""Request bodies: a small one in memory, a large one block by block, and neither past its limit."""

import re
from asyncio import FIRST_COMPLETED, ensure_future, wait
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import NamedTuple, TypeVar

from starlette.requests import Request

from logitd.errors import Refusal
from logitd.schemas.limits import Limits
from logitd.serving import pools

Result = TypeVar("Result")

FORM_TYPE = "application/x-www-form-urlencoded"
# curl and browsers give these labels to whatever they are not told the type of.
VAGUE_TYPES = frozenset([FORM_TYPE, "text/plain", ""])
JSON_OBJECT = re.compile(rb"(?:\xef\xbb\xbf)?\s*\{")
SMALL_BODY = 2**20  # Decoding this much holds the event loop for a few milliseconds.
_DRAINED_BYTES = 4 * SMALL_BODY


class SizeLimit(NamedTuple):
    size: int
    advice: str

    def check(self, size: int, allowance: int = 0) -> None:
        if size > self.size + allowance:
            raise Refusal("too_large", f"The limit is {self.size:,} bytes. {self.advice}")


def upload_limit(limits: Limits) -> SizeLimit:
    advice = "Compress the file with gzip, send Parquet, or raise LOGITD_MAX_UPLOAD_SIZE."
    return SizeLimit(limits.max_upload_size, advice)


def json_limit(limits: Limits) -> SizeLimit:
    if limits.max_upload_size < limits.max_json_size:
        return upload_limit(limits)
    advice = "Send the rows as a CSV, Parquet or JSON Lines file, or raise LOGITD_MAX_JSON_SIZE."
    return SizeLimit(limits.max_json_size, advice)


def header(request: Request, name: bytes) -> str:
    """Empty if it is absent. Starlette's own look-up is slow for one that is."""
    for key, value in request.scope["headers"]:
        if key == name:
            return str(value, "latin-1")
    return ""


def media_type(request: Request) -> str:
    return header(request, b"content-type").partition(";")[0].strip().lower()


def is_json(kind: str) -> bool:
    return kind.endswith(("/json", "+json"))


def json_body(request: Request, limits: Limits) -> "Body":
    if header(request, b"content-encoding") not in ("", "identity"):
        detail = "A JSON body cannot be compressed. Send it plain, or send a gzip file as `file`."
        raise Refusal("unsupported_media_type", detail)
    return Body(request, json_limit(limits))


class Body:
    """`allowance` is for what wraps the limited content, such as a form's boundaries."""

    def __init__(self, request: Request, limit: SizeLimit, allowance: int = 0) -> None:
        self._receive = request.receive
        self._limit = limit
        self._allowance = allowance
        self._chunks: list[bytes] = []
        self._size = 0
        self._more = True
        limit.check(int(header(request, b"content-length") or 0), allowance)

    async def small(self) -> bytes | None:
        """The whole body, if it is small. Either way, `drain` still gives all of it."""
        await self._fill(SMALL_BODY)
        return b"".join(self._chunks) if self._size <= SMALL_BODY else None

    async def start(self) -> bytes:
        """Enough of the body to tell what it is."""
        await self._fill(SMALL_BODY)
        return b"".join(self._chunks)

    async def drain(self, consume: Callable[[bytes], object]) -> None:
        """Hands over each chunk, in a thread, since a busy disk may make `consume` wait.

        The next chunks arrive meanwhile.
        """
        await self._fill(_DRAINED_BYTES)
        while self._chunks:
            chunks, self._chunks = self._chunks, []
            consuming = ensure_future(pools.DISK.run(list, map(consume, chunks)))
            try:
                await self._fill(self._size + _DRAINED_BYTES)
            finally:
                await consuming

    async def save(self, path: Path) -> None:
        with path.open("wb") as file:
            await self.drain(file.write)

    async def _fill(self, size: int) -> None:
        while self._more and self._size <= size:
            message = await self._receive()
            if message["type"] == "http.disconnect":
                raise Refusal("malformed_request", "The connection closed before the body ended.")
            self._more = message.get("more_body", False)
            self._chunks.append(message["body"])
            self._size += len(message["body"])
            self._limit.check(self._size, self._allowance)


async def while_connected(request: Request, work: Awaitable[Result]) -> Result:
    """For after the body is read. Work that nobody waits for any more gives up its helper."""
    task, gone = ensure_future(work), ensure_future(request.receive())
    try:
        await wait([task, gone], return_when=FIRST_COMPLETED)
        if not task.done():
            raise Refusal("malformed_request", "The connection closed before the answer.")
        return task.result()
    finally:
        task.cancel()
        gone.cancel()
