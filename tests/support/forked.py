"""`logitd` in a fork of the tests' fork server, which spares it seconds of imports.

It is a process of its own, with its own fork server and children, and takes signals as usual.
"""

import json
import os
import signal
import socket
import socketserver
import subprocess
import sys
import tempfile
import threading
import traceback
from contextlib import contextmanager, suppress
from itertools import pairwise
from multiprocessing import connection, process, util
from pathlib import Path

from logitd.worker.forking import CONTEXT

# A process has one fork server, so it also imports what the children of any test need.
PRELOADED = [
    "alembic.command",
    "anyio._backends._asyncio",
    "logitd.api.app",
    "logitd.cli.commands.serve",
    "logitd.cli.commands.train",
    "logitd.cli.hosting",
    "logitd.cli.main",
    "logitd.store.database.postgresql",
    "logitd.store.files.bucket",
    "logitd.worker.webhooks",
    "scipy.interpolate",
    "tests.store.files.crashing",
    "tests.support.forked",
    "tests.worker.work",
    "logitd.worker.preload",
]
_COMMAND = """#!{python} -IS
import json, os, socket, sys
link = socket.socket(socket.AF_UNIX)
link.connect({address!r})
socket.send_fds(link, [b"."], [0, 1, 2])
link.sendall(json.dumps([sys.argv[1:], dict(os.environ), os.getcwd()]).encode() + b"\\n")
sys.exit(int(link.recv(8)))
"""


class Forked:
    """As much of `subprocess.Popen` as tests use. `streams` are three file descriptors."""

    def __init__(self, arguments, env, cwd, streams):
        copies = [connection.Connection(os.dup(stream)) for stream in streams]
        self._process = CONTEXT.Process(target=_run, args=(arguments, env, cwd, copies))
        self._process.start()
        for copy in copies:
            copy.close()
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


@contextmanager
def forking_command():
    """A folder for the PATH, whose `logitd` hands its arguments and its streams to a fork."""
    with tempfile.TemporaryDirectory() as folder:
        address, command = f"{folder}/socket", Path(folder, "logitd")
        command.write_text(_COMMAND.format(python=sys.executable, address=address))
        command.chmod(0o700)
        with socketserver.ThreadingUnixStreamServer(address, _CommandHandler) as server:
            threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
            try:
                yield folder
            finally:
                server.shutdown()


class _CommandHandler(socketserver.StreamRequestHandler):
    def handle(self):
        streams = socket.recv_fds(self.request, 1, 3)[1]
        forked = Forked(*json.loads(self.rfile.readline()), streams)
        for stream in streams:
            os.close(stream)
        try:
            self.wfile.write(b"%d" % forked.wait(180))
        finally:
            forked.kill()


def _run(arguments, env, cwd, streams):
    from logitd.cli.main import main

    for descriptor, stream in enumerate(streams):
        with stream:
            os.dup2(stream.fileno(), descriptor)
    sys.stdin = os.fdopen(0)  # Multiprocessing has replaced it.
    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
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
