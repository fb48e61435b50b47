"""Starting and stopping the long-running processes."""

import gc
import logging
import os
import signal
import socket
import threading
import time
from collections.abc import Callable
from ipaddress import ip_address
from pkgutil import resolve_name
from types import FrameType
from typing import Any

import uvicorn
from uvicorn.supervisors import Multiprocess

from logitd.cli.commands.serve import API_TASKS, start_children
from logitd.errors import Refusal
from logitd.logs import configure_logs
from logitd.store import keys
from logitd.store.database.migrating import migrate
from logitd.store.store import Store, process_store
from logitd.worker.dispatcher import dispatching
from logitd.worker.forking import follow_parent, keep_pandas_out

DATABASE_WAIT_SECONDS = 30
DRAIN_SECONDS = 8

_log = logging.getLogger("logitd")


def run_worker(workers: int) -> None:
    store = _open_store()
    _close_on_signals(store)
    with dispatching(store, workers):
        _log.info("working", extra={"workers": workers})
        # A signal may land on another thread, and its handler runs only once this one wakes.
        while not store.changes.closing.wait(0.1):
            pass


def run_server(host: str, port: int, processes: int, workers: int) -> None:
    store = _open_store()
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with socket.create_server((host, port), family=family, backlog=2048) as listener:
        address, port = listener.getsockname()[:2]
        if not ip_address(address).is_loopback and (path := keys.create_first(store)):
            _log.warning("made the first API key", extra={"path": str(path)})
        url = f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"
        _log.info("listening", extra={"url": url, "processes": processes, "workers": workers})
        if processes == 1:
            _serve_here(store, listener, workers)
        else:
            _supervise(store, listener, processes, workers)


def _serve_here(store: Store, listener: socket.socket, workers: int) -> None:
    server = uvicorn.Server(_config(_app, processes=1))

    def stop(number: int, frame: FrameType | None) -> None:
        server.should_exit = True

    # Once it has stopped, uvicorn raises the signal again for the handler that it replaced.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
    with dispatching(store, workers):
        server.run([listener])


def _supervise(store: Store, listener: socket.socket, processes: int, workers: int) -> None:
    with store.files.scratch() as metrics, dispatching(store, workers):
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(metrics)
        supervisor = Multiprocess(_config(_supervised_app, processes), [listener])
        _close_on_signals(store)
        supervisor.run()


def _config(factory: Callable[[], Any], processes: int) -> uvicorn.Config:
    return uvicorn.Config(
        factory,
        factory=True,
        workers=processes,
        lifespan="on",
        ws="none",
        log_config=None,
        access_log=False,  # It would show the features of GET /predict.
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=75,  # Longer than that of the usual proxies, which then close first.
        timeout_graceful_shutdown=DRAIN_SECONDS,
        timeout_worker_healthcheck=30,
    )


def _app() -> Any:
    _close_on_signals(process_store())
    keep_pandas_out()
    # By name: a worker alone, and a supervisor, never load the API.
    app = resolve_name("logitd.api.app:create_app")()
    gc.freeze()  # Keeps the modules' objects out of every later collection, and so its pause short.
    return app


def _supervised_app() -> Any:
    follow_parent(lambda: os.kill(os.getpid(), signal.SIGTERM))
    start_children(API_TASKS)
    _open_store()  # A replacement may start during an outage, and must wait it out.
    return _app()


def _open_store() -> Store:
    store = process_store()
    configure_logs(store.settings.log_level)
    deadline = time.monotonic() + DATABASE_WAIT_SECONDS
    while True:
        try:
            migrate(store.db)
            return store
        except Refusal as refusal:
            if refusal.code != "unavailable" or time.monotonic() > deadline:
                raise
            reason = str(getattr(refusal.__cause__, "orig", ""))
            _log.warning("waiting for the database", extra={"reason": reason})
            time.sleep(1)


def _close_on_signals(store: Store) -> None:
    """Hand jobs back and end waits at once, then do whatever the signal did before."""
    before = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}

    def close(number: int, frame: FrameType | None) -> None:
        # In a thread, because the handler may have interrupted the holder of a lock.
        threading.Thread(target=store.changes.close, name="closing").start()
        handler = before[signal.Signals(number)]
        if callable(handler) and handler is not signal.default_int_handler:
            handler(number, frame)

    for number in before:
        signal.signal(number, close)
