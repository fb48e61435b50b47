"""How a file to be scored writes a model's columns, where that differs from the training file."""

from collections.abc import Callable, Mapping
from typing import TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from logitd.schemas.datasets import CellFormat, ColumnType, ReadOptions
from logitd.tables.cells.cells import trimmed
from logitd.tables.cells.columns import has_byte
from logitd.tables.profiling.context import agreed
from logitd.tables.profiling.counts import count_cells
from logitd.tables.profiling.kinds import Kind, classify, classify_numbers
from logitd.tables.storage.parts import pack_column

# In a file, as in training, these are gaps. In a request they are a caller's bug, and are refused.
_NAN = ("NaN", "nan")

Choice = TypeVar("Choice")


def file_cell_formats(
    first: pa.RecordBatch,
    trained: Mapping[str, tuple[ColumnType, CellFormat]],
    options: ReadOptions,
) -> dict[str, CellFormat]:
    """The cell formats for a whole file, from its first batch, which has all of these columns.

    An override comes first, then what the file's cells prove, then the training file's way.
    """
    dates = {name: old for name, (kind, old) in trained.items() if kind == "date"}
    numbers = {name: old for name, (kind, old) in trained.items() if kind != "date" and old.numeric}
    if not any(_may_differ(first.column(name), old) for name, old in numbers.items()):
        numbers = {}
    kinds = {name: _kind(first.column(name)) for name in (*dates, *numbers)}
    decimals = _settled(numbers, lambda name: kinds[name].decimals, _proven_decimal)
    orders = _settled(dates, lambda name: kinds[name].orders, lambda old: old.date_order)
    given = (*_NAN, *map(trimmed, options.na_values or ()))

    def as_in_file(name: str, old: CellFormat) -> CellFormat:
        changes: dict[str, object] = {"na_values": (*old.na_values, *given)}
        if decimal := options.decimal or decimals.get(name):
            changes |= {"decimal": decimal, "thousands": "," if decimal == "." else "."}
        if order := options.date_order or orders.get(name):
            changes["date_order"] = order
        if name in dates and kinds[name].numeric:
            changes["numeric"] = True
        return old.model_copy(update=changes)

    return {name: as_in_file(name, old) for name, (_, old) in trained.items()}


def _may_differ(cells: pa.Array, trained: CellFormat) -> bool:
    """Without a comma in the file, only a column that grouped with points could be misread."""
    return pa.types.is_string(cells.type) and (trained.thousands == "." or has_byte(cells, ","))


def _kind(cells: pa.Array) -> Kind:
    packed, numbers = pack_column(cells, (), as_text=False, most_distinct=0)
    if numbers and (numbers.settled or not numbers.marks):
        return classify_numbers("", numbers)
    return classify(count_cells([pc.dictionary_encode(cells) if numbers else packed]))


def _proven_decimal(spelling: CellFormat) -> str | None:
    """A point is also what a column has that never showed its mark."""
    return spelling.decimal if spelling.decimal == "," or spelling.thousands else None


def _settled(
    trained: Mapping[str, CellFormat],
    proven: Callable[[str], frozenset[Choice]],
    habit: Callable[[CellFormat], object],
) -> dict[str, Choice | None]:
    """A column follows its own cells, else those of the other columns.

    Where the training file itself mixed two ways, one column says nothing about another.
    """
    uniform = len(set(map(habit, trained.values())) - {None}) < 2
    shared = agreed(choice for name in trained for choice in proven(name)) if uniform else None
    return {name: agreed(proven(name)) or shared for name in trained}
