"""Processes that read, evaluate and score files, so that the API's event loop never stalls."""

import asyncio
import logging
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, InvalidStateError, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

from logitd.errors import Refusal
from logitd.serving.pools import SMALL_TABLE_BYTES
from logitd.settings import Settings
from logitd.worker.children import Abandoned, ChildLost
from logitd.worker.slots import Preempted, Slot, Slots

Result = TypeVar("Result")

# A large upload is costly to repeat, so it waits for a helper a second longer for each of these.
_BYTES_A_SECOND = 2**20
_CALLBACK_SECONDS = 60

_log = logging.getLogger(__name__)


@dataclass(eq=False)
class _Call:
    function: Callable[..., Any]
    args: tuple[Any, ...]
    callback: Callable[[Any], Any] | None
    size: int
    may_be_short: bool
    outcome: Future[Any] = field(default_factory=Future)
    """Never marked as running, so that it can be cancelled to the last."""


class Helpers:
    """One process starts warm, and more as calls overlap: the `helpers` setting, and an express."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._slots = Slots(settings, settings.helpers)
        self._threads = ThreadPoolExecutor(settings.helpers + 1, thread_name_prefix="helper")
        self._waiting: list[_Call] = []
        self._closed = False
        self._lock = threading.Lock()
        first = self._slots.take()
        assert first
        self._warming = self._threads.submit(first.child.warm)
        self._slots.release(first)

    async def run(
        self,
        function: Callable[..., Result],
        *args: Any,
        size: int = 0,
        callback: Callable[[Any], Coroutine[Any, Any, Any]] | None = None,
    ) -> Result:
        """Call a module-level function on `size` bytes. Cancelling the wait kills the helper.

        The function may be stopped and called again. With `callback`, it gets one more argument,
        which runs that in this event loop.
        """
        loop = asyncio.get_running_loop()

        def call_back(value: Any) -> Any:
            assert callback
            return asyncio.run_coroutine_threadsafe(callback(value), loop).result(_CALLBACK_SECONDS)

        work = (function, args, call_back if callback else None, size)
        may_be_short = size <= SMALL_TABLE_BYTES and self._settings.express_seconds > 0
        try:
            result: Result = await self._submit(_Call(*work, may_be_short))
        except Preempted:
            result = await self._submit(_Call(*work, may_be_short=False))
        return result

    def close(self) -> None:
        with self._lock:
            self._closed = True
        wait([self._warming])
        self._slots.close()
        self._threads.shutdown(wait=False)

    async def _submit(self, call: _Call) -> Any:
        with self._lock:
            self._waiting.append(call)
        self._start_waiting()
        outcome = asyncio.wrap_future(call.outcome)
        seconds = self._settings.helper_wait_seconds + call.size / _BYTES_A_SECOND
        try:
            await asyncio.wait([outcome], timeout=seconds)
            if self._withdraw(call):
                detail = "Every helper is busy with a file. Retry shortly, or raise LOGITD_HELPERS."
                raise Refusal("unavailable", detail)
            return await outcome
        finally:
            self._withdraw(call)
            outcome.cancel()

    def _withdraw(self, call: _Call) -> bool:
        """Whether it was still waiting."""
        with self._lock, suppress(ValueError):
            self._waiting.remove(call)
            return True
        return False

    def _start_waiting(self) -> None:
        with self._lock:
            if self._closed:
                return
            while self._waiting and (slot := self._slots.take()):
                self._threads.submit(self._call, self._waiting.pop(0), slot)
            short = [call for call in self._waiting if call.may_be_short]
            if short and (slot := self._slots.take(self._settings.express_seconds)):
                self._waiting.remove(smallest := min(short, key=lambda call: call.size))
                self._threads.submit(self._call, smallest, slot)

    def _call(self, call: _Call, slot: Slot) -> None:
        with suppress(InvalidStateError):  # The caller has gone.
            try:
                result = self._in_slot(call, slot)
            except Exception as error:
                call.outcome.set_exception(error)
            else:
                call.outcome.set_result(result)

    def _in_slot(self, call: _Call, slot: Slot) -> Any:
        def abandoned() -> bool:
            slot.check()
            return self._closed or call.outcome.cancelled()

        try:
            wait([self._warming])  # If that failed, so will this call, which says so.
            return slot.child.call(call.function, call.args, "request", abandoned, call.callback)
        except ChildLost:
            _log.error("a helper process died")
            raise Refusal("unavailable", "The process that read the file died. Retry.") from None
        except Preempted:
            raise
        except Abandoned:
            raise Refusal("unavailable", "The server is stopping. Retry shortly.") from None
        finally:
            self._slots.release(slot)
            self._start_waiting()
