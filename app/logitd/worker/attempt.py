"""One attempt at a job, in a child process. It knows nothing of the database."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from logitd.model.model import Model
from logitd.model.storage import load_model
from logitd.schemas.jobs import Progress
from logitd.schemas.limits import Limits
from logitd.schemas.models import Report
from logitd.schemas.params import TrainParams
from logitd.schemas.reports.curves import LossCurve
from logitd.store.packed import Packed, Snapshot, pack
from logitd.tables.storage.table import open_table
from logitd.training.monitor import Monitor

PROGRESS_SECONDS = 0.25


@dataclass(frozen=True)
class Cluster:
    address: str
    folder_urls: dict[Path, str]


@dataclass(frozen=True)
class Task:
    tables: dict[str, Path]
    """Each dataset's folder. With a cluster, only its index need be there."""
    cluster: Cluster | None
    params: TrainParams
    start_model: bytes | None
    limits: Limits
    memory: int
    scratch: Path


def attempt(task: Task, show: Callable[[Snapshot], None]) -> Packed:
    """The last snapshot shown holds the whole curve, whether the attempt succeeds or not."""
    monitor, done = Monitor(), threading.Event()

    def show_progress() -> None:
        while not done.wait(PROGRESS_SECONDS):
            show(_snapshot(*monitor.snapshot()))

    reporter = threading.Thread(target=show_progress, name="progress", daemon=True)
    reporter.start()
    last = None
    try:
        model, report = _train(task, monitor)
        progress = monitor.snapshot()[0].model_copy(update={"stage": "done", "fraction": 1.0})
        last = progress, report.loss
        return pack(model, report)
    finally:
        done.set()
        reporter.join()
        show(_snapshot(*(last or monitor.snapshot())))


def _train(task: Task, monitor: Monitor) -> tuple[Model, Report]:
    # The dispatcher imports this module only to name `attempt`, and need not load the solvers.
    from logitd.tables.stacking import stack
    from logitd.training.pipeline import train

    table = stack({id: open_table(folder) for id, folder in task.tables.items()}, task.params.types)
    start = load_model(task.start_model) if task.start_model else None
    arguments = table, task.params, task.limits, monitor, task.scratch, start, task.memory
    if task.cluster is None:
        trained = train(*arguments)
    else:
        from logitd.worker.cluster import on_cluster

        with on_cluster(task.cluster.address, task.cluster.folder_urls, table.parts) as shards:
            trained = train(*arguments, shards)
        trained.report.summary.fit.cluster = shards.use
    return trained.model, trained.report


def _snapshot(progress: Progress, curve: LossCurve) -> Snapshot:
    return Snapshot(progress.model_dump_json(), curve.model_dump_json())
