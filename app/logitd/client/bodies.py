"""Python's kinds of table, as request bodies. A body is keyword arguments for httpx."""

import math
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from os import PathLike
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from pydantic_core import to_json
from typing_extensions import TypeIs

from logitd.client import frames
from logitd.client.frames import DataFrame
from logitd.schemas.datasets import Dataset

File = str | PathLike[str] | IO[bytes]
Rows = Iterable[Mapping[str, Any]] | Iterable[Iterable[Any]]
Table = File | DataFrame | Rows | Dataset | Sequence[Dataset]
Body = dict[str, Any]

_PLAIN_TYPES = (str, int, bool, type(None))
_MISSING_IN_PANDAS = ("NAType", "NaTType")


def labelled(
    table: Table, y: Iterable[Any], target: str, features: Sequence[str] | None = None
) -> Table:
    """The table with `y` as its column `target`. An array's columns are `features`, or x0, x1..."""
    if isinstance(table, Dataset) or _is_stack(table) or _is_file(table) or isinstance(y, str):
        raise TypeError("`y` is the labels of an array or a frame. Name a column with `target=`.")
    if len(shape := getattr(y, "shape", ())) > 1:
        raise ValueError(f"`y` has the shape {shape}. Give one column, with a label for each row.")
    if frames.is_matrix(table):
        table = frames.matrix_frame(table, features)
    if isinstance(table, DataFrame):
        return frames.with_labels(table, y, target)
    rows = [_named(row, features) for row in _listed(table)]
    if any(target in row for row in rows):
        raise ValueError(f"The rows have a field '{target}'. Name `y` otherwise, with `target`.")
    return [{**row, target: label} for row, label in zip(rows, y, strict=True)]


@contextmanager
def table_body(table: Table | None, fields: Mapping[str, Any]) -> Iterator[Body]:
    if table is None:
        yield json_body(fields)
    elif isinstance(table, Dataset):
        yield json_body({"dataset": table.id, **fields})
    elif _is_stack(table):
        yield json_body({"dataset": [dataset.id for dataset in table], **fields})
    elif isinstance(table, DataFrame) or _is_file(table):
        with file_body(table, fields) as body:
            yield body
    else:
        yield json_body({**rows_fields(table), **fields})


@contextmanager
def file_body(source: File | DataFrame, fields: Mapping[str, Any]) -> Iterator[Body]:
    """A multipart body, which is streamed from the disk and can be sent again."""
    with opened(source) as file:
        texts = {key: _field_text(value) for key, value in fields.items() if value is not None}
        yield {"data": texts, "files": {"file": file}}


@contextmanager
def opened(source: File | DataFrame) -> Iterator[tuple[str, IO[bytes]]]:
    """A name, and a file that can be read from its start."""
    with ExitStack() as stack:
        file: IO[bytes]
        if isinstance(source, DataFrame):
            name, file = "frame.parquet", stack.enter_context(TemporaryFile())
            frames.write_parquet(source, file)
        elif isinstance(source, str | PathLike):
            name, file = Path(source).name, stack.enter_context(Path(source).open("rb"))
        elif _is_file(source):
            name, file = "upload", source
        else:
            raise TypeError("Expected a file or a data frame. For a list of rows, use `predict`.")
        if not file.seekable():
            pipe, file = file, stack.enter_context(TemporaryFile())
            shutil.copyfileobj(pipe, file)
        file.flush()
        yield name, file


def json_body(fields: Mapping[str, Any]) -> Body:
    given = {key: value for key, value in fields.items() if value is not None}
    return {"content": _encode(given), "headers": {"Content-Type": "application/json"}}


def rows_fields(rows: DataFrame | Rows) -> dict[str, Any]:
    """`rows` if they name their cells, else `X`."""
    if isinstance(rows, DataFrame):
        return {"rows": frames.frame_rows(rows)}
    listed = _listed(rows)
    if all(isinstance(row, Mapping) for row in listed):
        return {"rows": [{name: _cell(cell) for name, cell in row.items()} for row in listed]}
    return {"X": [[_cell(cell) for cell in row] for row in listed]}


def _is_stack(table: object) -> TypeIs[Sequence[Dataset]]:
    listed = table if isinstance(table, list | tuple) else ()
    return bool(listed) and all(isinstance(item, Dataset) for item in listed)


def _is_file(table: object) -> TypeIs[File]:
    return isinstance(table, str | PathLike) or callable(getattr(table, "read", None))


def _listed(rows: Any) -> list[Any]:
    if hasattr(rows, "collect"):
        raise TypeError("The frame is lazy. Call its `collect()` first.")
    if _is_file(rows):
        raise TypeError("Expected rows. For a file, use `score_frame` or `score_file`.")
    if isinstance(rows, Mapping):
        raise TypeError("Expected a list of rows or a data frame. For one row, use `predict_one`.")
    return list(map(_row, rows))


def _row(row: Any) -> Any:
    """Cells that have names keep them: by position they could reach the wrong features."""
    if type(row) is dict:
        return row
    if hasattr(row, "_asdict"):
        return row._asdict()
    if hasattr(row, "keys"):
        return dict(row)
    if names := getattr(getattr(row, "dtype", None), "names", None):
        return dict(zip(names, row.tolist(), strict=True))
    if isinstance(row, str | bytes) or not isinstance(row, Iterable):
        raise TypeError("Expected a data frame, or a list of rows that are each a dict or a list.")
    return row.tolist() if hasattr(row, "tolist") else row


def _named(row: Any, features: Sequence[str] | None) -> Mapping[str, Any]:
    if isinstance(row, Mapping):
        return row
    return dict(zip(features or (f"x{index}" for index in range(len(row))), row, strict=True))


def _cell(cell: Any) -> Any:
    """NaN is how Python's numeric libraries say missing."""
    if type(cell) in _PLAIN_TYPES:
        return cell
    if type(cell) is float:
        return None if math.isnan(cell) else cell
    plain = cell.item() if hasattr(cell, "item") else cell
    if isinstance(plain, float):
        return None if math.isnan(plain) else plain
    if isinstance(plain, timedelta):
        return plain.total_seconds()
    return None if type(plain).__name__ in _MISSING_IN_PANDAS else plain


def _encode(value: object) -> bytes:
    # Infinity goes as text, for the server to refuse by name. As null it would pass for missing.
    return to_json(value, inf_nan_mode="strings", fallback=_plain)


def _plain(value: Any) -> Any:
    """An array as a list, and a band or a period as its text."""
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _field_text(value: object) -> str:
    plain = value.tolist() if hasattr(value, "tolist") else value
    return plain if isinstance(plain, str) else _encode(plain).decode()
