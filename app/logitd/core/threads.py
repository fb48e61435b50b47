"""The one thread pool of a process.

NumPy and SciPy release the interpreter lock, so threads over blocks of rows run `exp` and sparse
products in parallel as well as BLAS. BLAS itself is held to one thread, or the two would compete.
"""

import math
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import cache, partial
from pathlib import Path
from typing import TypeVar

import scipy.linalg  # noqa: F401  SciPy's own BLAS must be loaded before it can be limited.
from threadpoolctl import threadpool_limits

from logitd.core.arrays import keep_freed_memory
from logitd.threads import results_in_order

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
    return list(iterate_threads(function, items))


def iterate_threads(function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """The same, with only a few results held at a time."""
    pool = _pool()
    if len(items) == 1 or thread_count() == 1:
        return map(function, items)
    # The context carries NumPy's error state.
    tasks = (partial(copy_context().run, function, item) for item in items)
    return results_in_order(tasks, pool, 2 * thread_count())


@cache
def _pool() -> ThreadPoolExecutor:
    threadpool_limits(1, user_api="blas")
    keep_freed_memory()
    return ThreadPoolExecutor(thread_count(), thread_name_prefix="logitd-core")


if hasattr(os, "register_at_fork"):  # Threads do not survive a fork.
    os.register_at_fork(after_in_child=_pool.cache_clear)
