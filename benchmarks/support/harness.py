"""Timing, memory and tables, shared by every benchmark."""

import gc
import os
import platform
import statistics
import time
import tracemalloc
from collections.abc import Callable, Iterable, Mapping, Sequence


def seconds(run: Callable[[], object]) -> float:
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def median_seconds(
    contenders: Mapping[str, Callable[[], object]], repeats: int = 5
) -> dict[str, float]:
    """Each contender's median time. They take turns, so that a busy spell falls on all alike."""
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(repeats):
        for name, run in contenders.items():
            gc.collect()
            # Idle BLAS and OpenMP threads spin for a while, on the next contender's cores.
            time.sleep(0.2)
            times[name].append(seconds(run))
    return {name: statistics.median(taken) for name, taken in times.items()}


def peak_bytes(run: Callable[[], object]) -> int:
    """The most memory that Python and NumPy held at once during a run, beyond that at its start."""
    tracemalloc.start()
    try:
        run()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def duration(taken: float) -> str:
    return f"{taken:.2f} s" if taken >= 1 else f"{taken * 1000:.3g} ms"


def machine() -> str:
    return f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A Markdown table, aligned so that it also reads well in a terminal."""
    lines = [list(header), *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        print("|", " | ".join(map(str.ljust, line, widths)), "|")
