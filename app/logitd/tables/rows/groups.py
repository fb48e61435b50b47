"""Rows between the groups of a table that are no data: headings, notes and subtotals."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from logitd.errors import Refusal
from logitd.tables.cells.columns import Floats, flags, numbers, texts
from logitd.tables.formats.forms import GAP, NUMBER, are_numbers, are_repeated, form_of
from logitd.tables.rows.ends import CELL_FORMATS, SAMPLE_ROWS, TOTAL_WORDS, Places, judged

Flags = NDArray[np.bool_]

_FEWEST_ROWS = 6
# Under the last subtotal there may be a grand total, and a note.
_CLOSING_ROWS = 3
_LABEL_BYTES = 24


def lone_words(batch: pa.RecordBatch, kept: Places) -> Places:
    """Rows with only a first cell, which is a word among numbers or new among levels."""
    first, *others = batch.columns or [pa.nulls(0)]
    gaps = min((cells.null_count for cells in others), default=0) - (len(batch) - len(kept))
    if not pa.types.is_string(first.type) or not 0 < gaps <= len(kept) / 3:
        return kept[:0]
    lone = kept
    for cells in others:
        lone = lone[flags(cells.take(lone).is_null())]
    # Where every column has other gaps too, this may be a row of data that has them all.
    if len(lone) < gaps:
        return kept[:0]
    rest = first.take(np.setdiff1d(kept, lone, assume_unique=True))
    usual = list(map(form_of, rest[:SAMPLE_ROWS].to_pylist()))
    if not are_numbers(usual) and not are_repeated(usual):
        return kept[:0]
    lone = lone[~flags(pc.is_in(first.take(lone), rest))]
    known = {GAP, NUMBER, *usual}
    return lone[[form_of(cell) not in known for cell in first.take(lone).to_pylist()]]


@np.errstate(all="ignore")
def may_have_subtotals(batch: pa.RecordBatch, kept: Places) -> bool:
    """A quick look at the labels, and at the closing rows."""
    return len(kept) >= _FEWEST_ROWS and (says_total(batch, kept) or _closes_with_one(batch, kept))


def too_long_for_subtotals(row: int) -> Refusal:
    detail = (
        "The table has rows of subtotals, and is too long for all of them to be found. "
        "Remove them or list them in `skip_rows`, or set that to 0 if they are data."
    )
    return Refusal("ambiguous_file", detail, row)


@np.errstate(all="ignore")
def subtotals(batch: pa.RecordBatch, kept: Places) -> Places:
    """Rows that stand out in one way, if most are sums or means of the rows since the last."""
    columns = [cells.take(kept) for cells in judged(batch.columns)]
    read = list(map(_as_numbers, columns))
    if not (numeric := [values for values in read if values is not None]):
        return kept[:0]
    labels = [texts(cells) for cells, values in zip(columns, read, strict=True) if values is None][
        :3
    ]
    named = np.zeros(len(kept), bool)
    for cells in labels:
        named |= flags(pc.match_substring_regex(cells, TOTAL_WORDS.pattern).fill_null(False))
    table, found = np.column_stack(numeric), np.zeros(len(kept), bool)
    # Under that label a sum may be stale or rounded, or stand above its group.
    if any(_are_near_sums(table[::step], named[::step]) for step in (1, -1)):
        return kept[named]
    for marked in named, *_standing_out(columns, labels, numeric):
        if 2 <= (count := marked.sum()) <= len(kept) / 2:
            computed = _are_computed(table, marked)
            if computed.sum() >= max(2, 0.6 * count):
                found[np.flatnonzero(marked)[computed | named[marked]]] = True
    return kept[found]


def says_total(batch: pa.RecordBatch, kept: Places) -> bool:
    """In any label: rows may have been added under the last total. Of numbers, only at the ends."""
    ends = pa.array(np.append(kept[:1], kept[-SAMPLE_ROWS:]))
    for cells in (cells for cells in batch.columns[:3] if pa.types.is_string(cells.type)):
        seen = cells.take(ends).drop_null().to_pylist()
        if any(TOTAL_WORDS.search(cell[:100]) for cell in seen):
            return True
        if not are_numbers(list(map(form_of, seen))):
            labels = cells.filter(pc.less_equal(pc.binary_length(cells), _LABEL_BYTES)).unique()
            if pc.any(pc.match_substring_regex(labels, TOTAL_WORDS.pattern)).as_py():
                return True
    return False


def _closes_with_one(batch: pa.RecordBatch, kept: Places) -> bool:
    """Whether a closing row is a sum or a mean of the rows just above. Two columns mostly tell."""
    # Each closing row, with each row that might begin its group, both counted from the end.
    rows, above = np.triu_indices(_CLOSING_ROWS, 1, len(kept))
    stated = np.zeros(len(rows), bool)
    for cells in judged(batch.columns):
        if len(rows) and (values := _as_numbers(cells.take(kept[::-1]))) is not None:
            held = ~np.isnan(values)
            totals = np.cumsum(np.where(held, values, 0)), np.cumsum(held)
            sums, counts = (each[above] - each[rows] for each in totals)
            fit = _is_sum_or_mean(values[:_CLOSING_ROWS], rows, sums, counts)
            left = fit | ~held[rows]
            rows, above, stated = rows[left], above[left], (stated | fit)[left]
    return bool(stated.any())


def _is_sum_or_mean(cells: Floats, rows: Places, sums: Floats, counts: Floats) -> Flags:
    """As far as the digits of the cells in those rows go."""
    zeros = np.clip(-np.floor(np.log10(np.where(cells == 0, 1, np.abs(cells)))) - 1, 0, 300)
    digits = cells * 10.0**zeros  # A tiny number is as precise as its significant digits.
    rounded = (np.isclose(digits.round(places), digits, 1e-13, 0) for places in range(1, 6))
    decimals = zeros + 6 - sum(rounded)
    stated, rounding = cells[rows], np.asarray(0.51 * 10.0**-decimals)[rows]
    # The cells that were added up may have been rounded since.
    is_sum = np.abs(stated - sums) <= rounding + 1e-4 * np.abs(sums)
    equal: Flags = is_sum | (np.abs(stated - sums / counts) <= rounding)
    return equal


def _as_numbers(cells: pa.Array) -> Floats | None:
    if are_numbers(list(map(form_of, cells[: 2 * _FEWEST_ROWS].to_pylist()))):
        for cell_format in CELL_FORMATS:
            with suppress(Refusal):
                return numbers(cells, cell_format, "", 0)
    return None


def _standing_out(
    columns: list[pa.Array], labels: list[pa.Array], numeric: list[Floats]
) -> Iterator[Flags]:
    """By a gap, by a label that ends as one of the last rows' does, or by size."""
    yield from (flags(cells.is_null()) for cells in columns if cells.null_count)
    for cells in labels:
        for label in filter(str.split, map(str, cells[-2:].drop_null().to_pylist())):
            yield flags(pc.ends_with(cells, label.split()[-1]).fill_null(False))
    for sizes in np.abs(np.nan_to_num(numeric)):
        yield sizes > 1.5 * np.quantile(sizes, 0.7)


