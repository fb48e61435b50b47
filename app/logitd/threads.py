"""Tasks on threads, with their results in order."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Executor, Future, wait
from typing import TypeVar

Result = TypeVar("Result")


def results_in_order(
    tasks: Iterable[Callable[[], Result]], pool: Executor, ahead: int
) -> Generator[Result, None, None]:
    """At most `ahead` tasks wait behind the one whose result is due, which bounds memory.

    The caller runs a due task that no thread has begun, so tasks may use the same pool.
    """
    pending: deque[tuple[Future[Result], Callable[[], Result]]] = deque()

    def due() -> Result:
        future, task = pending.popleft()
        return task() if future.cancel() else future.result()

    try:
        for task in tasks:
            pending.append((pool.submit(task), task))
            if len(pending) > ahead:
                yield due()
        while pending:
            yield due()
    finally:
        wait([future for future, _ in pending if not future.cancel()])
