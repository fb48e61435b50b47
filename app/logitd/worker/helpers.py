"""Processes that read, evaluate and score files, so that the API's event loop never stalls."""

import asyncio
import logging
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from logitd.errors import Refusal
from logitd.settings import Settings
from logitd.worker.children import Abandoned, Child, ChildLost, ResourceLimits

Result = TypeVar("Result")

_log = logging.getLogger(__name__)


class Helpers:
    """One process starts warm, and more as calls overlap, up to the `helpers` setting."""

    def __init__(self, settings: Settings) -> None:
        self._limits = ResourceLimits(
            settings.max_request_seconds, settings.max_request_memory, "request"
        )
        self._threads = ThreadPoolExecutor(settings.helpers, thread_name_prefix="helper")
        self._children = [Child(settings) for _ in range(settings.helpers)]
        self._idle = list(self._children)  # The last one used is the next: it is the warmest.
        self._closed = False
        self._warming = self._threads.submit(self._warm)

    async def run(
        self,
        function: Callable[..., Result],
        *args: Any,
        callback: Callable[[Any], Coroutine[Any, Any, Any]] | None = None,
    ) -> Result:
        """Call a module-level function in a helper. Cancelling the wait kills the helper.

        With `callback`, the function gets one more argument, which runs it in this event loop.
        """
        unwanted, loop = threading.Event(), asyncio.get_running_loop()
        blocking = callback and (
            lambda value: asyncio.run_coroutine_threadsafe(callback(value), loop).result()
        )
        call = self._threads.submit(self._call, function, args, unwanted, blocking)
        try:
            return await asyncio.wrap_future(call)
        finally:
            unwanted.set()

    def close(self) -> None:
        self._closed = True
        self._threads.shutdown(cancel_futures=True)
        for child in self._children:
            child.close()

    def _warm(self) -> None:
        with suppress(ChildLost):  # The first call will say so.
            self._idle[-1].warm()

    def _call(
        self,
        function: Callable[..., Result],
        args: tuple[Any, ...],
        unwanted: threading.Event,
        callback: Callable[[Any], Any] | None,
    ) -> Result:
        self._warming.result()
        child = self._idle.pop()
        try:
            return child.call(
                function, args, self._limits, lambda: self._closed or unwanted.is_set(), callback
            )
        except ChildLost:
            _log.error("a helper process died")
            raise Refusal("unavailable", "The process that read the file died. Retry.") from None
        except Abandoned:
            raise Refusal("unavailable", "The server is stopping. Retry shortly.") from None
        finally:
            self._idle.append(child)
