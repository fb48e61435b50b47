"""The summary of a column of numbers or dates, read as training will read it."""

from datetime import datetime, timedelta

from logitd.errors import Refusal
from logitd.schemas.base import Notice
from logitd.schemas.datasets import ColumnProfile
from logitd.tables.cells.cells import (
    ambiguous_number,
    quoted,
)
from logitd.tables.cells.columns import moments, numbers
from logitd.tables.profiling import missing_codes
from logitd.tables.profiling.column import Column, amend_format
from logitd.tables.profiling.context import Context, has_unsettled_points, keeps_points
from logitd.tables.profiling.kinds import are_months
from logitd.tables.profiling.spans import Span, merged, span_of

_BARE_NEGATIVE_NINES = r"^-9[09.,]*$"


def describe_values(profile: ColumnProfile, column: Column, context: Context) -> Span | None:
    """None if training would refuse a cell, which is then known before any job."""
    found, doubtful = column.found, column.kind.doubtful
    try:
        if isinstance(found, Span) and profile.type == "numeric":
            span = found
        else:
            span = _read_span(profile, column, context)
        if doubtful and has_unsettled_points(column.kind, span, context):
            raise ambiguous_number(doubtful, column.name, column.row_of(doubtful))
    except Refusal as refusal:
        profile.problem = refusal.problem()
        return None
    if doubtful and keeps_points(column.kind, context):
        profile.warnings.append(_read_as_decimal(doubtful, column.name))
    if profile.type == "numeric" and missing_codes.may_have_codes(span):
        span = _apply_missing_codes(profile, column, span, context)
    profile.missing = context.rows - span.present
    profile.distinct = None if span.values is None else len(span.values)
    if span.present and profile.type == "date":
        profile.min, profile.max = _iso(span.low), _iso(span.high)
        if not profile.spelling.period and span.values is not None and are_months(span.values):
            amend_format(profile, period="month")
    elif span.present:
        profile.min, profile.max = span.low, span.high
        if isinstance(found, Span) and (span.low, span.high, profile.distinct) == (0, 1, 2):
            amend_format(profile, boolean=True)
    return span


def _read_span(profile: ColumnProfile, column: Column, context: Context) -> Span:
    read = numbers if profile.type == "numeric" else moments
    spans, first_row = [], 0
    for array in column.arrays:
        values = read(array, profile.spelling, column.name, first_row)
        spans.append(span_of(values, context.most_distinct))
        first_row += len(array)
    return merged(spans, context.most_distinct)


def _apply_missing_codes(
    profile: ColumnProfile, column: Column, span: Span, context: Context
) -> Span:
    """The span without the codes that the cell format now lists as missing."""
    name, found = column.name, column.found
    parts = [numbers(array, profile.spelling, name, 0) for array in column.arrays]
    # -$99 and (99) are amounts.
    bare = isinstance(found, Span) or found.has_match(_BARE_NEGATIVE_NINES)
    detects = bare and context.options.na_values is None
    if detects and (codes := missing_codes.negative_codes(parts, span)):
        amend_format(profile, na_values=(*profile.spelling.na_values, *codes))
        present, span = span.present, _read_span(profile, column, context)
        profile.warnings.append(missing_codes.read_as_missing(name, codes, present - span.present))
        parts = [part[part >= 0] for part in parts]
    if codes := missing_codes.far_codes(parts, span):
        profile.warnings.append(missing_codes.read_as_value(name, codes))
    return span


def _read_as_decimal(cell: str, column: str) -> Notice:
    detail = (
        f"{quoted(cell)} in {quoted(column)} was read as a decimal, though other columns have "
        "decimal commas. If its point separates thousands, send the file with `decimal` set to ','."
    )
    return Notice(code="decimal_guessed", columns=[column], detail=detail)


def _iso(moment: float) -> str:
    return (datetime(1970, 1, 1) + timedelta(seconds=moment)).isoformat() + "Z"
