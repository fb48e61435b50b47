"""The file store: a folder of files for each dataset, on this disk or in S3.

Scratch folders share a disk with the stored ones, so storing is a rename. With S3, the local
folders are a cache. A process holds a lock on each folder that it is using.
"""

import fcntl
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

from logitd.errors import Refusal
from logitd.settings import Settings
from logitd.store.files.folders import flush, locked, refusing_full_disk, storage_full

if TYPE_CHECKING:
    from logitd.store.files.bucket import Bucket

STORE_FOLDER = "store"
# A scratch folder is made first and locked second.
UNLOCKED_SECONDS = 5
# Datasets leave this much of the disk, because deleting one takes a write to the database.
RESERVED_BYTES = 2**20


class Files:
    def __init__(self, settings: Settings, installation: Callable[[], str]) -> None:
        url = settings.store_url or str(settings.data_dir / STORE_FOLDER)
        self._s3_url = url if url.startswith("s3://") else None
        if self._s3_url:
            root = settings.data_dir / "cache"
        else:
            root = Path(unquote(urlsplit(url).path) if url.startswith("file://") else url)
        self._root = root.absolute()
        self._installation = installation
        self._cache_size = settings.dataset_cache_size
        self.timeout = settings.store_timeout_seconds
        # All in it is swept, so its name must be one that the folder did not hold before.
        self.temporary = self._root / "logitd-scratch"
        self.temporary.mkdir(mode=0o700, parents=True, exist_ok=True)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        with refusing_full_disk():
            self.temporary.mkdir(mode=0o700, parents=True, exist_ok=True)  # Cleaners remove it.
            folder = Path(tempfile.mkdtemp(dir=self.temporary))
            try:
                with locked(folder, fcntl.LOCK_SH), _refusing_removed(folder):
                    yield folder
            finally:
                shutil.rmtree(folder, ignore_errors=True)

    def check(self) -> None:
        """Refuse a store that does not allow all that logitd does."""
        with self.scratch():
            if self._bucket:
                self._bucket.check()

    def check_room(self) -> None:
        if shutil.disk_usage(self._root).free < RESERVED_BYTES:
            raise storage_full()

    def put(self, dataset: str, folder: Path) -> None:
        """Move a folder of files in from a scratch folder, durably."""
        with refusing_full_disk():
            if self._bucket:
                self._bucket.upload(dataset, list(folder.iterdir()))
            flush(*folder.iterdir(), folder)
            folder.rename(self._local / dataset)
            flush(self._local)
        self.trim_cache(keep=dataset)

    @contextmanager
    def folder(self, dataset: str, without: str) -> Iterator[Path]:
        """The dataset's files on this disk, while the block lasts. One file is not needed."""
        path = self._local / dataset
        if not self._bucket:  # Only a cached copy is ever evicted, so only that needs a lock.
            if not path.exists():
                raise files_gone(dataset)
            yield path
            return
        with ExitStack() as stack:
            fetched = False
            while not _hold(path, stack):
                self._fetch(dataset, without)
                fetched = True
            os.utime(path)
            if fetched:
                self.trim_cache()
            yield path

    def some(self, dataset: str, names: list[str], scratch: Path) -> Path:
        """A folder with those of these files that the store has: its own, or else `scratch`."""
        if not self._bucket:
            return self._local / dataset
        self._bucket.download(dataset, [scratch / name for name in names])
        return scratch

    def replace(self, dataset: str, paths: list[Path], fetched: Path) -> None:
        """Move files in from scratch, each in one step, and the last after all the others.

        `fetched` is what `some` gave for all the files. A cached copy is renewed from it.
        """
        local = self._local / dataset
        if self._bucket:
            self._bucket.upload(dataset, paths[:-1])
            self._bucket.upload(dataset, paths[-1:])
            paths = [*filter(Path.is_file, fetched.iterdir()), *paths]
        flush(*paths)
        with suppress(FileNotFoundError):  # It is not in the cache, or has been deleted.
            for path in paths:
                path.rename(local / path.name)
            flush(local)

    def url(self, dataset: str) -> str:
        """Where other machines find the dataset's files."""
        return f"{self._bucket.url}/{dataset}" if self._bucket else str(self._local / dataset)

    def names(self, dataset: str) -> list[str]:
        """The files that the store has of it. Each is whole."""
        if self._bucket:
            return self._bucket.names(dataset)
        try:
            return [path.name for path in (self._local / dataset).iterdir()]
        except FileNotFoundError:
            return []

    def require(self, dataset: str) -> list[str]:
        """As `names`, for a dataset that must have some."""
        if not (names := self.names(dataset)):
            raise files_gone(dataset)
        return names

    def remove(self, dataset: str) -> None:
        """Durably, since nothing looks for the files again once this has returned."""
        path = self._local / dataset
        shutil.rmtree(path, ignore_errors=True)  # Another process may be removing it too.
        if self._bucket:
            self._bucket.remove(dataset)
        if path.exists():
            raise Refusal("unavailable", "The dataset's files cannot be removed.")
        flush(self._local)

    def cached(self) -> set[str]:
        """The datasets that this disk has a mere copy of."""
        return {path.name for path, _ in _entries(self._local)} if self._bucket else set()

    def uncache(self, dataset: str) -> None:
        self._remove_unless_held(self._local / dataset)

    def trim_cache(self, keep: str | None = None) -> None:
        """Down to its size, but for the datasets in use."""
        if not self._bucket:
            return
        total = 0
        for path, _ in sorted(_entries(self._local), key=lambda entry: -entry[1].st_mtime):
            total += sum(status.st_size for _, status in _entries(path))
            if total > self._cache_size and path.name != keep:
                self._remove_unless_held(path)

    def remove_abandoned_scratch(self) -> None:
        for path, status in _entries(self.temporary):
            if status.st_mtime < time.time() - UNLOCKED_SECONDS:
                self._remove_unless_held(path)

    @property
    def _local(self) -> Path:
        path = self._root / self._installation()
        if not path.exists():  # A cache may be cleared at any time.
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
            flush(self._root)
        return path

    @cached_property
    def _bucket(self) -> "Bucket | None":
        if not self._s3_url:
            return None
        # obstore is large, and most servers never need it.
        from logitd.store.files.bucket import Bucket

        return Bucket(f"{self._s3_url.rstrip('/')}/{self._installation()}", self.timeout)

    def _fetch(self, dataset: str, without: str) -> None:
        names = [name for name in self.require(dataset) if name != without]
        with self.scratch() as scratch:
            (folder := scratch / dataset).mkdir()
            self.some(dataset, names, folder)
            flush(*folder.iterdir(), folder)
            try:
                folder.rename(self._local / dataset)
            except OSError:
                if not (self._local / dataset).exists():  # Else another process was quicker.
                    raise

    def _remove_unless_held(self, path: Path) -> None:
        with suppress(OSError, Refusal), locked(path, wait=0), self.scratch() as bin:
            path.rename(bin / path.name)  # So that a crash leaves no half of it under its name.


