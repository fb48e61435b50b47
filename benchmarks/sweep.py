"""Every feature through every interface, on a small input, a large one and ten times that.

    python -m benchmarks.sweep [WORD...]

Words choose the features whose titles hold them. The client sends pandas frames, and the others
CSV files. A time is the median of three calls, from the caller's side; a command's includes its
start, and the console's the loading of its pages. Rows go to standard error as they are measured.
"""

import shutil
import statistics
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import psutil
from playwright.sync_api import sync_playwright

from benchmarks.support.harness import duration, machine, median_seconds, print_table, seconds
from benchmarks.support.sweep_features import FEATURES, Bench, Feature
from logitd.client import Client
from tests.support.servers import Server, running_server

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


def measure(bench: Bench, feature: Feature) -> list[str]:
    sizes = feature.small, feature.large, 10 * feature.large
    times: dict[str, list[float]] = {}
    peaks = []
    # The first use starts processes and imports modules.
    next(iter(feature.prepare(bench, feature.small).values()))()
    for size in sizes:
        calls = feature.prepare(bench, size)
        with watched_memory(bench.server) as samples:
            for interface, call in calls.items():
                taken = statistics.median(seconds(call) for _ in range(3))
                times.setdefault(interface, []).append(taken)
        peaks.append(max(samples))
    growth = max(largest / large for _, large, largest in times.values())
    shown = {name: " / ".join(f"{t * 1000:,.0f}" for t in taken) for name, taken in times.items()}
    cells = [shown.pop(interface, "") for interface in INTERFACES]
    # What runs with no server has no column of its own.
    cells[: len(shown)] = (f"{name}: {taken}" for name, taken in shown.items())
    inputs = " / ".join(f"{size:,}" for size in sizes)
    memory = " / ".join(f"{peak / 1e6:,.0f}" for peak in peaks[1:])
    return [feature.title, f"{inputs} {feature.unit}", *cells, f"{growth:.1f}x", memory]


def main(*words: str) -> None:
    chosen = [f for f in FEATURES if not words or any(word in f.title for word in words)]
    with (
        tempfile.TemporaryDirectory() as folder,
        running_server(Path(folder)) as server,
        Client(server.url) as client,
        sync_playwright() as playwright,
    ):
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        bench = Bench(Path(folder), server, client, page)
        starts = median_seconds({" ".join(line): partial(bench.cli, *line) for line in STARTS}, 3)
        rows = []
        for feature in chosen:
            rows.append(measure(bench, feature))
            print(*rows[-1], sep=" | ", file=sys.stderr)
    print(
        "Milliseconds at each size. Growth is that of the worst interface from the second size to "
        f"the third; the server's peak memory is at those two. {machine()}\n"
    )
    print_table(["Feature", "Sizes", *INTERFACES, "Growth", "Server, MB"], rows)
    commands = (f"`logitd {line}` {duration(taken)}" for line, taken in starts.items())
    print(f"\nFrom start to exit: {', '.join(commands)}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
