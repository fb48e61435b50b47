"""`logitd` in a fork of the tests' fork server, which spares it seconds of imports.

It is a process of its own, with its own fork server and children, and takes signals as usual.
"""

import os
import signal
import subprocess
import sys
import threading
import traceback
from contextlib import suppress
from itertools import pairwise
from multiprocessing import connection, process, util

from logitd.worker.forking import CONTEXT, start_forkserver

PRELOADED = [
    "alembic.command",
    "anyio._backends._asyncio",
    "logitd.api.app",
    "logitd.cli.commands.serve",
    "logitd.cli.hosting",
    "logitd.cli.main",
    "logitd.store.database.postgresql",
    "logitd.store.files.bucket",
    "logitd.worker.webhooks",
    "tests.store.files.crashing",
    "tests.support.forked",
    "tests.worker.work",
]


def start_test_forkserver():
    """A process has one fork server, so this one imports what the children of any test need."""
    start_forkserver(*PRELOADED)


class Forked:
    """As much of `subprocess.Popen` as tests use. Output is appended to the given paths."""

    def __init__(self, arguments, env, stdout, stderr):
        start_test_forkserver()
        self._process = CONTEXT.Process(target=_run, args=(arguments, env, stdout, stderr))
        self._process.start()
        # As with a subprocess, `active_children` is not to list it, or to take its exit code.
        process._children.discard(self._process)
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        if self.poll() is None and not connection.wait([self._process.sentinel], timeout):
            raise subprocess.TimeoutExpired("logitd", timeout)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def _run(arguments, env, stdout, stderr):
    from logitd.cli.main import main

    # Multiprocessing has moved it to another number, which uvicorn's processes would not inherit.
    sys.stdin = os.fdopen(os.dup2(sys.stdin.fileno(), 0))
    for descriptor, path in ((1, stdout), (2, stderr)):
        with path.open("ab") as file:
            os.dup2(file.fileno(), descriptor)
    os.environ.clear()
    os.environ.update(env)
    sys.argv = ["logitd", *arguments]
    _fork_the_first_forkserver()
    main()


def _fork_the_first_forkserver():
    """The first starts before any thread does. All later processes get a new interpreter."""
    spawn = util.spawnv_passfds

    def fork(path, arguments, kept):
        util.spawnv_passfds = spawn
        code = arguments[arguments.index("-c") + 1]
        if "multiprocessing.forkserver" not in code or threading.active_count() > 1:
            return spawn(path, arguments, kept)
        if pid := os.fork():
            return pid
        try:
            for low, high in pairwise([2, *sorted(kept), os.sysconf("SC_OPEN_MAX")]):
                os.closerange(low + 1, high)
            exec(code, {})
        except Exception:
            traceback.print_exc()
        finally:
            os._exit(0)

    util.spawnv_passfds = fork
