"""What lives on a Dask worker: some of a table's shards, or the blocks made from them."""

import math
import pickle
import shutil
import tempfile
import weakref
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any

from distributed import get_worker

from logitd.errors import Refusal
from logitd.settings import Settings
from logitd.store.files.bucket import Bucket
from logitd.store.files.checksums import CHECKSUMS_FILE, damaged, read_checksums
from logitd.store.files.rebuilding import dataset_damaged
from logitd.tables.storage.table import Part
from logitd.training.inputs.shards import LocalShards

# Enough that Dask brings tasks to a resident, and too little for it to spill one: shards do that.
CLAIMED_BYTES = 64 * 2**20


class Resident:
    """A value that is made where it is used. Only its recipe ever leaves a worker."""

    def __init__(self, make: Callable[..., Any], *args: Any) -> None:
        self._recipe = (make, *args)

    @staticmethod
    def of(recipe: bytes) -> "Resident":
        return Resident(*pickle.loads(recipe))

    @staticmethod
    def made_by(message: bytes, source: "Resident") -> "Resident":
        return Resident(Resident.answer, source, message)

    @cached_property
    def _value(self) -> Any:
        make, *args = self._recipe
        return make(*args)

    def answer(self, message: bytes) -> Any:
        method, *args = pickle.loads(message)
        return getattr(self._value, method)(*args)

    def __reduce__(self) -> tuple[Any, ...]:
        return Resident, self._recipe

    def __sizeof__(self) -> int:
        return CLAIMED_BYTES


def call(message: bytes, resident: Resident) -> bytes:
    try:
        return pickle.dumps(resident.answer(message))
    except Refusal as refusal:  # Raised, it would go into Dask's log with the cells that it quotes.
        return pickle.dumps(refusal)
    except Exception as error:  # Its message may quote a cell too, so Dask gets its type and place.
        kind = OSError if isinstance(error, OSError) else RuntimeError
        bare = kind(type(error).__name__).with_traceback(error.__traceback__)
    raise bare


def load_shards(folder_urls: Mapping[Path, str], parts: Sequence[Part]) -> LocalShards:
    worker = get_worker()
    scratch = Path(tempfile.mkdtemp(dir=worker.local_directory))
    with ExitStack() as unfinished:
        unfinished.callback(shutil.rmtree, scratch, ignore_errors=True)
        here = [
            part
            for folder, run in groupby(parts, lambda part: part.path.parent)
            for part in _checked_parts(folder_urls[folder], list(run), scratch)
        ]
        shards = LocalShards(here, scratch, worker.memory_manager.memory_limit or math.inf)
        weakref.finalize(shards, unfinished.pop_all().close)
    return shards


def _checked_parts(folder_url: str, parts: list[Part], scratch: Path) -> list[Part]:
    """Some parts of one dataset, on this machine."""
    prefix, _, dataset = folder_url.rpartition("/")
    in_bucket = folder_url.startswith("s3://")
    folder = scratch / dataset if in_bucket else Path(folder_url)
    parts = [replace(part, path=folder / part.name) for part in parts]
    if in_bucket:
        folder.mkdir()
        bucket = Bucket(prefix, Settings().store_timeout_seconds)
        bucket.download(dataset, [folder / CHECKSUMS_FILE, *(part.path for part in parts)])
    if (recorded := read_checksums(folder)) is None:
        raise FileNotFoundError  # The job has just read them, so this is another store.
    if names := damaged(folder, recorded, [part.name for part in parts]):
        raise dataset_damaged(dataset, names)
    return parts
