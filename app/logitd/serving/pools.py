"""Threads for blocking calls. Each kind has its own pool, so that none waits behind another.

asyncio's default pool, and the one in which FastAPI runs plain functions, are for calls that touch
only the database.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar, TypeVarTuple

Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")

# A table of this size is read, stored or fitted in about a second.
SMALL_TABLE_BYTES = 16 * 2**20


class ThreadPool:
    def __init__(self, name: str, threads: int) -> None:
        self._executor = ThreadPoolExecutor(threads, thread_name_prefix=name)

    async def run(self, function: Callable[[*Arguments], Result], *args: *Arguments) -> Result:
        """Cancelling the wait drops a call that has not begun."""
        return await asyncio.wrap_future(self._executor.submit(function, *args))


KEYS = ThreadPool("keys", 1)
REFERENCES = ThreadPool("references", 4)
MODELS = ThreadPool("models", 4)
REPORTS = ThreadPool("reports", 2)
COUNTS = ThreadPool("counts", 1)
DISK = ThreadPool("disk", 16)
_SMALL_FILES = ThreadPool("small-files", 16)
_LARGE_FILES = ThreadPool("large-files", 4)


def file_store(size: int = 0) -> ThreadPool:
    """For a call that may wait for S3, and that moves `size` bytes."""
    return _SMALL_FILES if size <= SMALL_TABLE_BYTES else _LARGE_FILES
