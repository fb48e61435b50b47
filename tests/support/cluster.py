"""A Dask scheduler and its workers, as separate processes on loopback."""

import json
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from distributed import Client

from tests.support.waiting import until


@dataclass(frozen=True)
class Cluster:
    address: str
    workers: list[subprocess.Popen]
    log: Path


@contextmanager
def running_cluster(folder, workers=2, env=None):
    folder.mkdir(parents=True, exist_ok=True)
    file = folder / "scheduler.json"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack, (folder / "log").open("ab") as log:

        def start(program, *arguments):
            command = [sys.executable, "-m", f"distributed.cli.dask_{program}", *local, *arguments]
            process = subprocess.Popen(command, env=env, stdout=log, stderr=log)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", "0", "--scheduler-file", file)
        until(lambda: file.exists() and file.read_text().endswith("}"), 90)
        address = json.loads(file.read_text())["address"]
        options = ["--no-nanny", "--nthreads", "1", "--local-directory", folder]
        processes = [start("worker", address, *options) for _ in range(workers)]
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(workers, 90)
        yield Cluster(address, processes, folder / "log")
