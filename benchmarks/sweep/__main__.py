"""Every feature through every interface, on a small input, a large one and ten times that.

The client sends pandas frames, and the others CSV files. A time is the median of three calls, or
one call of over half a second, from the caller's side. A command's time includes its start, and the
console's the loading of its pages. Rows go to standard error as they are measured.
"""

import argparse
import shutil
import statistics
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path

import psutil
from playwright.sync_api import sync_playwright

from benchmarks.support.harness import duration, machine, median_seconds, print_table, seconds
from benchmarks.sweep import predicting, production, reviewing, training
from benchmarks.sweep.bench import Bench, Feature
from logitd.client import Client
from tests.support.servers import Server, running_server

FEATURES = [f for part in (training, predicting, reviewing, production) for f in part.FEATURES]
LONG_SECONDS = 0.5
INTERFACES = ["HTTP", "Client", "CLI", "Console"]
STARTS = [["--version"], ["models", "--limit=1"], ["jobs", "--limit=1"], ["train", "--help"]]


@contextmanager
def watched_memory(server: Server) -> Iterator[list[int]]:
    """Samples of what the server's processes hold together, without libraries and mapped files."""
    samples: list[int] = []
    processes, done = [psutil.Process(server.pid), *server.descendants()], threading.Event()

    def watch() -> None:
        while not samples or not done.wait(0.02):
            samples.append(sum(map(_resident, processes)))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield samples
    finally:
        done.set()
        watcher.join()


def _resident(process: psutil.Process) -> int:
    with suppress(psutil.NoSuchProcess):
        memory = process.memory_info()
        return memory.rss - getattr(memory, "shared", 0)
    return 0


def typical_seconds(call: Callable[[], object]) -> float:
    first = seconds(call)
    return (
        first if first > LONG_SECONDS else statistics.median([first, seconds(call), seconds(call)])
    )


def measure(bench: Bench, feature: Feature, skipped: list[str]) -> list[str]:
    sizes = feature.small, feature.large, 10 * feature.large
    times: dict[str, list[float]] = {}
    peaks = []
    # The first use starts processes and imports modules.
    next(iter(feature.prepare(bench, feature.small).values()))()
    for size in sizes:
        calls = feature.prepare(bench, size)
        with watched_memory(bench.server) as samples:
            for interface, call in calls.items():
                if interface not in skipped:
                    times.setdefault(interface, []).append(typical_seconds(call))
        peaks.append(max(samples))
    growth = max(largest / large for _, large, largest in times.values())
    shown = {name: " / ".join(f"{t * 1000:,.0f}" for t in taken) for name, taken in times.items()}
    cells = [shown.pop(interface, "") for interface in INTERFACES]
    # What runs with no server has no column of its own.
    cells[: len(shown)] = (f"{name}: {taken}" for name, taken in shown.items())
    inputs = " / ".join(f"{size:,}" for size in sizes)
    memory = " / ".join(f"{peak / 1e6:,.0f}" for peak in peaks[1:])
    return [feature.name, f"{inputs} {feature.unit}", *cells, f"{growth:.1f}x", memory]


def command_line() -> tuple[list[Feature], list[str]]:
    """The features to time, and the interfaces to leave out."""
    names = ", ".join(feature.name for feature in FEATURES)
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"Features: {names}.")
    parser.add_argument("names", nargs="*", help="features, or how their names start; default: all")
    parser.add_argument("--skip", action="append", default=[], choices=INTERFACES[1:])
    given = parser.parse_args()
    for name in given.names:
        if not any(feature.name.startswith(name) for feature in FEATURES):
            parser.error(f"no feature starts with '{name}'. There are {names}.")
    return [f for f in FEATURES if f.name.startswith(tuple(given.names) or "")], given.skip


def main() -> None:
    chosen, skipped = command_line()
    with (
        tempfile.TemporaryDirectory() as folder,
        running_server(Path(folder)) as server,
        Client(server.url) as client,
        sync_playwright() as playwright,
    ):
        launch = partial(playwright.chromium.launch, executable_path=shutil.which("chromium"))
        bench = Bench(Path(folder), server, client, cache(lambda: launch().new_page()))
        starts = median_seconds({" ".join(line): partial(bench.cli, *line) for line in STARTS}, 3)
        rows = []
        for feature in chosen:
            rows.append(measure(bench, feature, skipped))
            print(*rows[-1], sep=" | ", file=sys.stderr)
    print(
        "Milliseconds at each size. Growth is that of the worst interface from the second size to "
        f"the third; the server's peak memory is at those two. {machine()}\n"
    )
    print_table(["Feature", "Sizes", *INTERFACES, "Growth", "Server, MB"], rows)
    commands = (f"`logitd {line}` {duration(taken)}" for line, taken in starts.items())
    print(f"\nFrom start to exit: {', '.join(commands)}.")


if __name__ == "__main__":
    main()
