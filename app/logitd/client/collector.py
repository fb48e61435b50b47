"""Keeping the garbage collector out of the way while many small objects are made."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """Rows hold no cycles, yet making them sets off searches of the caller's whole heap."""
    # Only whoever found it running restarts it, so threads cannot leave it stopped.
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
