"""Folders on the local disk: locking them, flushing them, and running out of room."""

import errno
import fcntl
import os
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from logitd.errors import Refusal

FLUSH_AHEAD_SECONDS = 0.01
LOCK_SECONDS = 5
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def storage_full() -> Refusal:
    detail = (
        "The server's disk is full, or a quota or a limit on the size of files was reached. "
        "Make room, then retry."
    )
    return Refusal("storage_full", detail)


@contextmanager
def refusing_full_disk() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in NO_ROOM:
            raise storage_full() from error
        raise


@contextmanager
def _opened(path: Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def locked(folder: Path, mode: int = fcntl.LOCK_EX, wait: float = LOCK_SECONDS) -> Iterator[None]:
    """The system lets go when the holder dies, however it dies. A frozen one is not waited out."""
    deadline = time.monotonic() + wait
    with _opened(folder) as descriptor:
        while not _try_lock(descriptor, mode):
            if time.monotonic() >= deadline:
                raise Refusal("unavailable", "Another process has locked the data folder. Retry.")
            time.sleep(0.005)
        yield


def _try_lock(descriptor: int, mode: int) -> bool:
    with suppress(BlockingIOError):
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
        return True
    return False


def flush(*paths: Path) -> None:
    """Make files and folders outlast a power cut."""
    for path in paths:
        with _opened(path) as descriptor:
            os.fsync(descriptor)


@contextmanager
def flushing_ahead(first: Path, folder: Path) -> Iterator[None]:
    """Keep the disk busy with a file, then with those that appear in a folder, while the block
    computes. The `flush` that must still follow then has little to wait for."""
    done = threading.Event()

    def keep_flushing() -> None:
        flushed: set[tuple[Path, int]] = set()
        while not done.wait(FLUSH_AHEAD_SECONDS):
            # With its size, a file that was flushed while it was being written comes again.
            sized = {(path, path.stat().st_size) for path in (first, *folder.glob("*"))}
            flush(*(path for path, _ in sized - flushed))
            flushed = sized

    with ThreadPoolExecutor(1) as pool:
        flusher = pool.submit(keep_flushing)
        try:
            yield
        finally:
            done.set()
        flusher.result()  # A failed write is reported only once, so it must not be lost here.
