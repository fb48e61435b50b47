"""A circuit breaker, so that callers do not each wait out the deadline of a silent server."""

import threading
from collections.abc import Callable

# Long enough for a probe of a server that is back.
WAIT_SECONDS = 0.25


class Breaker:
    """Once tripped, it lets one caller at a time probe the server, until a probe returns."""

    def __init__(self, probe: Callable[[], object]) -> None:
        self._probe = probe
        self._tripped = False
        self._probing = threading.Lock()

    def trip(self) -> None:
        self._tripped = True

    def allows(self) -> bool:
        """False while another caller's probe hangs. This caller's own probe may raise."""
        if not self._tripped:
            return True
        if not self._probing.acquire(timeout=WAIT_SECONDS):
            return False
        try:
            if self._tripped:
                self._probe()
                self._tripped = False
        finally:
            self._probing.release()
        return True
