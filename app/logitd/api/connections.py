"""Deadlines and limits for connections, of which uvicorn has only the keep-alive timeout.

Each connection checks itself now and then, so a request pays for no timer.
"""

import asyncio
from functools import cache
from http import HTTPStatus
from typing import cast

from logitd.api.immediate import ImmediateProtocol
from logitd.api.requests.bodies import TIMED_OUT
from logitd.schemas.problems import Code, Problem
from logitd.settings import Settings
from logitd.worker.descriptors import allow_more_files

_CHECKS = 4  # In each `idle_seconds`.
_MAX_HEAD_BYTES = 2**20
# To make room, a connection whose caller has been silent for this long may be ended early.
_EVICTION_SECONDS = 1
_DESCRIPTORS_EACH = 3  # An upload has its socket, its file and the lock on its folder.
_OTHER_DESCRIPTORS = 256


@cache
def connection_limit(wanted: int) -> int:
    """Raises this process's limit on open files as far as is needed and allowed."""
    files = allow_more_files(_DESCRIPTORS_EACH * wanted + _OTHER_DESCRIPTORS)
    return min(wanted, (files - min(_OTHER_DESCRIPTORS, files // 2)) // _DESCRIPTORS_EACH)


class HttpConnection(ImmediateProtocol):
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        settings: Settings = self.app_state["service"].store.settings
        self._idle_seconds = settings.idle_seconds
        self._silent_since = self._unread_since = self.loop.time()
        self._head_bytes = self._unread_bytes = 0
        self._answered: object = None  # The last request's scope, until more data arrives.
        self._timer = self.loop.call_later(self._idle_seconds / _CHECKS, self._check)
        if len(self.connections) > connection_limit(settings.max_connections):
            self._make_room()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._answered = None
        super().data_received(data)
        if not self._is_in_head():
            self._head_bytes, self._silent_since = 0, self.loop.time()
            return
        if not self._head_bytes:  # A head has one deadline, however slowly it trickles in.
            self._silent_since = self.loop.time()
        self._head_bytes += len(data)
        if self._head_bytes > _MAX_HEAD_BYTES:
            self._refuse("too_large", f"A request's headers may have {_MAX_HEAD_BYTES:,} bytes.")

    def on_response_complete(self) -> None:
        """`_check` stands in for the keep-alive timer that uvicorn would set here."""
        if self.pipeline or self.transport.is_closing():
            super().on_response_complete()
            return
        self.flow.resume_reading()
        self._answered, self._silent_since = self.scope, self.loop.time()

    def resume_writing(self) -> None:
        self._unread_bytes = 0
        super().resume_writing()

    def _check(self) -> None:
        now, unread = self.loop.time(), self.transport.get_write_buffer_size()
        self._timer = self.loop.call_later(self._idle_seconds / _CHECKS, self._check)
        if not unread or unread != self._unread_bytes:
            self._unread_bytes, self._unread_since = unread, now
        if not self._awaits_caller():
            self._silent_since = now
        is_kept_alive = self._answered is not None and self._answered is self.scope
        allowed = self.timeout_keep_alive if is_kept_alive else self._idle_seconds
        if now - self._unread_since > self._idle_seconds:
            self.transport.abort()  # The answer has begun, so no status can say why.
        elif now - self._silent_since > allowed:
            self._time_out()

    def _make_room(self) -> None:
        others = [cast(HttpConnection, each) for each in self.connections if each is not self]
        silent = [each for each in others if each._awaits_caller()]
        longest = min(silent, key=lambda each: each._silent_since, default=None)
        if longest and self.loop.time() - longest._silent_since > _EVICTION_SECONDS:
            longest._time_out()
        else:
            detail = "The server has all the connections that LOGITD_MAX_CONNECTIONS allows. Retry."
            self._refuse("unavailable", detail)

    def _is_in_head(self) -> bool:
        return self.scope is not None and "method" not in self.scope

    def _awaits_caller(self) -> bool:
        if self.transport.is_closing() or self.flow.read_paused:
            return False
        if self.cycle is None or self.cycle.response_complete:
            return not self.transport.get_write_buffer_size()
        return self.cycle.more_body and not self.cycle.waiting_for_100_continue

    def _time_out(self) -> None:
        if self._is_in_head():
            self._refuse("request_timeout", "The request's headers stopped short. Send it again.")
        elif self.cycle is None or self.cycle.response_complete or not self._wake_reader():
            self.transport.close()

    def _wake_reader(self) -> bool:
        """Whoever waits for the body answers 408. False if that has been tried already."""
        scope = cast(dict[str, object], self.cycle.scope)
        is_first, scope[TIMED_OUT] = TIMED_OUT not in scope, True
        self._silent_since = self.loop.time()
        self.cycle.keep_alive = False
        self.cycle.message_event.set()
        return is_first

    def _refuse(self, code: Code, detail: str) -> None:
        """For where there is no request yet to hand to the application."""
        problem = Problem.of(code, detail)
        body = problem.model_dump_json(exclude_none=True).encode()
        head = (
            f"HTTP/1.1 {problem.status} {HTTPStatus(problem.status).phrase}\r\n"
            f"content-type: application/problem+json\r\ncontent-length: {len(body)}\r\n"
            "retry-after: 1\r\nconnection: close\r\n\r\n"
        )
        self.transport.write(head.encode() + body)
        self.transport.close()
