"""Starting the fork server. This imports little, so that it can come before all else."""

import os

API_TASKS = "logitd.api.tasks"


def start_children(*modules: str) -> None:
    """First of all, so that the fork server and this process do their imports side by side."""
    # logitd threads its own loops. BLAS's idle threads would spin and take memory in each process.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    _spare_address_space()
    from logitd.worker.forking import start_forkserver

    # A child imports the program's main module again, unless it is there already.
    start_forkserver("logitd.cli.main", *modules)


def _spare_address_space() -> None:
    """Arrow's allocator reserves a gigabyte at a time, which `ulimit -d` and `-v` count as used."""
    import resource  # Not on Windows, where the client commands and `--help` still work.

    limits = [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_DATA, resource.RLIMIT_AS)]
    if any(limit != resource.RLIM_INFINITY for limit in limits):
        os.environ.setdefault("MIMALLOC_ARENA_RESERVE", "64MiB")
