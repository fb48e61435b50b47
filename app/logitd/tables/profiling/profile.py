"""The profile of each column: its type, its spelling, a summary, and what is wrong with it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from logitd.errors import Refusal
from logitd.schemas.datasets import (
    CellFormat,
    ColumnProfile,
    DateOrder,
    DecimalMark,
    LevelCount,
    ReadOptions,
)
from logitd.tables.cells.cells import ambiguous_number, level_text, quoted, shown_key, trimmed
from logitd.tables.cells.columns import flags, moments, numbers, one_of
from logitd.tables.profiling.counts import CellCounts, counted_cells
from logitd.tables.profiling.identifiers import (
    is_identifier_number,
    is_named_identifier,
    levels_seldom_repeat,
)
from logitd.tables.profiling.kinds import Kind
from logitd.tables.profiling.spans import Span, merged, span_of

SHOWN_LEVELS = 10
# Of more distinct cells than this, the rarer are told apart by case alone.
_KEYED_CELLS = 128

Choice = TypeVar("Choice")


@dataclass(frozen=True)
class Column:
    name: str
    place: int
    # The column in each part; left empty for stored numbers whose span says all.
    arrays: Sequence[pa.Array]
    kind: Kind
    # A span if it is stored as numbers, else the counts of its cells.
    found: Span | CellCounts
    nested_row: int | None = None


@dataclass(frozen=True)
class Context:
    """What the rest of the file, and its overrides, say about a column."""

    options: ReadOptions
    rows: int
    width: int
    most_distinct: int
    decimal: DecimalMark | None
    date_order: DateOrder | None
    # Semicolons are the delimiter of places that write 1.234 for a thousand and more.
    semicolons: bool


def agreed(choices: Iterable[Choice]) -> Choice | None:
    distinct = set(choices)
    return distinct.pop() if len(distinct) == 1 else None


def profile_column(column: Column, context: Context) -> ColumnProfile:
    kind, found = column.kind, column.found
    spelling = _spelling(column, context)
    profile = ColumnProfile(name=column.name, type=kind.type, missing=0, spelling=spelling)
    if isinstance(found, Span) and kind.type == "numeric":
        _describe_span(profile, found, context)
        if is_identifier_number(column.name, column.place, context.width, found, column.arrays):
            profile.left_out = "identifier"
    elif kind.type in ("numeric", "date"):
        _describe_values(profile, column, context)
    if isinstance(found, CellCounts):
        if kind.type in ("categorical", "text") or profile.problem:
            _describe_levels(profile, column, found.without(spelling.na_values), context)
        measured = kind.type == "text" or bool(kind.decimals or kind.unit)
        if is_named_identifier(column.name, column.place, len(found), found.rows, measured):
            profile.left_out = "identifier"
    # One value beside empty cells still tells rows apart.
    if profile.distinct == 0 or (profile.distinct == 1 and profile.missing == 0):
        profile.left_out = "constant"
    if column.nested_row is not None:
        detail = (
            f"Column {quoted(column.name)}, row {column.nested_row}, holds a list or an object. "
            "Give each of its values a column, or leave it out with `exclude`."
        )
        profile.type, profile.left_out = "text", None
        profile.problem = Refusal("invalid_cell", detail, column.nested_row, column.name).problem()
    return profile


def _decimal(kind: Kind, context: Context) -> DecimalMark | None:
    own = agreed(kind.decimals) if kind.decimals else context.decimal
    return context.options.decimal or own


def _spelling(column: Column, context: Context) -> CellFormat:
    kind, options = column.kind, context.options
    decimal = _decimal(kind, context) if kind.numeric else None
    other: DecimalMark = "." if decimal == "," else ","
    given = filter(None, map(trimmed, options.na_values or ()))
    values = column.found.values if isinstance(column.found, Span) else None
    order = agreed(kind.orders) or context.date_order if kind.type == "date" else None
    return CellFormat(
        decimal=decimal or ".",
        thousands=other if decimal and other in kind.marks else None,
        unit=kind.unit,
        date_order=options.date_order or order,
        first_year=kind.first_year,
        na_values=tuple(sorted({*kind.markers, *given})),
        numeric=kind.numeric,
        boolean=kind.boolean or (values is not None and values.tolist() == [0, 1]),
    )


def _describe_span(profile: ColumnProfile, span: Span, context: Context) -> None:
    profile.missing = context.rows - span.present
    profile.distinct = None if span.values is None else len(span.values)
    if span.present and profile.type == "date":
        profile.min, profile.max = _iso(span.low), _iso(span.high)
    elif span.present:
        profile.min, profile.max = span.low, span.high


def _iso(moment: float) -> str:
    return (datetime(1970, 1, 1) + timedelta(seconds=moment)).isoformat() + "Z"


def _describe_values(profile: ColumnProfile, column: Column, context: Context) -> None:
    """Read every cell as training will, so that a refusal comes before any job."""
    read = numbers if profile.type == "numeric" else moments
    spans, first_row = [], 0
    try:
        for array in column.arrays:
            values = read(array, profile.spelling, column.name, first_row)
            spans.append(span_of(values, context.most_distinct))
            first_row += len(array)
        doubtful = column.kind.doubtful
        if doubtful and context.semicolons and not _decimal(column.kind, context):
            raise ambiguous_number(doubtful, column.name, _row_of(doubtful, column.arrays))
    except Refusal as refusal:
        profile.problem = refusal.problem()
    else:
        _describe_span(profile, merged(spans, context.most_distinct), context)


def _row_of(cell: str, arrays: Sequence[pa.Array]) -> int:
    cells = pa.chunked_array([array.cast(pa.string()) for array in arrays])
    return int(pc.index(pc.match_substring(cells, cell), True).as_py()) + 1


def _describe_levels(
    profile: ColumnProfile, column: Column, counted: CellCounts, context: Context
) -> None:
    counts: Counter[str] = Counter()
    shown: dict[str, str] = {}
    keyed = _KEYED_CELLS if len(counted) <= _KEYED_CELLS else SHOWN_LEVELS
    for cell, count in counted.commonest(keyed):
        if (text := level_text(cell, profile.spelling)) is not None:
            counts[shown.setdefault(shown_key(text, profile.spelling), text)] += count
    if len(counted) <= _KEYED_CELLS:
        distinct, present = len(counts), counts.total()
    else:
        distinct, present = len(pc.unique(pc.utf8_lower(counted.cells))), counted.rows
    if profile.type == "categorical":
        common = counts.most_common(SHOWN_LEVELS)
        profile.levels = [LevelCount(level=level[:200], count=count) for level, count in common]
        if levels_seldom_repeat(distinct, present):
            profile.left_out = "identifier"
    if counted.complete:
        profile.distinct, profile.missing = distinct, context.rows - present
    else:
        profile.missing = context.rows - _count_present(column.arrays, profile.spelling)


def _count_present(arrays: Sequence[pa.Array], spelling: CellFormat) -> int:
    coded = (array for array in arrays if pa.types.is_dictionary(array.type))
    return sum(
        int(counts[~flags(one_of(cells, ("", *spelling.na_values)))].sum())
        for cells, counts in map(counted_cells, coded)
    )
