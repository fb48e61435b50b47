"""A small prediction that arrives in one read is answered as soon as it is parsed.

For a single row, a task and the ASGI messages would take a quarter of the time. Whatever does not
succeed here, for any reason, is handed to uvicorn as if it had only just been parsed.
"""

from collections.abc import Callable
from typing import cast
from urllib.parse import unquote

from httptools import parse_url
from starlette.types import Scope
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from logitd.api.middleware.gateway import Gateway, Headers

# Past this there is little to gain, and a body that is handed over is decoded twice.
_MOST_BYTES = 2**14


class ImmediateProtocol(HttpToolsProtocol):
    _may_hold = False
    _answer: Callable[[bytes], tuple[Headers, bytes] | None] | None = None
    """Set while a request is held back from uvicorn."""
    _body = b""

    def data_received(self, data: bytes) -> None:
        self._may_hold = len(data) <= _MOST_BYTES
        super().data_received(data)
        if self._answer:  # The rest of its body is still to come.
            self._hand_over()

    def on_headers_complete(self) -> None:
        if self._may_hold and self._is_ready():
            self._may_hold = False  # Pipelined requests must take turns with other callers'.
            url, scope = parse_url(self.url), cast(Scope, self.scope)
            scope["method"] = self.parser.get_method().decode("ascii")
            scope["path"] = unquote(url.path.decode("ascii"))
            scope["query_string"] = url.query or b""
            self._answer = cast(Gateway, self.app).immediate(scope)
        if not self._answer:
            super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        if self._answer:
            self._body += body
        else:
            super().on_body(body)

    def on_message_complete(self) -> None:
        if self._answer and (answer := self._answer(self._body)):
            self._answer, self._body = None, b""
            self._write(*answer)
            return
        if self._answer:
            self._hand_over()
        super().on_message_complete()

    def _is_ready(self) -> bool:
        """Whether an answer may be written now, and the connection then stays as it is."""
        return (
            (self.cycle is None or self.cycle.response_complete)
            and not (self.flow.write_paused or self.transport.is_closing())
            and not (self.expect_100_continue or self.parser.should_upgrade())
            and self.parser.get_http_version() == "1.1"
            and self.parser.should_keep_alive()
        )

    def _hand_over(self) -> None:
        body, self._answer, self._body = self._body, None, b""
        super().on_headers_complete()
        if body:
            super().on_body(body)

    def _write(self, headers: Headers, content: bytes) -> None:
        lines = b"\r\n".join(map(b": ".join, self.server_state.default_headers + headers))
        self.transport.write(b"HTTP/1.1 200 OK\r\n%b\r\n\r\n%b" % (lines, content))
        self.on_response_complete()
