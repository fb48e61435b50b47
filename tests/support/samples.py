"""A small table, and what the store keeps of it."""

import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pytest

from logitd.errors import Refusal
from logitd.schemas.base import Page
from logitd.schemas.datasets import ReadOptions
from logitd.schemas.limits import Limits
from logitd.schemas.models import ModelInfo
from logitd.schemas.params import TrainParams
from logitd.store import datasets, jobs, models
from logitd.store.files.checksums import recording_checksums
from logitd.store.packed import Snapshot, pack
from logitd.tables.reading import read_table

CSV = "x,town,y\n" + "".join(
    f"{n * 7 % 11}.5,{('Quillhaven', 'Ostrava')[n % 2]},{int(n * 7 % 11 + n % 5 > 6)}\n"
    for n in range(60)
)
SNAPSHOT = Snapshot(
    '{"stage": "fitting", "fraction": 0.5}',
    '{"items": [{"iteration": 3, "seconds": 1, "loss": 2}]}',
)


def read(folder, text=CSV):
    (folder / "upload").write_text(text)
    (folder / "table").mkdir()
    with recording_checksums(folder / "upload", folder / "table"):
        return read_table(folder / "upload", folder / "table", ReadOptions(), Limits())


@contextmanager
def draft(store, text=CSV):
    with store.files.scratch() as folder:
        table = read(folder, text)
        yield datasets.Draft(folder / "upload", table.folder, table.profile, "t.csv", ReadOptions())


def add_dataset(store, text=CSV):
    with draft(store, text) as new:
        return datasets.add(store, new).id


def submit(store, dataset=None, idempotency=None, **params):
    params = TrainParams(**{"target": "y", **params})
    return jobs.submit(store, params, _table(dataset or add_dataset(store)), idempotency)


def _table(dataset):
    return [dataset] if isinstance(dataset, str) else dataset


@cache
def packed():
    from logitd.training.monitor import Monitor
    from logitd.training.pipeline import train

    with tempfile.TemporaryDirectory() as name:
        params = TrainParams(target="y", validation="none")
        trained = train(read(Path(name)), params, Limits(), Monitor(), Path(name))
    return pack(trained.model, trained.report)


def model_page(store, *arguments, **filters):
    return Page[ModelInfo].model_validate_json(models.page(store, *arguments, **filters))


def stored_files(store):
    """Every file of every dataset, and any left in scratch."""
    return [path for path in store.files.temporary.parent.rglob("*") if path.is_file()]


@contextmanager
def refused(code):
    with pytest.raises(Refusal) as caught:
        yield caught
    assert caught.value.code == code, caught.value.detail


def together(*calls):
    """Run the calls at the same moment. A refusal's code stands in for its result."""
    barrier = threading.Barrier(len(calls))

    def run(call):
        barrier.wait()
        try:
            return call()
        except Refusal as refusal:
            return refusal.code

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(run, calls))
