"""A log line for each request, shaped as those of `logitd.logs`.

The `logging` module costs more for one record than a prediction does, so these lines are
formatted here and written several at a time.
"""

import asyncio
import logging
import os
import select
import sys
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from time import time_ns

_FLUSH_SECONDS = 0.05


class RequestLog:
    def __init__(self) -> None:
        logger = logging.getLogger("logitd.access")
        self._enabled = logger.isEnabledFor(logging.INFO)
        self._common = f'"level": "info", "logger": "{logger.name}", "pid": {os.getpid()}'
        self._pending = ""
        self._timer: asyncio.TimerHandle | None = None

    def add(self, request_id: bytes, method: str, route: str, status: int, seconds: float) -> None:
        """No text may need escaping. `route` is the path's template, with no caller's values."""
        if not self._enabled:
            return
        second, millisecond = divmod(time_ns() // 1_000_000, 1_000)
        line = (
            f'{{"time": "{_clock(second)}.{millisecond:03}+00:00", {self._common}, '
            f'"message": "request", "request_id": "{request_id.decode()}", "method": "{method}", '
            f'"route": "{route}", "status": {status}, "ms": {seconds * 1_000:.2f}}}\n'
        )
        # A longer write to a pipe could be interleaved with another process's.
        if len(self._pending) + len(line) > select.PIPE_BUF:
            self._write()
        if self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(_FLUSH_SECONDS, self.flush)
        self._pending += line

    def flush(self) -> None:
        self._timer = None
        self._write()

    def _write(self) -> None:
        lines, self._pending = self._pending, ""
        with suppress(OSError):  # A full disk or a closed pipe must not fail a request.
            os.write(sys.stderr.fileno(), lines.encode())


@lru_cache(maxsize=1)
def _clock(second: int) -> str:
    return datetime.fromtimestamp(second, UTC).strftime("%Y-%m-%dT%H:%M:%S")
