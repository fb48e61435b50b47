"""What befalls the processes, the database, the file store and the callers."""

import math
import random
import signal
import sqlite3
import time
from collections import Counter, defaultdict
from contextlib import ExitStack, closing, contextmanager, suppress

import psutil

from tests.support import callers

PAUSED_CALLERS = 20


class Faults:
    def __init__(self, service, outage_seconds, seed):
        self.service = service
        self.outage_seconds = outage_seconds
        self.random = random.Random(seed)
        self.counts = Counter()
        self.well_since = defaultdict(float)
        """For each process, and for "database". Infinite while a fault lasts."""
        self._kinds = [self.kill_child, self.freeze, self.kill_parent, self.kill, self.terminate]
        self._kinds += [self.stall_callers]
        if service.postgres:
            self._kinds += [self.restart_database, self.freeze_database, self.stall_database]
            self._kinds += [self.stall_store]
        else:
            self._kinds += [self.lock_database]

    def schedule(self, rounds):
        """Each kind once a round."""
        size = len(self._kinds)
        return [kind for _ in range(rounds) for kind in self.random.sample(self._kinds, size)]

    def strike(self, kind):
        time.sleep(self.random.uniform(0, 0.1))
        kind()
        self.counts[kind.__name__.replace("_", " ")] += 1

    def kill_child(self):
        with self._a_process() as program, suppress(IndexError, psutil.NoSuchProcess):
            self.random.choice(program.descendants()).kill()

    def freeze(self):
        with self._a_process() as program:
            program.signal_all(signal.SIGSTOP)
            time.sleep(self.service.lease_seconds * 2)
            program.signal_all(signal.SIGCONT)

    def kill_parent(self):
        with self._a_process() as program:
            program.process.kill()
            program.process.wait()
            program.start()

    def kill(self):
        with self._a_process() as program:
            program.kill()
            program.start()

    def terminate(self):
        with self._a_process() as program:
            program.stop()
            program.start()

    def restart_database(self):
        with self._unwell("database"), self.service.postgres.away():
            time.sleep(self.random.uniform(0, self.service.lease_seconds * 2))

    def freeze_database(self):
        with self._unwell("database"), self.service.postgres.frozen():
            self._outage()

    def stall_database(self):
        with self._unwell("database"), self.service.database_proxy.stalled():
            self._outage()

    def lock_database(self):
        path = self.service.servers[0].data_dir / "logitd.db"
        with closing(sqlite3.connect(path, timeout=60)) as holder:
            holder.execute("BEGIN IMMEDIATE")
            self._outage()

    def stall_store(self):
        with self.service.s3.proxy.stalled():
            self._outage()

    def stall_callers(self):
        """Some hang up in mid-upload. The rest fall silent in a head or a body, and are told so."""
        server = self.random.choice(self.service.servers)
        with ExitStack() as stack:
            paused = []
            for _ in range(PAUSED_CALLERS):
                callers.post(server, "/datasets", b"x,y\n1,0\n", missing=9).close()
                paused.append(callers.post(server, "/datasets", b"x,y\n1,0\n", missing=9))
                paused.append(callers.connect(server, b"GET /models HT"))
            for caller in paused:
                stack.enter_context(caller)
            assert {callers.problem(caller) for caller in paused} == {(408, "request_timeout")}

    def _outage(self):
        time.sleep(self.random.uniform(0.5, 1) * self.outage_seconds)

    def _a_process(self):
        return self._unwell(self.random.choice(self.service.servers + self.service.workers * 2))

    @contextmanager
    def _unwell(self, part):
        self.well_since[part] = math.inf
        yield part
        self.well_since[part] = time.monotonic()
