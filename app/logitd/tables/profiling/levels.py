"""The summary of a column of levels or texts."""

import re
from collections import Counter
from collections.abc import Sequence

import pyarrow as pa

from logitd.errors import Refusal
from logitd.schemas.datasets import CellFormat, ColumnProfile, LevelCount
from logitd.tables.cells.cells import (
    FALSE_WORDS,
    TRUE_WORDS,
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

SHOWN_LEVELS = 10
# Of more distinct cells than this, the rarer are told apart by case alone.
_KEYED_CELLS = 128

Variants = list[tuple[str, int]]
"""Cells that differ only in case, with their counts, commonest first."""

_ALLELES = re.compile(r"(?:([a-z])(?:[/|]?\1)+[ ,;]?){1,20}", re.IGNORECASE)
_LONGEST_GENOTYPE = 24
_LONGEST_SYMBOL = 3
_SHORT_WORDS = TRUE_WORDS | FALSE_WORDS | {"ok"}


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
    if override or _case_matters(groups):
        amend_format(profile, case_sensitive=True)
    elif groups and (variants := _doubtful_case(groups, counted.longest)):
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


def _case_matters(groups: list[Variants]) -> bool:
    """Whether case tells levels apart, as in AA and Aa, or is careless, as in YES."""
    return bool(groups) and sum(map(_is_deliberate, groups)) >= len(groups) / 2


def _doubtful_case(groups: list[Variants], longest: int) -> Variants | None:
    """Two symbols such as Co and CO, in a column of symbols that is otherwise written with care."""
    doubtful = (
        0 < len(groups) <= 2 and longest <= _LONGEST_SYMBOL and all(map(_are_symbols, groups))
    )
    return groups[0] if doubtful else None


def _is_deliberate(variants: Variants) -> bool:
    """A genotype has one letter in both cases. Of aB3x and Ab3X, neither is the other retyped."""
    mixed = [cell for cell, _ in variants if _is_mixed(cell)]
    irregular = [cell for cell in mixed if cell not in (cell.title(), cell.capitalize())]
    return len(irregular) > 1 or any(
        len(cell) <= _LONGEST_GENOTYPE and _ALLELES.fullmatch(cell) for cell in mixed
    )


def _are_symbols(variants: Variants) -> bool:
    (first, most), (second, fewer), *others = variants
    short = len(first) == 2 and first.lower() not in _SHORT_WORDS
    common = fewer >= max(2, most / 10)
    # Ny beside both NY and ny is careless, and so is us beside US.
    telling = _is_mixed(first) or _is_mixed(second) or _ALLELES.fullmatch(first)
    return short and common and (len(others) > 1 or (not others and bool(telling)))


def _is_mixed(cell: str) -> bool:
    return cell not in (cell.lower(), cell.upper())
