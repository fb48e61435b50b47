"""A TCP proxy between two loopback ports, which can fall silent as a lost network does."""

import socket
import socketserver
import threading
from contextlib import contextmanager, suppress


class Proxy(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 512

    def __init__(self, target_port):
        super().__init__(("127.0.0.1", 0), None)
        self.port = self.server_address[1]
        self.target_port = target_port
        self.holding = set()
        """The sockets whose bytes are being held back."""
        self._flowing = threading.Event()
        self._flowing.set()

    @contextmanager
    def stalled(self):
        """Connections are accepted and stay open, but no byte passes until the block ends."""
        self._flowing.clear()
        try:
            yield
        finally:
            self._flowing.set()

    def finish_request(self, caller, _address):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.target_port)) as target:
            for end in (caller, target):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            answers = threading.Thread(target=self._relay, args=(target, caller), daemon=True)
            answers.start()
            self._relay(caller, target)
            answers.join()

    def _relay(self, source, sink):
        with suppress(OSError):
            while data := source.recv(2**18):
                if not self._flowing.is_set():
                    self.holding.add(source)
                    self._flowing.wait()
                    self.holding.discard(source)
                sink.sendall(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)


@contextmanager
def running_proxy(target_port):
    with Proxy(target_port) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()