def files_gone(dataset: str) -> Refusal:
    detail = (
        f"The store has no files of dataset {dataset}. Upload it again. If that does not help, "
        "check that the API and the workers share one store (LOGITD_STORE_URL)."
    )
    return Refusal("not_found", detail)


@contextmanager
def refusing_deleted(path: Path) -> Iterator[None]:
    """For reading a dataset's file, which another request may delete meanwhile."""
    try:
        yield
    except (OSError, Refusal):
        if path.exists():
            raise
        raise Refusal("not_found", "The dataset was deleted while it was being read.") from None


@contextmanager
def _refusing_removed(scratch: Path) -> Iterator[None]:
    """Whatever went wrong in a folder that has vanished, another try will do better."""
    try:
        yield
    except Exception as error:
        if scratch.exists():
            raise
        raise Refusal("unavailable", "The server's scratch folder was removed. Retry.") from error


def _hold(folder: Path, stack: ExitStack) -> bool:
    with suppress(FileNotFoundError):
        stack.enter_context(locked(folder, fcntl.LOCK_SH))
        return folder.exists()
    return False


def _entries(folder: Path) -> Iterator[tuple[Path, os.stat_result]]:
    """Other processes may be removing them meanwhile."""
    with suppress(FileNotFoundError):
        for path in folder.iterdir():
            with suppress(FileNotFoundError):
                yield path, path.stat()
