"""Folders on the local disk: locking them, flushing them, and running out of room."""

import errno
import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from logitd.errors import Refusal


def storage_full() -> Refusal:
    return Refusal("storage_full", "The server's disk is full. Free some space, then retry.")


@contextmanager
def refusing_full_disk() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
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
def locked(folder: Path, mode: int = fcntl.LOCK_EX) -> Iterator[None]:
    """The system lets go when the holder dies, however it dies."""
    with _opened(folder) as descriptor:
        fcntl.flock(descriptor, mode)
        yield


def flush(*paths: Path) -> None:
    """Make files and folders outlast a power cut."""
    for path in paths:
        with _opened(path) as descriptor:
            os.fsync(descriptor)
