"""Request bodies: a small one in memory, a large one block by block, and neither past its limit."""

import re
from asyncio import ensure_future
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from starlette.requests import Request

from logitd.api.requests.callers import key_check
from logitd.errors import Refusal
from logitd.schemas.limits import Limits
from logitd.serving import pools

FORM_TYPE = "application/x-www-form-urlencoded"
# curl and browsers give these labels to whatever they are not told the type of.
VAGUE_TYPES = frozenset([FORM_TYPE, "text/plain", ""])
JSON_OBJECT = re.compile(rb"(?:\xef\xbb\xbf)?\s*\{")
SMALL_BODY = 2**20  # Decoding this much holds the event loop for a few milliseconds.
TIMED_OUT = "logitd.timed_out"  # The connection puts this in the scope.

_READ_AHEAD = 4 * 2**20
# Once all bodies together hold this much, each keeps no more than the second, and goes to disk.
_HELD_BY_ALL, _ALWAYS_HELD = 32 * 2**20, 2**16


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


def json_body(request: Request, limits: Limits) -> "RequestBody":
    _refuse_compressed(request)
    return RequestBody(request, json_limit(limits))


def whole_json(request: Request, limits: Limits, body: bytes) -> bytes:
    """The checks of `json_body`, for a body that has already been read."""
    _refuse_compressed(request)
    json_limit(limits).check(len(body))
    return body


def _refuse_compressed(request: Request) -> None:
    if header(request, b"content-encoding") not in ("", "identity"):
        detail = "A JSON body cannot be compressed. Send it plain, or send a gzip file as `file`."
        raise Refusal("unsupported_media_type", detail)


class RequestBody:
    """`allowance` is for what wraps the limited content, such as a form's boundaries."""

    _held_by_all = 0

    def __init__(self, request: Request, limit: SizeLimit, allowance: int = 0) -> None:
        self._held = self._size = 0
        self._request = request
        self._limit = limit
        self._allowance = allowance
        self._chunks: list[bytes] = []
        self._more = True
        self._declared = int(header(request, b"content-length") or 0)
        limit.check(self._declared, allowance)

    def __del__(self) -> None:
        RequestBody._held_by_all -= self._held

    async def small(self) -> bytes | None:
        """The whole body, if it may stay in memory. Either way, `drain` still gives all of it."""
        while self._declared <= SMALL_BODY and self._has_room(SMALL_BODY):
            if not self._more:
                return b"".join(self._chunks)
            await self._receive()
        return None

    async def start(self) -> bytes:
        """Enough of the body to tell what it is."""
        while self._more and self._size <= _ALWAYS_HELD:
            await self._receive()
        return b"".join(self._chunks)

    async def drain(self, consume: Callable[[bytes], object]) -> None:
        """Hands over each chunk, in a thread, since a busy disk may make `consume` wait.

        The next chunks arrive meanwhile. A body that pauses is left holding no memory.
        """
        consuming = ensure_future(self._consume(consume))
        try:
            while self._more:
                if not self._has_room(_READ_AHEAD):
                    await consuming
                await self._receive()
                if consuming.done():
                    consuming.result()
                    consuming = ensure_future(self._consume(consume))
        finally:
            await consuming

    async def save(self, path: Path) -> None:
        with path.open("wb") as file:
            await self.drain(file.write)

    def _has_room(self, most: int) -> bool:
        return self._held <= (most if RequestBody._held_by_all <= _HELD_BY_ALL else _ALWAYS_HELD)

    def _hold(self, size: int) -> None:
        self._held += size
        RequestBody._held_by_all += size

    async def _consume(self, consume: Callable[[bytes], object]) -> None:
        while self._chunks:
            chunks, self._chunks = self._chunks, []
            await pools.DISK.run(list, map(consume, chunks))
            self._hold(-sum(map(len, chunks)))

    async def _receive(self) -> None:
        message = await self._request.receive()
        if TIMED_OUT in self._request.scope:
            detail = "The body stopped arriving (LOGITD_IDLE_SECONDS). Send the request again."
            raise Refusal("request_timeout", detail)
        if message["type"] == "http.disconnect":
            raise Refusal("malformed_request", "The connection closed before the body ended.")
        self._more = message.get("more_body", False)
        self._chunks.append(message["body"])
        self._size += len(message["body"])
        self._hold(len(message["body"]))
        self._limit.check(self._size, self._allowance)
        if not self._more:
            key_check(self._request)()  # A body may take hours, and the key be revoked meanwhile.
