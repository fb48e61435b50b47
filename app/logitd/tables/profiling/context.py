"""A column's cell format: from the overrides, else its own cells, else the rest of the file."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeVar

from logitd.schemas.datasets import CellFormat, DateOrder, DecimalMark, ReadOptions
from logitd.tables.cells.cells import trimmed
from logitd.tables.profiling.kinds import Kind
from logitd.tables.profiling.spans import Span

Choice = TypeVar("Choice")

# Most columns of a wide table have the same, which is then made and pickled once.
_shared_format = lru_cache(maxsize=16)(CellFormat)


@dataclass(frozen=True)
class Context:
    """What the rest of the file, and its overrides, say about a column."""

    options: ReadOptions
    rows: int
    width: int
    most_distinct: int
    delimiter: str | None
    decimal: DecimalMark | None
    date_order: DateOrder | None
    # Some column writes 1.234,5.
    groups_with_points: bool

    @property
    def may_write_commas(self) -> bool:
        """Semicolons are the delimiter of places that write 1,5, and 1.234 for a thousand."""
        decimal = self.options.decimal or self.decimal
        return decimal == "," or (decimal is None and self.delimiter == ";")


def agreed(choices: Iterable[Choice]) -> Choice | None:
    distinct = set(choices)
    return distinct.pop() if len(distinct) == 1 else None


def cell_format_of(kind: Kind, context: Context) -> CellFormat:
    options = context.options
    decimal = _decimal(kind, context) if kind.numeric else None
    other: DecimalMark = "." if decimal == "," else ","
    # The thousands mark also keeps a scored file's other columns from changing this one's points.
    groups = other in kind.marks or keeps_points(kind, context)
    given = filter(None, map(trimmed, options.na_values or ()))
    order = agreed(kind.orders) or context.date_order if kind.type == "date" else None
    return _shared_format(
        decimal=decimal or ".",
        thousands=other if decimal and groups else None,
        unit=kind.unit,
        date_order=options.date_order or order,
        first_year=kind.first_year,
        na_values=tuple(sorted({*kind.markers, *given})),
        numeric=kind.numeric,
        boolean=kind.boolean,
        verbatim=kind.verbatim,
        order=kind.level_order,
        period=kind.period,
        decoded=True,
    )


def has_unsettled_points(kind: Kind, span: Span, context: Context) -> bool:
    """Whether the file gives reason to doubt that 1.234 is a decimal, and no proof."""
    if keeps_points(kind, context):
        # As thousands, 1.125 would sit well beside 950.
        return context.groups_with_points or (span.wholes > 0 and span.high >= 100)
    return context.delimiter == ";" and not _decimal(kind, context)


def _decimal(kind: Kind, context: Context) -> DecimalMark | None:
    if keeps_points(kind, context):
        return "."
    own = agreed(kind.decimals) if kind.decimals else context.decimal
    return context.options.decimal or own


def keeps_points(kind: Kind, context: Context) -> bool:
    """Between commas, 1.125 is a decimal even though another column has a quoted 2,5."""
    unproven = kind.marks == {"."} and not kind.decimals and not context.options.decimal
    return unproven and context.delimiter == context.decimal == ","
