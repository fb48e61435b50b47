"""Datasets in S3, as `DATASET/FILE` under a prefix. The usual `AWS_*` variables configure it.

How long a transfer may take depends on its size and on the link. So the deadline is on the
endpoint instead: while a call lasts, the endpoint must keep answering a small request.
"""

import asyncio
import logging
import math
import os
import re
import threading
import time
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from contextlib import suppress
from datetime import timedelta
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

from obstore.exceptions import BaseError
from obstore.store import S3Store

from logitd.errors import Refusal
from logitd.store.breaker import Breaker

Result = TypeVar("Result")

PARALLEL_FILES = 4
# For a connection that is lost while others work.
READ_SECONDS = 60
REPORT_SECONDS = 5
PROBE_OBJECT = "probe"

# Given any client option, obstore no longer reads these from the environment for itself.
_CLIENT_VARIABLES = ("allow_http", "proxy_url", "proxy_ca_certificate", "proxy_excludes")
_ENDPOINT_VARIABLES = ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT")
# obstore has S3's answer only in the text of its errors.
_STATUS = re.compile(r"status code: (\d{3})")
_CODE = re.compile(r"<Code>(\w+)</Code>")
_PASSING = {"408", "409", "429", "RequestTimeout", "ExpiredToken", "NoSuchUpload"}
_REMEDIES = {
    "301": "Set AWS_REGION to the bucket's region.",
    "403": "Check the keys, and allow s3:ListBucket, s3:GetObject, s3:PutObject, s3:DeleteObject.",
    "404": "Make the bucket, or correct LOGITD_STORE_URL and AWS_ENDPOINT_URL.",
}

_log = logging.getLogger(__name__)


class Bucket:
    def __init__(self, url: str, timeout: float) -> None:
        self.url = url
        self._timeout = timeout
        self._breaker = Breaker(lambda: _finish(self._ping(timeout / 4)))
        self._report_at = 0.0
        self._store = _connect(url)

    def check(self) -> None:
        """Use each permission once. Other processes may be doing the same."""
        self._report_at = math.inf  # The caller reports.
        try:
            self.names(PROBE_OBJECT)
            self._call(lambda: self._store.put_async(PROBE_OBJECT, b"logitd"))
            with suppress(FileNotFoundError):
                self._call(lambda: self._store.get_range_async(PROBE_OBJECT, start=0, end=1))
            self._call(lambda: self._store.delete_async([PROBE_OBJECT]))
        finally:
            self._report_at = 0.0

    def upload(self, dataset: str, paths: list[Path]) -> None:
        puts = [partial(self._store.put_async, f"{dataset}/{path.name}", path) for path in paths]
        self._call(lambda: _several(puts))

    def download(self, dataset: str, paths: list[Path]) -> None:
        """Each path gets the object of its name, or stays absent if there is none."""
        self._call(lambda: _several(partial(self._get, dataset, path) for path in paths))

    def names(self, dataset: str) -> list[str]:
        items = self._call(lambda: self._store.list(dataset).collect_async())
        return [item["path"].partition("/")[2] for item in items]

    def remove(self, dataset: str) -> None:
        paths = [f"{dataset}/{name}" for name in self.names(dataset)]
        self._call(lambda: self._store.delete_async(paths))

    async def _get(self, dataset: str, path: Path) -> None:
        try:
            found = await self._store.get_async(f"{dataset}/{path.name}")
        except FileNotFoundError as error:
            if _answer(error)[1] in ("NoSuchKey", ""):
                return
            raise
        with path.open("wb") as file:
            async for chunk in found.stream():
                file.write(chunk)

    def _call(self, work: Callable[[], Awaitable[Result]]) -> Result:
        try:
            if not self._breaker.allows():
                raise _store_away()
            return _finish(self._while_answering(work))
        except TimeoutError as error:
            self._breaker.trip()
            self._report(reason="It does not answer.")
            raise _store_away() from error
        except (BaseError, FileNotFoundError) as error:
            status, code = _answer(error)
            if isinstance(error, FileNotFoundError) and (not status or code == "NoSuchKey"):
                raise
            # The first line names the endpoint and an object, never a key or a cell.
            reason = str(error).partition("\n")[0].partition("<")[0]
            self._report(code=code or status, reason=reason)
            raise _refusal(status, code) from error

    def _report(self, **facts: str) -> None:
        if time.monotonic() > self._report_at:  # Waiting jobs try several times a second.
            self._report_at = time.monotonic() + REPORT_SECONDS
            _log.warning("the file store failed", extra=facts)

    async def _while_answering(self, work: Callable[[], Awaitable[Result]]) -> Result:
        task, watch = asyncio.ensure_future(work()), asyncio.create_task(self._watch())
        try:
            await asyncio.wait([task, watch], return_when=asyncio.FIRST_COMPLETED)
            if not task.done():
                await watch
            return task.result()
        finally:
            task.cancel()
            watch.cancel()

    async def _watch(self) -> None:
        while True:
            await asyncio.sleep(self._timeout / 4)
            await self._ping(self._timeout * 3 / 4)

    async def _ping(self, seconds: float) -> None:
        with suppress(BaseError, FileNotFoundError):  # Any answer will do.
            await asyncio.wait_for(self._store.head_async(PROBE_OBJECT), seconds)


