"""The summary of a column of levels or texts."""

from collections import Counter
from collections.abc import Sequence

import pyarrow as pa

from logitd.errors import Refusal
from logitd.schemas.datasets import CellFormat, ColumnProfile, LevelCount
from logitd.tables.cells.cells import (
    level_text,
    locate,
    quoted,
    shown_key,
)
from logitd.tables.cells.columns import flags, one_of
from logitd.tables.profiling.column import Column, amend_format
from logitd.tables.profiling.context import Context
from logitd.tables.profiling.counts import CellCounts, counted_cells
from logitd.tables.profiling.identifiers import (
    levels_seldom_repeat,
)
from logitd.tables.profiling.letter_case import case_matters, doubtful_case

SHOWN_LEVELS = 10
# Of more distinct cells than this, the rarer are told apart by case alone.
_KEYED_CELLS = 128


def describe_levels(
    profile: ColumnProfile, column: Column, counted: CellCounts, context: Context
) -> None:
    if profile.type == "categorical" and not profile.spelling.boolean:
        _settle_case(profile, column, counted, context.options.case_sensitive)
    counts: Counter[str] = Counter()
    shown: dict[str, str] = {}
    keyed = _KEYED_CELLS if len(counted) <= _KEYED_CELLS else SHOWN_LEVELS
    for cell, count in counted.commonest(keyed):
        if (text := level_text(cell, profile.spelling)) is not None:
            counts[shown.setdefault(shown_key(text, profile.spelling), text)] += count
    if len(counted) <= _KEYED_CELLS:
        distinct, present = len(counts), counts.total()
    else:
        distinct = len(counted) if profile.spelling.case_sensitive else counted.caseless_count
        present = counted.rows
    if profile.type == "categorical":
        common = counts.most_common(SHOWN_LEVELS)
        profile.levels = [LevelCount(level=level[:200], count=count) for level, count in common]
        if levels_seldom_repeat(distinct, present):
            profile.left_out = "identifier"
    if counted.complete:
        profile.distinct, profile.missing = distinct, context.rows - present
    else:
        profile.missing = context.rows - _count_present(column.arrays, profile.spelling)


def _settle_case(
    profile: ColumnProfile, column: Column, counted: CellCounts, override: bool | None
) -> None:
    groups = counted.case_variants() if override is None else []
    if override or case_matters(groups):
        amend_format(profile, case_sensitive=True)
    elif groups and (variants := doubtful_case(groups, counted.longest)):
        (usual, _), (other, _), *_ = variants
        row = column.row_of(other)
        detail = (
            f"{locate(other, column.name, row)} is ambiguous: it may or may not be the same level "
            f"as {quoted(usual)}. Send the file with `case_sensitive` set to true or false."
        )
        # Counted apart, so that the column is not left out as constant before it is refused.
        amend_format(profile, case_sensitive=True)
        profile.problem = Refusal("ambiguous_file", detail, row, column.name).problem()


def _count_present(arrays: Sequence[pa.Array], cell_format: CellFormat) -> int:
    coded = (array for array in arrays if pa.types.is_dictionary(array.type))
    return sum(
        int(counts[~flags(one_of(cells, ("", *cell_format.na_values)))].sum())
        for cells, counts in map(counted_cells, coded)
    )
