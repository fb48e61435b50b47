"""Predictions, memory and a small job beside 300 event streams, 200 paused uploads and 2 long jobs.

The server has its default settings and a key. Exits with 1 if a goal is missed.
"""

import argparse
import multiprocessing
import re
import selectors
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlencode

import psutil

from benchmarks.support.harness import duration, machine, print_table, seconds
from logitd.api.connections import connection_limit
from tests.api.tables import CUSTOMER, ENDLESS, as_csv, customers, ok, submit, train
from tests.support.callers import connect, head, post
from tests.support.servers import Server, running_server
from tests.support.waiting import until

STREAMS, UPLOADS, LONG_JOBS = 300, 200, 2
PAUSED_AT = 3_600_000
PAUSE_SECONDS = 0.002  # Between predictions.
MOST_SLOWDOWN, MOST_BYTES, MOST_JOB_SECONDS = 2, 400e6, 5


def prediction_times(server: Server, period: float) -> list[float]:
    request = head(server, f"GET /models/churn/predict?{urlencode(CUSTOMER)}")
    times, end = [], time.monotonic() + period
    with connect(server) as caller:
        while time.monotonic() < end:
            start = time.perf_counter()
            caller.sendall(request)
            answer = caller.recv(2**16)
            while not answer.endswith(b"}"):
                answer += caller.recv(2**16)
            times.append(time.perf_counter() - start)
            assert answer.startswith(b"HTTP/1.1 200"), answer
            time.sleep(PAUSE_SECONDS)
    return times


def read_for_ever(streams: list) -> None:
    """Ends if the server closes one."""
    selector = selectors.DefaultSelector()
    for stream in streams:
        selector.register(stream, selectors.EVENT_READ)
    while all(key.fileobj.recv(2**16) for key, _ in selector.select()):
        time.sleep(0.05)  # Real readers would not share the server's cores.


def crowd(server: Server, stack: ExitStack) -> None:
    """On leaving, it checks that the whole crowd is still there."""
    paths = [f"/jobs/{submit(server.http, **ENDLESS)['id']}" for _ in range(LONG_JOBS)]
    until(lambda: all(ok(server.http.get(path))["progress"] for path in paths))
    streams = [
        stack.enter_context(connect(server, head(server, f"GET {paths[n % LONG_JOBS]}/events")))
        for n in range(STREAMS)
    ]
    reader = multiprocessing.get_context("fork").Process(target=read_for_ever, args=[streams])
    reader.start()
    stack.callback(reader.kill)
    start = b"a,b\n" + b"1,2\n" * (PAUSED_AT // 4)
    for _ in range(UPLOADS):
        stack.enter_context(post(server, "/datasets", start, missing=PAUSED_AT))

    def paused() -> int:
        return sum(
            path.stat().st_size > 0.99 * PAUSED_AT for path in server.data_dir.rglob("upload")
        )

    def check() -> None:
        assert reader.is_alive(), "a stream has ended"
        assert paused() == UPLOADS, "an upload has timed out: measure for a shorter time"
        assert {ok(server.http.get(path))["status"] for path in paths} == {"running"}

    until(lambda: paused() == UPLOADS)
    stack.callback(check)


def peak_resident_bytes(process: psutil.Process) -> int:
    return 1024 * int(
        re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]
    )


def measure(server: Server, period: float) -> bool:
    table, process = as_csv(customers(1_000)), psutil.Process(server.pid)

    def figures() -> tuple[float, float, float, int]:
        times = prediction_times(server, period)
        job = max(seconds(lambda: server.train(table, target="left")) for _ in range(3))
        slow = statistics.quantiles(times, n=100)[-1]
        return statistics.median(times), slow, job, peak_resident_bytes(process)

    train(server.http, name="churn")
    idle = figures()
    with ExitStack() as stack:
        crowd(server, stack)
        crowded = figures()
    print_table(
        ["", "Prediction, median", "99th percentile", "1,000-row job, slowest of 3", "Peak memory"],
        [
            [name, *map(duration, times), f"{memory / 1e6:.0f} MB"]
            for name, (*times, memory) in {"Idle": idle, "Crowded": crowded}.items()
        ],
    )
    median, _, job, memory = crowded
    return median <= MOST_SLOWDOWN * idle[0] and job <= MOST_JOB_SECONDS and memory < MOST_BYTES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seconds", type=float, nargs="?", default=10, help="of predictions")
    period = parser.parse_args().seconds
    connection_limit(STREAMS + UPLOADS)  # This process holds as many sockets.
    print(machine(), end="\n\n")
    with tempfile.TemporaryDirectory() as name:
        settings = {"api_key": "benchmark", "niceness": ""}
        with running_server(Path(name), "--workers", LONG_JOBS, **settings) as server:
            met = measure(server, period)
    sys.exit(not met)


if __name__ == "__main__":
    main()
