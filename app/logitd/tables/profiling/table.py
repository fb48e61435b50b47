"""The profiles of all a table's columns, where one column may settle how another is read."""

from dataclasses import replace

import pyarrow as pa

from logitd.schemas.datasets import ColumnProfile, ReadOptions
from logitd.tables.cells.cells import scalar_text
from logitd.tables.formats.file import MOST_ORDERED
from logitd.tables.profiling.codes import as_lists
from logitd.tables.profiling.column import Column
from logitd.tables.profiling.context import Context, agreed
from logitd.tables.profiling.counts import count_cells
from logitd.tables.profiling.identifiers import (
    has_code_name,
    has_dotted_code_name,
    may_be_identifier,
)
from logitd.tables.profiling.kinds import Kind, classify, classify_numbers
from logitd.tables.profiling.missing_codes import may_have_codes
from logitd.tables.profiling.profile import profile_column
from logitd.tables.profiling.spans import Span
from logitd.tables.storage.parts import Numbers
from logitd.tables.storage.storing import StoredColumn, StoredParts


class TextNeededError(Exception):
    """These columns were stored as numbers, which lost something that their text says."""

    def __init__(self, columns: set[str]) -> None:
        self.columns = columns


def profile_columns(
    stored: StoredParts, options: ReadOptions, most_distinct: int
) -> list[ColumnProfile]:
    if names := {name for name, column in stored.columns.items() if _needs_text(name, column)}:
        raise TextNeededError(names)
    columns = _columns(stored)
    # What may be levels says nothing about how the file writes numbers.
    kinds = [c.kind for c in columns if c.kind.type != "categorical" and not c.kind.may_be_list]
    context = Context(
        options=options,
        rows=stored.rows,
        width=len(columns),
        most_distinct=most_distinct,
        delimiter=stored.source.delimiter,
        decimal=agreed(mark for kind in kinds for mark in kind.decimals),
        date_order=agreed(order for kind in kinds for order in kind.orders),
        groups_with_points=any(kind.decimals == {","} and "." in kind.marks for kind in kinds),
    )
    unsettled = {name for name, column in stored.columns.items() if _may_group(column.numbers)}
    if unsettled and context.may_write_commas:
        raise TextNeededError(unsettled)
    return [profile_column(_settle_lists(column, context), context) for column in columns]


def _needs_text(name: str, column: StoredColumn) -> bool:
    if (numbers := column.numbers) is None:
        return False
    lost_text = numbers.span.present > 0 or bool(numbers.markers)
    mixed = (column.has_text and lost_text) or len(numbers.marks) > 1
    return mixed or _may_be_levels(name, numbers)


def _may_be_levels(name: str, numbers: Numbers) -> bool:
    span = numbers.span
    if not numbers.marks or span.values is None:
        return False
    if not numbers.lists:
        dotted = "." in numbers.marks and has_dotted_code_name(name)
        return dotted or not numbers.padded.isdisjoint(numbers.unpadded)
    # A part of whole numbers alone kept no cells.
    wholes = map(scalar_text, span.values[span.values % 1 == 0].tolist())
    return as_lists(list({*numbers.lists, *wholes}), span.present) is not None


def _may_group(numbers: Numbers | None) -> bool:
    """Whether points that were read as decimal might separate thousands."""
    return numbers is not None and "." in numbers.marks and not numbers.settled


def _columns(stored: StoredParts) -> list[Column]:
    """Most columns of numbers are known from their spans, and are not read again."""
    numeric, needed = {}, []
    for place, (name, column) in enumerate(stored.columns.items()):
        if column.numbers and not column.has_text:
            kind, span = numeric[name] = classify_numbers(name, column.numbers), column.numbers.span
            if kind.type == "numeric" and _span_says_all(name, place, span):
                continue
        needed.append(name)
    batches = [part.read(needed) for part in stored.parts] if needed else []
    arrays = {name: [batch.column(at) for batch in batches] for at, name in enumerate(needed)}
    columns = []
    for place, (name, column) in enumerate(stored.columns.items()):
        cells = arrays.get(name, [])
        if name in numeric:
            columns.append(Column(name, place, cells, *numeric[name]))
        else:
            counted = count_cells([array for array in cells if pa.types.is_dictionary(array.type)])
            kind = _as_labelled(classify(counted), name, column)
            columns.append(Column(name, place, cells, kind, counted, column.nested_row))
    return columns


def _span_says_all(name: str, place: int, span: Span) -> bool:
    codes = span.wholes == span.present and has_code_name(name)
    return not (codes or may_be_identifier(name, place, span) or may_have_codes(span))


def _as_labelled(kind: Kind, name: str, column: StoredColumn) -> Kind:
    """The file, or the column's name, may say that its cells are levels."""
    if (levels := column.declared) is not None:
        kind = kind if kind.type == "categorical" else kind.as_levels()
        # pandas and R sort levels as text unless they are told an order, so 10 comes before 2.
        chosen = len(levels) <= MOST_ORDERED and levels != sorted(levels)
        return replace(kind, level_order=tuple(levels) if chosen else ())
    if kind.type == "numeric" and kind.marks == {"."} and has_dotted_code_name(name):
        return replace(kind.as_levels(), verbatim=True)
    return kind


def _settle_lists(column: Column, context: Context) -> Column:
    """Where the file may write decimal commas, a likely list stays in doubt, and is refused."""
    kind = column.kind
    if not kind.may_be_list:
        return column
    if context.options.decimal == "," or (context.may_write_commas and kind.lists == "possible"):
        return replace(column, kind=replace(kind, may_be_list=None))
    in_doubt = replace(kind.as_levels(), type="numeric", may_be_list=kind.may_be_list)
    return replace(column, kind=in_doubt if context.may_write_commas else kind.as_levels())