def _are_near_sums(table: Floats, marked: Flags) -> bool:
    """Whether half of the marked rows are far out, and mostly within a quarter of their sums."""
    stated, rest = table[marked], np.where(marked[:, None], 0, np.nan_to_num(table))
    sums = np.diff(np.cumsum(rest, axis=0)[marked], axis=0, prepend=0)
    near = np.abs(stated - sums) <= np.abs(sums) / 4
    far_out = np.abs(stated) > 2 * np.abs(rest).max(axis=0)
    fit = (near & far_out).any(axis=1) & (2 * near.sum(axis=1) > np.isfinite(stated).sum(axis=1))
    return bool(fit.any() and fit.mean() >= 0.5)


def _are_computed(table: Floats, marked: Flags) -> Flags:
    """For each marked row, whether it has a new number, and only sums and means of its group."""
    stated, held = table[marked], ~np.isnan(table) & ~marked[:, None]
    totals = np.cumsum(np.where(held, table, 0), axis=0), np.cumsum(held, axis=0)
    sums, counts = (np.diff(each[marked], axis=0, prepend=0) for each in totals)
    equal = _is_sum_or_mean(stated, np.arange(len(stated)), sums, counts)
    new = [~np.isin(mine, rest) for mine, rest in zip(stated.T, table[~marked].T, strict=True)]
    return np.asarray((equal | np.isnan(stated)).all(1) & (equal & np.transpose(new)).any(1))
