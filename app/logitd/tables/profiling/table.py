"""The profiles of all a table's columns, where one column may settle how another is read."""

import pyarrow as pa

from logitd.schemas.datasets import ColumnProfile, ReadOptions
from logitd.tables.profiling.counts import count_cells
from logitd.tables.profiling.identifiers import may_be_identifier
from logitd.tables.profiling.kinds import classify, classify_numbers
from logitd.tables.profiling.profile import Column, Context, agreed, profile_column
from logitd.tables.storage.storing import StoredColumn, StoredParts


class TextNeededError(Exception):
    """These columns were stored as numbers, which lost something that their text says."""

    def __init__(self, columns: set[str]) -> None:
        self.columns = columns


def profile_columns(
    stored: StoredParts, options: ReadOptions, most_distinct: int
) -> list[ColumnProfile]:
    if names := {name for name, column in stored.columns.items() if _is_mixed(column)}:
        raise TextNeededError(names)
    columns = _columns(stored)
    context = Context(
        options=options,
        rows=stored.rows,
        width=len(columns),
        most_distinct=most_distinct,
        decimal=agreed(mark for column in columns for mark in column.kind.decimals),
        date_order=agreed(order for column in columns for order in column.kind.orders),
        semicolons=stored.source.delimiter == ";",
    )
    if names := {name for name, column in stored.columns.items() if _may_group(column, context)}:
        raise TextNeededError(names)
    return [profile_column(column, context) for column in columns]


def _is_mixed(column: StoredColumn) -> bool:
    if (numbers := column.numbers) is None:
        return False
    lost_text = numbers.span.present > 0 or bool(numbers.markers)
    return (column.has_text and lost_text) or len(numbers.marks) > 1


def _may_group(column: StoredColumn, context: Context) -> bool:
    """Whether points that were read as decimal might separate thousands."""
    if column.numbers is None or column.numbers.settled or "." not in column.numbers.marks:
        return False
    decimal = context.options.decimal or context.decimal
    return decimal == "," or (decimal is None and context.semicolons)


def _columns(stored: StoredParts) -> list[Column]:
    """Most columns of numbers are known from their spans, and are not read again."""
    numeric, needed = {}, []
    for place, (name, column) in enumerate(stored.columns.items()):
        if column.numbers and not column.has_text:
            span = column.numbers.span
            numeric[name] = classify_numbers(name, column.numbers), span
            if numeric[name][0].type == "numeric" and not may_be_identifier(name, place, span):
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
            columns.append(
                Column(name, place, cells, classify(counted), counted, column.nested_row)
            )
    return columns
