"""Datasets in S3, as `DATASET/FILE` under a prefix. The usual `AWS_*` variables configure it."""

import logging
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

from obstore.exceptions import BaseError
from obstore.store import S3Store

from logitd.errors import Refusal

PARALLEL_FILES = 4

_log = logging.getLogger(__name__)


class Bucket:
    def __init__(self, url: str) -> None:
        self.url = url
        with _reaching():
            self._store = S3Store.from_url(
                url,
                # The default timeout covers a whole download, however large.
                client_options={
                    "timeout": timedelta(hours=6),
                    # Given any options, obstore no longer reads this one for itself.
                    "allow_http": os.environ.get("AWS_ALLOW_HTTP", "").lower() in ("true", "1"),
                    "read_timeout": timedelta(minutes=1),
                },
                retry_config={"max_retries": 3, "retry_timeout": timedelta(seconds=15)},
            )

    def upload(self, dataset: str, paths: list[Path]) -> None:
        with _reaching(), ThreadPoolExecutor(PARALLEL_FILES) as pool:
            list(pool.map(lambda path: self._store.put(f"{dataset}/{path.name}", path), paths))

    def download(self, dataset: str, name: str, path: Path) -> None:
        with path.open("wb") as file, _reaching():
            for chunk in self._store.get(f"{dataset}/{name}").stream():
                file.write(chunk)

    def names(self, dataset: str) -> list[str]:
        with _reaching():
            return [item["path"].partition("/")[2] for item in self._store.list(dataset).collect()]

    def remove(self, dataset: str) -> None:
        paths = [f"{dataset}/{name}" for name in self.names(dataset)]
        with _reaching():
            self._store.delete(paths)


@contextmanager
def _reaching() -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        detail = "The store has no such bucket, or no longer has the dataset's files."
        raise Refusal("not_found", detail) from error
    except BaseError as error:
        # The message names the endpoint and an object, never a key or a cell.
        _log.warning("the file store failed", extra={"reason": str(error).partition("\n")[0]})
        raise Refusal("unavailable", "The file store cannot be reached. Retry shortly.") from error