def _connect(url: str) -> S3Store:
    given = {name: os.environ.get(f"AWS_{name.upper()}") for name in _CLIENT_VARIABLES}
    options: Any = {name: value for name, value in given.items() if value}
    plain = options.get("allow_http", "").lower() in ("true", "1", "yes", "y", "on")
    for name in _ENDPOINT_VARIABLES:
        endpoint = os.environ.get(name, "https://").lower()
        if not endpoint.startswith(("https://", "http://") if plain else "https://"):
            detail = f"{name} must begin with https://, or with http:// if AWS_ALLOW_HTTP is true."
            raise Refusal("misconfigured", detail)
    # The default timeout covers a whole download, however large.
    options |= {"timeout": timedelta(hours=6), "read_timeout": timedelta(seconds=READ_SECONDS)}
    retries: Any = {"max_retries": 3, "retry_timeout": timedelta(seconds=15)}
    try:
        return S3Store.from_url(url, client_options=options, retry_config=retries)
    except (BaseError, ValueError):  # The message may quote a proxy's password.
        detail = "LOGITD_STORE_URL or an AWS_* variable has a value that is not accepted."
        raise Refusal("misconfigured", detail) from None


def _answer(error: Exception) -> tuple[str, str]:
    """S3's status and error code. Either may be empty."""
    if "redirect without LOCATION" in (text := str(error)):
        return "301", "PermanentRedirect"
    status, code = _STATUS.search(text), _CODE.search(text)
    return status[1] if status else "", code[1] if code else ""


def _refusal(status: str, code: str) -> Refusal:
    if not status.startswith(("3", "4")) or {status, code} & _PASSING:
        return _store_away()
    remedy = _REMEDIES.get(status, "Check LOGITD_STORE_URL and the AWS_* variables.")
    answer = f"{status} {code}".strip()
    return Refusal("misconfigured", f"The file store answers {answer}. {remedy}")


def _store_away() -> Refusal:
    return Refusal("unavailable", "The file store cannot be reached. Retry shortly.")


async def _several(calls: Iterable[Callable[[], Awaitable[object]]]) -> None:
    waiting = iter(calls)

    async def work() -> None:
        for call in waiting:
            await call()

    try:
        async with asyncio.TaskGroup() as group:
            for _ in range(PARALLEL_FILES):
                group.create_task(work())
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None


def _finish(work: Coroutine[Any, Any, Result]) -> Result:
    return asyncio.run_coroutine_threadsafe(work, _loop()).result()


@cache
def _loop() -> asyncio.AbstractEventLoop:
    """Only obstore's asynchronous calls can be cancelled. The thread does not hold up an exit."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="s3", daemon=True).start()
    return loop
