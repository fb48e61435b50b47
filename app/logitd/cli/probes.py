"""`GET /health/live` for a worker, which has no API."""

import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from logitd.schemas.bodies import Health


class _Live(BaseHTTPRequestHandler):
    timeout = 10

    def do_GET(self) -> None:
        if self.path != "/health/live":
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(Health().model_dump_json().encode())

    def log_message(self, *_: object) -> None:
        """Every line of the log is JSON, and a probe is no news."""


class _Server(ThreadingHTTPServer):
    def handle_error(self, *_: object) -> None:
        """The prober hung up."""


def answer_probes(listener: socket.socket) -> None:
    """For as long as the process lives."""
    server = _Server(listener.getsockname()[:2], _Live, bind_and_activate=False)
    server.socket.close()
    server.socket = listener
    threading.Thread(target=server.serve_forever, name="probes", daemon=True).start()
