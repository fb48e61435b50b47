"""The fork server, and the tie between a process and its parent."""

import multiprocessing
import multiprocessing.forkserver
import sys
import threading
from collections.abc import Callable

CONTEXT = multiprocessing.get_context("forkserver")


def start_forkserver(*modules: str) -> None:
    """Returns at once. The server imports `modules` too, while this process gets on."""
    CONTEXT.set_forkserver_preload([*modules, "logitd.worker.preload"])
    multiprocessing.forkserver.ensure_running()


class _WithoutPandas:
    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("logitd's server does without pandas", name=name)


def keep_pandas_out() -> None:
    """pyarrow imports it at first use if it is installed: 250 ms and 40 MB in each process."""
    sys.meta_path.insert(0, _WithoutPandas())


def follow_parent(end: Callable[[], object]) -> None:
    """Call `end` when the process that started this one has gone, however it went."""

    def follow() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            end()

    threading.Thread(target=follow, name="parent", daemon=True).start()
