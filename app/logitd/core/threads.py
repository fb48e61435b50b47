"""The one thread pool of a process.

NumPy and SciPy release the interpreter lock, so threads over blocks of rows run `exp` and sparse
products in parallel as well as BLAS. BLAS itself is held to one thread, or the two would compete.
"""

import math
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import cache
from pathlib import Path
from typing import TypeVar

import scipy.linalg  # noqa: F401  SciPy's own BLAS must be loaded before it can be limited.
from threadpoolctl import threadpool_limits

from logitd.core.arrays import keep_freed_memory

Item = TypeVar("Item")
Result = TypeVar("Result")

CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")


@cache
def thread_count() -> int:
    """The cores that this process may use: a container's quota, where that is below the count."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    try:
        quota, period = map(int, CPU_QUOTA.read_text().split())
    except (OSError, ValueError):  # No control group, or a quota of "max".
        return cores or 1
    return min(cores or 1, math.ceil(quota / period))


def map_threads(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`function` of each item, in order. Of several errors, the first item's is raised."""
    results: list[Result] = []
    feed_threads(function, items, results.append)
    return results


def feed_threads(
    function: Callable[[Item], Result], items: Sequence[Item], consume: Callable[[Result], None]
) -> None:
    """Compute in parallel, and hand each result to `consume` in the order of the items.

    The caller works too, and waits only for threads that have begun, so calls may nest. A future
    for each item, as in reading a file, would add a twentieth to a long table's fit.
    """
    pool = _pool()
    if len(items) == 1:
        consume(function(items[0]))
        return
    waiting = iter(range(len(items)))
    finished: dict[int, Result] = {}
    errors: dict[int, BaseException] = {}
    lock = threading.Lock()
    consumed = 0

    def work() -> None:
        nonlocal consumed
        while not errors and (index := next(waiting, None)) is not None:
            try:
                finished[index] = function(items[index])
                with lock:
                    while consumed in finished:
                        consume(finished.pop(consumed))
                        consumed += 1
            except BaseException as error:
                errors[index] = error

    # The context carries NumPy's error state.
    extra = range(min(thread_count(), len(items)) - 1)
    pending = [work]
    others = [pool.submit(copy_context().run, lambda: pending[0]()) for _ in extra]
    work()
    for other in others:
        if not other.cancel():
            other.result()
    pending.clear()  # A cancelled task stays in a busy pool's queue, and must hold no arrays there.
    if errors:
        raise errors[min(errors)]


@cache
def limit_blas() -> None:
    """Finding the libraries takes as long as a small job. A forked process inherits the limit."""
    threadpool_limits(1, user_api="blas")


@cache
def _pool() -> ThreadPoolExecutor:
    limit_blas()
    keep_freed_memory()
    return ThreadPoolExecutor(max(thread_count() - 1, 1), thread_name_prefix="logitd-core")


if hasattr(os, "register_at_fork"):  # Threads do not survive a fork.
    os.register_at_fork(after_in_child=_pool.cache_clear)
