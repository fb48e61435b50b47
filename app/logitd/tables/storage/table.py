"""A stored table: a folder with Arrow parts, a preview, and an index that holds the profile."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa
from pydantic import BaseModel

from logitd.errors import Refusal
from logitd.schemas.base import suggestion
from logitd.schemas.datasets import Profile
from logitd.tables.cells.cells import EXACT_INTEGERS, quoted

INDEX_FILE = "table.json"
PREVIEW_FILE = "preview.arrow"
MAX_PREVIEW_ROWS = 10_000

Converter = Callable[[pa.RecordBatch, str, int], pa.Array]
"""Gives the named column of a batch, which follows so many rows."""


@dataclass(frozen=True)
class Part:
    """A run of rows. Each column is float64 if that loses nothing, else dictionary-coded text."""

    path: Path
    rows: int
    first_row: int
    converters: Mapping[str, Converter] = field(default_factory=dict)
    """In a stack, for the columns that this part's table writes in a way of its own."""

    @property
    def name(self) -> str:
        return self.path.name

    def stored(self) -> pa.RecordBatch:
        """Every column, as the file has it."""
        return _map_batch(self.path)

    def read(self, names: Sequence[str]) -> pa.RecordBatch:
        batch = _map_batch(self.path)
        if self.converters.keys().isdisjoint(names):
            return batch.select(list(names))
        arrays = [
            convert(batch, name, self.first_row)
            if (convert := self.converters.get(name))
            else batch.column(name)
            for name in names
        ]
        return pa.record_batch(arrays, list(names))


@dataclass(frozen=True)
class Table:
    folder: Path
    profile: Profile
    parts: tuple[Part, ...]


def unknown_column(name: str, known: Collection[str]) -> Refusal:
    hint = suggestion(name, known)
    if all(piece.strip() in known for piece in name.split(",")) and "," in name:
        hint = " For several columns, repeat the field or send a JSON list."
    elif len(known) == 1:
        hint += f" Its only column is {quoted(*known)}. If that is several, set `delimiter`."
    return Refusal("unknown_column", f"The table has no column {quoted(name)}.{hint}", column=name)


class _Index(BaseModel):
    profile: Profile
    part_rows: dict[str, int]


def open_table(folder: Path) -> Table:
    index = _Index.model_validate_json((folder / INDEX_FILE).read_bytes())
    return Table(folder, index.profile, number_parts(folder, index.part_rows))


def write_index(table: Table) -> None:
    index = _Index(profile=table.profile, part_rows={part.name: part.rows for part in table.parts})
    (table.folder / INDEX_FILE).write_bytes(index.model_dump_json().encode())


def number_parts(folder: Path, part_rows: dict[str, int]) -> tuple[Part, ...]:
    parts, first_row = [], 0
    for name, rows in part_rows.items():
        parts.append(Part(folder / name, rows, first_row))
        first_row += rows
    return tuple(parts)


def preview_rows(path: Path, limit: int) -> list[dict[str, Any]]:
    """The first rows, with their cells as the file had them."""
    return _as_rows(_map_batch(path).slice(0, limit))


def stored_rows(path: Path, places: list[int]) -> list[dict[str, Any]]:
    """Some rows of a part, whose plain numbers are no longer text."""
    return _as_rows(_map_batch(path).take(pa.array(places, pa.int64())))


def _as_rows(batch: pa.RecordBatch) -> list[dict[str, Any]]:
    return [{name: _as_json(cell) for name, cell in row.items()} for row in batch.to_pylist()]


def _as_json(cell: object) -> object:
    if not isinstance(cell, float):
        return cell
    if not math.isfinite(cell):
        return None if math.isnan(cell) else str(cell)
    return int(cell) if cell.is_integer() and abs(cell) < EXACT_INTEGERS else cell


def write_batch(path: Path, batch: pa.RecordBatch) -> None:
    # Without a buffer, each short column would be a write of its own.
    with (
        pa.output_stream(path, compression=None, buffer_size=2**20) as sink,
        pa.ipc.new_file(sink, batch.schema) as writer,
    ):
        writer.write_batch(batch)


def _map_batch(path: Path) -> pa.RecordBatch:
    with pa.memory_map(str(path)) as mapped:
        return pa.ipc.open_file(mapped).get_batch(0)
