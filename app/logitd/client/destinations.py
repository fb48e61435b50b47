"""Where a file from the server is written, and in which format."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import IO

from logitd.schemas.bodies import FileFormat

Destination = str | PathLike[str] | IO[bytes]

OTHER_SUFFIXES = (".xlsx", ".xls", ".json", ".jsonl", ".tsv", ".arrow", ".feather", ".gz", ".zip")


def score_format(destination: Destination) -> FileFormat:
    """By the suffix. CSV under another format's suffix would be a file that nothing opens."""
    name = str(destination).lower()
    if name.endswith(OTHER_SUFFIXES):
        raise ValueError("Scores are CSV or Parquet. End the file's name in .csv or .parquet.")
    return "parquet" if name.endswith(".parquet") else "csv"


@contextmanager
def writing(destination: Destination) -> Iterator[IO[bytes]]:
    if not isinstance(destination, str | PathLike):
        yield destination
        return
    path = Path(destination)
    with path.open("wb") as file:
        try:
            yield file
        except BaseException:
            # Half a file of scores would pass for a whole one.
            if path.is_file() and not path.is_symlink():
                path.unlink()
            raise
