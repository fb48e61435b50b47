"""The profile of one column: its type, its cell format, a summary, and what is wrong with it."""

from dataclasses import replace

from logitd.errors import Refusal
from logitd.schemas.datasets import ColumnProfile
from logitd.tables.cells.cells import (
    EXACT_INTEGERS,
    locate,
    quoted,
)
from logitd.tables.profiling.column import Column
from logitd.tables.profiling.context import Context, cell_format_of
from logitd.tables.profiling.counts import CellCounts, count_cells, wholes_as_text
from logitd.tables.profiling.identifiers import (
    has_code_name,
    is_identifier_number,
    is_named_identifier,
)
from logitd.tables.profiling.kinds import Kind
from logitd.tables.profiling.levels import describe_levels
from logitd.tables.profiling.spans import Span
from logitd.tables.profiling.values import describe_values


def profile_column(column: Column, context: Context) -> ColumnProfile:
    kind, found = column.kind, column.found
    cell_format = cell_format_of(kind, context)
    profile = ColumnProfile(name=column.name, type=kind.type, missing=0, spelling=cell_format)
    span = None
    if kind.may_be_list:
        profile.problem = _list_or_number(kind.may_be_list, column).problem()
    elif kind.type in ("numeric", "date"):
        span = describe_values(profile, column, context)
    if _is_identifier(column, context):
        profile.left_out = "identifier"
    elif profile.type == "numeric" and has_code_name(column.name) and _may_be_codes(kind, span):
        profile.type, profile.problem, profile.min, profile.max = "categorical", None, None, None
        if isinstance(found, Span):
            column = replace(column, arrays=list(map(wholes_as_text, column.arrays)))
            found = count_cells(column.arrays)
    if isinstance(found, CellCounts) and (
        profile.type in ("categorical", "text") or profile.problem
    ):
        describe_levels(profile, column, found.without(profile.spelling.na_values), context)
    # One value still tells rows apart beside empty cells, or if it is both 3.1 and 3.10.
    same = profile.missing == 0 and not (kind.verbatim and profile.type == "numeric")
    if profile.distinct == 0 or (profile.distinct == 1 and same):
        profile.left_out = "constant"
    if column.nested_row is not None:
        detail = (
            f"Column {quoted(column.name)}, row {column.nested_row}, holds a list or an object. "
            "Give each of its values a column, or leave it out with `exclude`."
        )
        profile.type, profile.left_out = "text", None
        profile.problem = Refusal("invalid_cell", detail, column.nested_row, column.name).problem()
    return profile


def _is_identifier(column: Column, context: Context) -> bool:
    name, kind, found = column.name, column.kind, column.found
    if isinstance(found, CellCounts):
        measured = kind.type == "text" or bool(kind.decimals or kind.unit)
        return is_named_identifier(name, column.place, len(found), found.rows, measured)
    return kind.type == "numeric" and is_identifier_number(
        name, column.place, context.width, found, column.arrays
    )


def _may_be_codes(kind: Kind, span: Span | None) -> bool:
    """Plain whole numbers, other than the 0 and 1 of a column such as `has_id`."""
    if kind.marks or kind.unit:
        return False
    return span is None or (
        span.wholes == span.present
        and span.low > -EXACT_INTEGERS
        and 1 < span.high < EXACT_INTEGERS
    )


def _list_or_number(cell: str, column: Column) -> Refusal:
    row = column.row_of(cell)
    detail = (
        f"{locate(cell, column.name, row)} is ambiguous: it may be a decimal or a list of choices. "
        "Send the file with `decimal` set to ',', or make the column categorical in `types`."
    )
    return Refusal("ambiguous_file", detail, row, column.name)
