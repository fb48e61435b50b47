"""Commands that keep running: `serve` and `worker`."""

from importlib.util import find_spec
from typing import Annotated

import typer

from logitd.cli.commands.operations import fail, read_settings, reporting_failures
from logitd.cli.forkserver import API_TASKS, start_children


def serve(
    host: Annotated[
        str, typer.Option(help="The address to listen on. Any but loopback needs a key.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8000,
    processes: Annotated[int, typer.Option(min=1, help="Processes that answer requests.")] = 1,
    workers: Annotated[int, typer.Option(min=0, help="Jobs that run at once; 0 for none.")] = 2,
) -> None:
    """Run the API and training workers."""
    with reporting_failures():
        if workers or processes == 1:
            start_children(API_TASKS)
        _check_settings(workers)
        from logitd.cli.hosting import run_server

        run_server(host, port, processes, workers)


def worker(
    workers: Annotated[int, typer.Option(min=1, help="Jobs that run at once.")] = 2,
    host: Annotated[str, typer.Option(help="The address for `--port`.")] = "127.0.0.1",
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="Answer `GET /health/live` on this port.")
    ] = None,
) -> None:
    """Run training workers alone, on the same database and store as the API."""
    with reporting_failures():
        start_children()
        _check_settings(workers)
        from logitd.cli.hosting import run_worker

        run_worker(workers, host, port)


def _check_settings(workers: int) -> None:
    if read_settings().dask_address and workers and not find_spec("distributed"):
        fail(
            "LOGITD_DASK_ADDRESS is set, but Dask is absent. Install logitd with its `dask` extra."
        )
