"""`missing`: the rows that lack a feature, and the columns that they lack."""

from collections import Counter

import numpy as np

from logitd.core.arrays import Flags
from logitd.errors import Refusal
from logitd.model.columns.frame import ColumnSpec, is_missing
from logitd.tables.cells.cells import quoted
from logitd.training.inputs.shards import Shard, Shards

MOST_NAMED = 5


def find_missing(
    shards: Shards, features: tuple[ColumnSpec, ...], rows: Flags
) -> tuple[Flags, Counter[str]]:
    """Which of these rows lack a feature, and how many lack each."""
    incomplete, counts = zip(*shards.map(_find, shards.split(rows), features), strict=True)
    return np.concatenate(incomplete), sum(counts, Counter[str]())


def refuse_missing(shards: Shards, features: tuple[ColumnSpec, ...], rows: Flags) -> None:
    shards.map(_refuse, shards.split(rows), features)


def costliest_columns(counts: Counter[str]) -> str:
    """Sentences that name them, led by a space; empty if no feature is missing."""
    if not counts:
        return ""
    named = ", ".join(f"{quoted(name)} ({n:,})" for name, n in counts.most_common(MOST_NAMED))
    return (
        f" Most often missing: {named}. To keep those rows, `exclude` the column, or set "
        "`missing` to 'impute'."
    )


def _find(
    shard: Shard, rows: Flags, features: tuple[ColumnSpec, ...]
) -> tuple[Flags, Counter[str]]:
    incomplete, counts = np.zeros_like(rows), Counter[str]()
    frame = shard.frame(features)
    for name, values in frame.columns.items():
        if frame.numbers and name in frame.numbers.complete:
            continue
        incomplete |= (missing := is_missing(values) & rows)
        counts[name] = int(np.count_nonzero(missing))
    return incomplete, counts


def _refuse(shard: Shard, rows: Flags, features: tuple[ColumnSpec, ...]) -> None:
    incomplete, _ = _find(shard, rows, features)
    if not incomplete.any():
        return
    index, columns = int(incomplete.argmax()), shard.frame(features).columns
    column = next(name for name, values in columns.items() if is_missing(values)[index])
    row = shard.first_row + index + 1
    detail = (
        f"Row {row} has no value in {quoted(column)}, and `missing` is 'error'. Fill it in, or "
        "set `missing` to 'impute' or 'drop'."
    )
    raise Refusal("missing_value", detail, row, column)
