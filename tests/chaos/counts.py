"""Counts of predictions through outages of the database, a SIGTERM and a kill.

Each fault gets a model of its own, so that what is stored can be held against what was answered.
"""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import httpx

from logitd.errors import Refusal
from logitd.schemas.reports.drift import DEFAULT_DAYS
from logitd.store import drift, models
from tests.support.samples import packed
from tests.support.waiting import until


class Traffic:
    def __init__(self, service):
        self.operator, self.model = (
            service.operator,
            models.add(service.operator, packed(), None).id,
        )
        self.answered = []
        """When each answer came."""

    @contextmanager
    def to(self, servers):
        stop = threading.Event()
        for server in servers:  # A model cannot be loaded during an outage.
            until(lambda server=server: self._ask(server))
        with ThreadPoolExecutor(len(servers)) as pool:
            callers = [pool.submit(self._keep_asking, server, stop) for server in servers]
            try:
                yield self
            finally:
                stop.set()
        for caller in callers:
            caller.result()

    def stored(self):
        with suppress(Refusal):
            return drift.recent(self.operator, self.model, DEFAULT_DAYS)[1]
        return 0

    def _keep_asking(self, server, stop):
        while not stop.wait(0.01):
            with suppress(httpx.TransportError):
                assert self._ask(server)

    def _ask(self, server):
        row = {"model": self.model, "x": 1, "town": "Ostrava"}
        if success := server.http.get("/predict", params=row).is_success:
            self.answered.append(time.monotonic())
        return success


def outlast_outage(service, outage, seconds):
    """Asserts that each row is counted once. Returns how long the last took to arrive."""
    with Traffic(service).to(service.servers) as traffic, outage():
        time.sleep(seconds)
    ended = time.monotonic()
    until(lambda: traffic.stored() >= len(traffic.answered), seconds=100)
    assert traffic.stored() == len(traffic.answered)
    return time.monotonic() - ended


def outlast_sigterm(service):
    server = service.servers[0]
    with Traffic(service).to([server]) as traffic:
        until(lambda: len(traffic.answered) > 20)
        server.stop()
    assert traffic.stored() == len(traffic.answered)
    server.start()


def seconds_lost_at_kill(service, seconds):
    """The server is left dead."""
    server = service.servers[0]
    with Traffic(service).to([server]) as traffic:
        time.sleep(seconds)
        before = until(traffic.stored)
        killed = time.monotonic()
        server.kill()
    # One request may have been counted, and then not answered.
    stored = traffic.stored()
    assert before <= stored <= len(traffic.answered) + 1
    return killed - min(traffic.answered[stored:], default=killed)
