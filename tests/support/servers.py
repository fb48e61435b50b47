"""`logitd serve` and `logitd worker` as real processes."""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil

from tests.support.forked import Forked
from tests.support.waiting import until

LOGITD = Path(sys.executable).with_name("logitd")
START_SECONDS = 90


class Program:
    """A long-running `logitd` command. Keyword arguments are settings.

    Under pytest it is forked. With `fresh`, it starts in a new interpreter as it does for a user:
    that is for tests of the start, of the exit and of what is imported.
    """

    def __init__(self, folder, *arguments, fresh=False, **settings):
        folder.mkdir(parents=True, exist_ok=True)
        # At the usual niceness, jobs would starve while other tests keep the cores busy.
        settings = {"data_dir": folder / "data", "niceness": 0, **settings}
        self.data_dir = Path(settings["data_dir"])
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("LOGITD_", "AWS_"))}
        self.env = inherited | {f"LOGITD_{k.upper()}": str(v) for k, v in settings.items()}
        # Without stored bytecode, each of its processes would compile the whole package again.
        self.env.pop("PYTHONDONTWRITEBYTECODE", None)
        self.arguments = [str(argument) for argument in arguments]
        self.process = None
        self._forks = "PYTEST_VERSION" in os.environ and not fresh
        self._log = folder / "log"

    @property
    def pid(self):
        return self.process.pid

    def start(self):
        self.process = self._launch(self.arguments, self._log, self._log)

    def stop(self):
        """SIGTERM, as a supervisor sends it. Returns the exit code."""
        self.process.terminate()
        try:
            return self.process.wait(30)
        finally:
            self.kill()

    def kill(self):
        """SIGKILL to the process and to all that it started."""
        if self.process.poll() is None:
            self.signal_all(signal.SIGKILL)
            self.process.wait()

    def signal_all(self, number):
        for process in [psutil.Process(self.pid), *self.descendants()]:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(number)

    def descendants(self):
        return psutil.Process(self.pid).children(recursive=True)

    def log(self):
        return self._log.read_text()

    def cli(self, *arguments):
        arguments = [str(argument) for argument in arguments]
        with tempfile.TemporaryDirectory() as folder:
            stdout, stderr = Path(folder, "stdout"), Path(folder, "stderr")
            process = self._launch(arguments, stdout, stderr)
            try:
                code = process.wait(START_SECONDS)
            finally:
                process.kill()
            outputs = stdout.read_text(), stderr.read_text()
        return subprocess.CompletedProcess(arguments, code, *outputs)

    def _launch(self, arguments, stdout, stderr):
        with Path(os.devnull).open() as empty, stdout.open("ab") as out, stderr.open("ab") as err:
            if self._forks:
                streams = [file.fileno() for file in (empty, out, err)]
                return Forked(arguments, self.env, Path.cwd(), streams)
            command = [LOGITD, *arguments]
            return subprocess.Popen(command, env=self.env, stdin=empty, stdout=out, stderr=err)


class Server(Program):
    def __init__(self, folder, *arguments, **settings):
        workers = [] if "--workers" in arguments else ["--workers", "1"]
        super().__init__(folder, "serve", *arguments, *workers, "--port", "0", **settings)
        key = settings.get("api_key")
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        # Plain HTTP needs no certificates, which are slow to load.
        self.http = httpx.Client(headers=headers, timeout=120, trust_env=False, verify=False)
        self.url = None

    def start(self):
        """Returns when the server is ready. A second start takes the same port."""
        super().start()
        if self.url is None:
            port = until(self._port, START_SECONDS)
            self.arguments[-1] = port
            self.http.base_url = self.env["LOGITD_URL"] = self.url = f"http://127.0.0.1:{port}"
        until(self._ready, START_SECONDS)

    def submit(self, table, wait=0, **fields):
        """`POST /train` with a path, or with CSV text."""
        content = table.read_bytes() if isinstance(table, Path) else table.encode()
        name = table.name if isinstance(table, Path) else "table.csv"
        data = {k: v if isinstance(v, str) else json.dumps(v) for k, v in fields.items()}
        headers = {"Prefer": f"wait={wait}"} if wait else {}
        return self.http.post("/train", files={"file": (name, content)}, data=data, headers=headers)

    def train(self, table, **fields):
        """The model, once its job has succeeded."""
        response = self.submit(table, wait=100, **fields)
        assert response.status_code == 200, f"{response.text}\n{self.log()[-3000:]}"
        return self.http.get(f"/models/{response.json()['model']}").json()

    def _port(self):
        assert self.process.poll() is None, self.log()
        found = re.search(r'"url": "http://[^"]+:(\d+)"', self.log())
        return found and found[1]

    def _ready(self):
        assert self.process.poll() is None, self.log()
        try:
            return self.http.get("/health/ready").is_success
        except httpx.TransportError:
            return False


@contextmanager
def running(program):
    try:
        program.start()
        yield program
    finally:
        program.kill()


@contextmanager
def running_server(folder, *arguments, **settings):
    server = Server(folder, *arguments, **settings)
    with server.http, running(server):
        yield server
