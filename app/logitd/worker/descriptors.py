"""The limit on a process's open files, which is often only 1,024 until the process asks."""

import resource
import sys
from contextlib import suppress


def allow_more_files(count: int) -> int:
    """Raise the limit by that many, or as far as the system lets it go. Returns the limit."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY:
        return sys.maxsize
    wanted = soft + count if hard == resource.RLIM_INFINITY else min(soft + count, hard)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
        return wanted
    return soft
