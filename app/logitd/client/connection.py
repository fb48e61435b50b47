"""Requests with retries, and answers turned into schemas or errors."""

import gc
import random
import ssl
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import chain, repeat
from typing import Any, TypeVar
from urllib.parse import quote

import httpx
from pydantic import BaseModel, ValidationError

from logitd.client.errors import ProblemError, Unreachable, error_of_response, foreign_answer
from logitd.schemas.base import Item, Page
from logitd.schemas.datasets import Dataset
from logitd.schemas.jobs import Job
from logitd.schemas.models import ModelInfo

Schema = TypeVar("Schema", bound=BaseModel)
Segment = str | Dataset | Job | ModelInfo
"""Of a path. An item stands for its id."""

CONNECT_SECONDS = 10
FIRST_PAUSE = 0.25
LONGEST_PAUSE = 60
NEVER_PROXIED = ("localhost", "127.0.0.1", "::1")
# Most callers read only the newest items, and the others are best served by few requests.
FIRST_PAGE_SIZES, LARGEST_PAGE = (60, 300), 1000

# After these the server has certainly done nothing, so any request may be sent again.
NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)
TURNED_AWAY = {408, 429}
# After these it may have, so only a request that does no harm twice is sent again.
MAYBE_SENT = (httpx.NetworkError, httpx.RemoteProtocolError)
MAYBE_DONE = {502, 503, 504}


class Connection:
    def __init__(self, url: str, key: str | None, timeout: float | None, retries: int) -> None:
        self._retries = retries
        try:
            base = httpx.URL(url if "://" in url else f"http://{url}")
            self._http = httpx.Client(
                base_url=base,
                # Loading certificates is slow. Plain HTTP gets a context that trusts no one.
                verify=base.scheme == "https" or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
                trust_env=base.host not in NEVER_PROXIED,
                headers={b"Authorization": f"Bearer {key.strip()}".encode()} if key else None,
                timeout=httpx.Timeout(timeout, connect=CONNECT_SECONDS),
            )
        except httpx.InvalidURL as error:
            raise Unreachable(f"The server's URL is not valid: {error}") from error

    def close(self) -> None:
        self._http.close()

    def get(self, schema: type[Schema], *path: Segment, **request: Any) -> Schema:
        return self.fetch(schema, "GET", *path, **request)

    def post(self, schema: type[Schema], *path: Segment, **request: Any) -> Schema:
        """For a request that does no harm twice."""
        return self.fetch(schema, "POST", *path, repeatable=True, **request)

    def items(self, schema: type[Page[Item]], path: str, **query: object) -> Iterator[Item]:
        """Every item of a list, the newest first. Pages are fetched as they are needed."""
        for limit in chain(FIRST_PAGE_SIZES, repeat(LARGEST_PAGE)):
            page = self.get(schema, path, params={**query, "limit": limit})
            yield from page.items
            if page.next is None:
                return
            query["cursor"] = page.next

    def fetch(self, schema: type[Schema], method: str, *path: Segment, **request: Any) -> Schema:
        with self.open(method, *path, **request) as response:
            content = response.read()
            try:
                with _collector_paused():
                    return schema.model_validate_json(content)
            except ValidationError as error:
                raise foreign_answer(response) from error

    def content(self, method: str, *path: Segment, **request: Any) -> bytes:
        with self.open(method, *path, **request) as response:
            return response.read()

    @contextmanager
    def open(
        self, method: str, *path: Segment, repeatable: bool = False, **request: Any
    ) -> Iterator[httpx.Response]:
        """A successful response, not yet read. `repeatable`: sending it twice does no harm."""
        if "params" in request:
            request["params"] = {k: v for k, v in request["params"].items() if v is not None}
        built = self._http.build_request(method, "/" + "/".join(map(_quoted, path)), **request)
        try:
            response, resent = self._send(built, repeatable or method == "GET")
            with closing(response):
                if not response.is_success:
                    response.read()
                    refusal = error_of_response(response)
                    if isinstance(refusal, ProblemError):
                        refusal.resent = resent
                    raise refusal
                yield response
        except httpx.RequestError as error:
            host = built.url.netloc.decode()
            raise Unreachable(f"No answer from logitd at {host}: {error}") from error

    def _send(self, request: httpx.Request, repeatable: bool) -> tuple[httpx.Response, bool]:
        """The response, and whether it took more than one try."""
        faults = NEVER_SENT + MAYBE_SENT if repeatable else NEVER_SENT
        statuses = TURNED_AWAY | MAYBE_DONE if repeatable else TURNED_AWAY
        for attempt in range(self._retries):
            pause = min(FIRST_PAUSE * 2**attempt, LONGEST_PAUSE) * random.uniform(0.75, 1)
            try:
                response = self._http.send(request, stream=True)
            except faults:
                time.sleep(pause)
                continue
            asked = _retry_after(response)
            if response.status_code not in statuses or asked > LONGEST_PAUSE:
                return response, attempt > 0
            response.close()
            time.sleep(max(pause, asked))
        return self._http.send(request, stream=True), self._retries > 0


def _quoted(segment: Segment) -> str:
    text = quote(segment if isinstance(segment, str) else segment.id, safe=":@")
    # httpx would resolve a segment of dots, and so reach another route than the one meant.
    return text if text.strip(".") else text.replace(".", "%2E")


def _retry_after(response: httpx.Response) -> int:
    seconds = response.headers.get("Retry-After", "")
    return int(seconds) if seconds.isdecimal() else 0


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Rows hold no cycles, yet making them sets off searches of the caller's whole heap.

    Reading 50,000 predictions would take half as long again, even where the heap is small.
    """
    # Only whoever found it running restarts it, so threads cannot leave it stopped.
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
