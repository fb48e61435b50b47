"""Starting and stopping the long-running processes."""

import gc
import logging
import os
import signal
import socket
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from ipaddress import ip_address
from pathlib import Path
from pkgutil import resolve_name
from types import FrameType
from typing import Any

import uvicorn
from uvicorn.supervisors import Multiprocess

from logitd.cli.commands.operations import drivers_reason
from logitd.cli.forkserver import API_TASKS, start_children
from logitd.cli.probes import answer_probes
from logitd.errors import Refusal
from logitd.logs import configure_logs
from logitd.store import keys
from logitd.store.database.backend import Unusable
from logitd.store.database.migrating import migrate
from logitd.store.files.folders import locked
from logitd.store.store import Store, process_store
from logitd.worker.children import Abandoned, Child, ChildLost
from logitd.worker.dispatcher import dispatching
from logitd.worker.forking import follow_parent, keep_pandas_out

DATABASE_WAIT_SECONDS = 30
DRAIN_SECONDS = 8
EXIT_SECONDS = 9

_log = logging.getLogger("logitd")


def run_worker(workers: int, host: str, port: int | None) -> None:
    store = _open_checked_store()
    _close_on_signals(store)
    if port is not None:
        answer_probes(listener := _listen(host, port))
        _log.info("listening", extra={"url": _url(listener)})
    with dispatching(store, workers):
        _log.info("working", extra={"workers": workers})
        # A signal may land on another thread, and its handler runs only once this one wakes.
        while not store.changes.closing.wait(0.1):
            pass


def run_server(host: str, port: int, processes: int, workers: int) -> None:
    store = _open_checked_store()
    with _listen(host, port) as listener:
        address = listener.getsockname()[0]
        if not ip_address(address).is_loopback and (path := keys.create_first(store)):
            _log.warning("made the first API key", extra={"path": str(path)})
        facts = {"url": _url(listener), "processes": processes, "workers": workers}
        _log.info("listening", extra=facts)
        if processes == 1:
            _serve_here(store, listener, workers)
        else:
            _supervise(store, listener, processes, workers)


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    return socket.create_server((host, port), family=family, backlog=2048)


def _url(listener: socket.socket) -> str:
    address, port = listener.getsockname()[:2]
    return f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"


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
    # Not in scratch, which may be removed meanwhile. The lock keeps systemd's cleaner away.
    with (
        tempfile.TemporaryDirectory(prefix="logitd-metrics-") as metrics,
        locked(Path(metrics)),
        dispatching(store, workers),
    ):
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = metrics
        supervisor = Multiprocess(_config(_supervised_app, processes), [listener])
        _close_on_signals(store)
        supervisor.run()


def _config(factory: Callable[[], Any], processes: int) -> uvicorn.Config:
    return uvicorn.Config(
        factory,
        factory=True,
        workers=processes,
        lifespan="on",
        http="logitd.api.connections:HttpConnection",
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


def _open_checked_store() -> Store:
    """What only an operator can mend ends the start. Predictions need no S3, so it may be away."""
    store = _open_store(check=True)
    try:
        store.files.check()
    except Refusal as refusal:
        if refusal.code == "misconfigured":
            raise
        reason = str(refusal.__cause__ or "").partition("\n")[0] or refusal.detail
        _log.warning("starting without the file store", extra={"reason": reason})
    return store


def _open_store(check: bool = False) -> Store:
    store = process_store()
    configure_logs(store.settings.log_level)
    store.in_child = partial(_in_child, store)
    deadline, logged = time.monotonic() + DATABASE_WAIT_SECONDS, None
    while True:
        try:
            migrate(store.db)
            if check:
                store.db.check()
            return store
        except Refusal as refusal:
            passing = refusal.code == "unavailable" and not isinstance(refusal, Unusable)
            if not passing or time.monotonic() > deadline:
                raise
            if (reason := drivers_reason(refusal)) != logged:
                _log.warning("waiting for the database", extra={"reason": (logged := reason)})
            time.sleep(1)


def _in_child(store: Store, function: Callable[..., Any], *args: Any) -> Any:
    try:
        with closing(Child(store.settings)) as child:
            return child.call(function, args, "request", store.changes.closing.is_set)
    except (Abandoned, ChildLost):
        # A supervisor may signal all our processes at once, and the child is the first to go.
        if store.changes.closing.wait(1):
            raise Refusal("unavailable", "The server is stopping. Retry shortly.") from None
        raise Refusal("worker_lost", "The process that checked the dataset died.") from None


def _close_on_signals(store: Store) -> None:
    """Hand jobs back and end waits at once, then do whatever the signal did before."""
    before = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}

    def close(number: int, frame: FrameType | None) -> None:
        # In a thread, because the handler may have interrupted the holder of a lock.
        threading.Thread(target=_stop, args=[store], name="closing", daemon=True).start()
        handler = before[signal.Signals(number)]
        if callable(handler) and handler is not signal.default_int_handler:
            handler(number, frame)

    for number in before:
        signal.signal(number, close)


def _stop(store: Store) -> None:
    """Whatever still waits at the deadline is cut off. No kill loses anything, so nor does this."""
    store.changes.close()
    time.sleep(EXIT_SECONDS)
    _log.warning("stopped without waiting any longer")
    os._exit(0)
