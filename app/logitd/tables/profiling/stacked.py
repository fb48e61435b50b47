"""The profile of several tables as one, from their profiles alone.

So a count of distinct values is a lower bound, wherever the profiles do not list the values.
"""

from collections import Counter
from collections.abc import Mapping
from operator import attrgetter
from typing import Any

from logitd.schemas.base import Notice
from logitd.schemas.datasets import CellFormat, ColumnProfile, ColumnType, LevelCount, Profile
from logitd.schemas.problems import Problem
from logitd.tables.cells.cells import (
    FALSE_WORDS,
    TRUE_WORDS,
    USUAL_MARKERS,
    plain_number,
    quoted,
    scalar_text,
    shown_key,
)
from logitd.tables.profiling.context import agreed
from logitd.tables.profiling.levels import SHOWN_LEVELS

# One column in each table that has a value in it, by the table's id.
Columns = Mapping[str, ColumnProfile]


def stacked_profile(profiles: Mapping[str, Profile], types: Mapping[str, ColumnType]) -> Profile:
    """A column that cannot be stacked has a `problem` with no row. `types` settles a clash."""
    *earlier, last = profiles.values()
    if not earlier:
        return last
    found: dict[str, dict[str, ColumnProfile]] = {}
    for table, profile in profiles.items():
        for column in profile.columns:
            found.setdefault(column.name, {})[table] = column
    rows = sum(profile.rows for profile in profiles.values())
    columns = [_column(each, profiles, rows, types.get(name)) for name, each in found.items()]
    warnings = _of_tables({table: profile.warnings for table, profile in profiles.items()})
    return Profile(rows=rows, columns=columns, source=last.source, warnings=warnings)


def is_blank(column: ColumnProfile) -> bool:
    return column.distinct == 0 and column.problem is None


def _column(
    found: Columns, profiles: Mapping[str, Profile], rows: int, given: ColumnType | None
) -> ColumnProfile:
    filled = {table: column for table, column in found.items() if not is_blank(column)} or found
    present = {table: profiles[table].rows - column.missing for table, column in filled.items()}
    # The most cells are the best evidence of what a column is.
    fullest, columns = filled[max(present, key=present.__getitem__)], list(filled.values())
    kind = _common_type(columns, fullest)
    stacked = ColumnProfile(
        name=fullest.name,
        type=kind or given or fullest.type,
        missing=rows - sum(present.values()),
        warnings=_of_tables({table: column.warnings for table, column in filled.items()}),
        spelling=_spelling(columns),
    )
    _describe(stacked, columns)
    if problem := _absence(found, profiles) or _clash(filled, bool(kind or given)):
        return stacked.model_copy(update={"problem": problem})
    if stacked.distinct == 0 or (stacked.distinct == 1 and not stacked.missing):
        stacked.left_out = "constant"
    elif fullest.left_out == "identifier":
        stacked.left_out = "identifier"
    for table, column in filled.items():
        if column.problem and column.type == stacked.type and not stacked.problem:
            detail = f"In dataset {table}: {column.problem.detail}"
            stacked.problem = column.problem.model_copy(update={"detail": detail})
    return stacked


def _common_type(columns: list[ColumnProfile], fullest: ColumnProfile) -> ColumnType | None:
    kinds = {column.type for column in columns}
    # A few texts look like levels.
    if len(kinds) == 1 or kinds == {"categorical", "text"}:
        return fullest.type
    numbers = all(column.spelling.numeric and column.type != "date" for column in columns)
    return "categorical" if numbers or _are_boolean(columns) else None


def _absence(found: Columns, profiles: Mapping[str, Profile]) -> Problem | None:
    if (lacking := next((table for table in profiles if table not in found), None)) is None:
        return None
    having, column = next(iter(found.items()))
    detail = (
        f"Dataset {lacking} has no column {quoted(column.name)}, and {having} has. "
        "Upload it again with that column, or leave the column out with `exclude`."
    )
    return Problem.of("unknown_column", detail, column=column.name)


def _clash(columns: Columns, has_type: bool) -> Problem | None:
    name = next(iter(columns.values())).name
    units = {f"in {quoted(c.spelling.unit)}": t for t, c in columns.items() if c.spelling.unit}
    if not has_type:
        ways: dict[str, str] = {column.type: table for table, column in columns.items()}
        advice = "Give it one type in `types`"
    elif len(units) > 1:
        ways, advice = units, "Convert it to one unit"
    else:
        return None
    differences = " and ".join(f"{way} in dataset {table}" for way, table in ways.items())
    detail = f"Column {quoted(name)} is {differences}. {advice}, or leave it out with `exclude`."
    return Problem.of("invalid_parameter", detail, column=name)


def _spelling(columns: list[ColumnProfile]) -> CellFormat:
    """The last table's, which is most like the rows to come, with what only the others show."""
    formats = [column.spelling for column in reversed(columns)]
    markers = {marker for each in formats for marker in each.na_values}
    for column in columns:
        if column.type == "categorical" and not column.spelling.numeric:
            # NA is Namibia in every table, if it is in one.
            markers -= USUAL_MARKERS.difference(column.spelling.na_values)
        elif isinstance(column.min, float) and isinstance(column.max, float):
            # So is -9 a number, if it is within one table's range.
            for marker in markers.difference(column.spelling.na_values):
                if (
                    number := plain_number(marker)
                ) is not None and column.min <= number <= column.max:
                    markers.remove(marker)
    common: dict[str, Any] = {
        "na_values": tuple(sorted(markers)),
        "numeric": all(each.numeric for each in formats),
        "boolean": _are_boolean(columns),
        "period": agreed(each.period for each in formats),
    }
    for name in ("unit", "date_order", "case_sensitive", "verbatim"):
        if shown := next(filter(None, map(attrgetter(name), formats)), None):
            common[name] = shown
    return formats[0].model_copy(update=common)


def _are_boolean(columns: list[ColumnProfile]) -> bool:
    """A table in which every cell says no does not show that it is."""
    words = TRUE_WORDS | FALSE_WORDS
    return any(column.spelling.boolean for column in columns) and all(
        column.spelling.boolean
        or (column.distinct == 1 and words.issuperset(map(str.lower, _known_values(column))))
        for column in columns
    )


def _known_values(column: ColumnProfile) -> list[str]:
    ends = [end for end in (column.min, column.max) if end is not None]
    texts = [end if isinstance(end, str) else scalar_text(end) for end in ends]
    return [each.level for each in column.levels] or texts


def _describe(stacked: ColumnProfile, columns: list[ColumnProfile]) -> None:
    shown: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for column in columns:
        for value in _known_values(column):
            shown.setdefault(shown_key(value, stacked.spelling), value)
        for each in column.levels:
            counts[shown[shown_key(each.level, stacked.spelling)]] += each.count
    distinct = [column.distinct for column in columns]
    if None not in distinct:
        stacked.distinct = max([len(shown), *filter(None, distinct)])
    if all(column.type == stacked.type for column in columns):
        common = counts.most_common(SHOWN_LEVELS)
        stacked.levels = [LevelCount(level=level, count=count) for level, count in common]
        ends: list[Any] = [end for c in columns for end in (c.min, c.max) if end is not None]
        stacked.min, stacked.max = min(ends, default=None), max(ends, default=None)


def _of_tables(warnings: Mapping[str, list[Notice]]) -> list[Notice]:
    return [
        notice.model_copy(update={"detail": f"In dataset {table}: {notice.detail}"})
        for table, notices in warnings.items()
        for notice in notices
    ]
