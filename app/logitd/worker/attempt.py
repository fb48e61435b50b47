"""One attempt at a job, in a child process. It knows nothing of the database."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from logitd.model.storage import load_model
from logitd.schemas.curves import LossCurve
from logitd.schemas.jobs import Progress
from logitd.schemas.limits import Limits
from logitd.schemas.params import TrainParams
from logitd.store.packed import Packed, Snapshot, pack
from logitd.tables.table import open_table

PROGRESS_SECONDS = 0.25


@dataclass(frozen=True)
class Task:
    table: Path
    params: str
    start_model: bytes | None
    limits: Limits
    memory: int
    scratch: Path


def attempt(task: Task, show: Callable[[Snapshot], None]) -> Packed:
    """The last snapshot shown holds the whole curve, whether the attempt succeeds or not."""
    # The dispatcher imports this module only to name the function, and need not load the solvers.
    from logitd.training.monitor import Monitor
    from logitd.training.pipeline import train

    monitor, done = Monitor(), threading.Event()

    def show_progress() -> None:
        while not done.wait(PROGRESS_SECONDS):
            show(_snapshot(*monitor.snapshot()))

    reporter = threading.Thread(target=show_progress, name="progress", daemon=True)
    reporter.start()
    last = None
    try:
        params = TrainParams.model_validate_json(task.params)
        start = load_model(task.start_model) if task.start_model else None
        table = open_table(task.table)
        trained = train(table, params, task.limits, monitor, task.scratch, start, task.memory)
        progress = monitor.snapshot()[0].model_copy(update={"stage": "done", "fraction": 1.0})
        last = progress, trained.report.loss
        return pack(trained.model, trained.report)
    finally:
        done.set()
        reporter.join()
        show(_snapshot(*(last or monitor.snapshot())))


def _snapshot(progress: Progress, curve: LossCurve) -> Snapshot:
    return Snapshot(progress.model_dump_json(), curve.model_dump_json())
