"""A receiver of webhooks on loopback, which checks each signature as a user's would."""

import threading
from base64 import b64encode
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from standardwebhooks import Webhook

SECRET = "whsec_" + b64encode(b"a secret that only tests know").decode()
HANG = "hang"


class Receiver(ThreadingHTTPServer):
    """`answer(tries)` gives the status, or `HANG`, for an event that has come so many times."""

    def __init__(self, answer):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer, self.closing = answer, threading.Event()
        self.requests, self.accepted = [], {}
        url = f"http://127.0.0.1:{self.server_port}/hook?token=private"
        self.settings = {"webhook_url": url, "webhook_secret": SECRET}

    def data(self, type):
        return [event["data"] for event in list(self.accepted.values()) if event["type"] == type]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        receiver, id = self.server, self.headers["webhook-id"]
        body = self.rfile.read(int(self.headers["Content-Length"]))
        event = Webhook(SECRET).verify(body, dict(self.headers))
        receiver.requests.append((self.path, id))
        status = receiver.answer(receiver.requests.count((self.path, id)))
        with suppress(OSError):
            if status == HANG:  # It is never silent for long, and never done.
                self.wfile.write(b"HTTP/1.1 200 OK\r\nSlow: ")
                while not receiver.closing.wait(0.1):
                    self.wfile.write(b".")
                return
            if status < 300:
                receiver.accepted[id] = event
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def running_receiver(answer=lambda tries: 204):
    with Receiver(answer) as receiver:
        threading.Thread(target=receiver.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield receiver
        finally:
            receiver.closing.set()
            receiver.shutdown()
