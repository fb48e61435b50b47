"""The rows of a batch that are data, in any format, whether it is stored or streamed.

Left out are blank rows, copies of the header, what `ends` finds at either end of the table, and
what `groups` finds between. Where tables were joined, each has ends of its own.
"""

import json
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from logitd.errors import Refusal
from logitd.schemas.datasets import ReadOptions
from logitd.tables.cells.cells import PADDING, trimmed
from logitd.tables.cells.columns import flags, one_of
from logitd.tables.formats.file import RAGGED, Contents, unreadable
from logitd.tables.formats.forms import NUMBER, form_of
from logitd.tables.formats.values import value_text
from logitd.tables.rows.ends import End, Places
from logitd.tables.rows.groups import (
    lone_words,
    may_have_subtotals,
    says_total,
    subtotals,
    too_long_for_subtotals,
)

# Past this many joined tables in a batch, looking at the ends of each would take too long.
_MOST_SECTIONS = 200
_MOST_ROWS_UNDER_HEADER = 8
_MOST_CLOSING_ROWS = 30


@dataclass
class Body:
    read: pa.RecordBatch
    kept: Places
    blank_rows: int
    # The places of the other rows that were left out.
    totals: list[int] = field(default_factory=list)
    skipped: list[int] = field(default_factory=list)
    hints_at_subtotals: bool = False
    """It ends the file as a table with subtotals would, so earlier batches may have some."""

    def rows(self) -> pa.RecordBatch:
        return self.read if len(self.kept) == len(self.read) else self.read.take(self.kept)

    def aligned(self) -> pa.RecordBatch:
        """With empty cells in place of each row that is no data."""
        if not (left_out := self.totals + self.skipped):
            return self.read
        places = np.arange(len(self.read))
        return self.read.take(pa.array(places, mask=np.isin(places, left_out)))

    def shown(self, most: int) -> list[str]:
        """The first of the rows that were left out, for a message."""
        places = sorted(self.totals + self.skipped)[:most]
        rows = ([value_text(cells[at].as_py()) for cells in self.read.columns] for at in places)
        return [", ".join(filter(None, row)) for row in rows]

    def leave_out(self, places: Places, counted: list[int]) -> None:
        if len(places):
            counted.extend(places.tolist())
            self.kept = self.kept[~np.isin(self.kept, places)]


def find_body(
    batch: pa.RecordBatch, contents: Contents, options: ReadOptions, first: bool, last: bool
) -> Body:
    """`first` and `last` say whether the batch starts and ends the file."""
    ragged = dict(json.loads((batch.schema.metadata or {}).get(RAGGED, "[]")))
    kept = filled_rows(batch)
    body = Body(batch.replace_schema_metadata(), kept, len(batch) - len(kept))
    if options.skip_rows is None or all(options.skip_rows or [0]):
        _apply_rules(body, contents.header, first, last, ragged)
    for place, detail in ragged.items():
        if place in body.kept:
            raise unreadable(detail, place + 1)
    return body


def _apply_rules(
    body: Body, header: list[str] | None, first: bool, last: bool, ragged: dict[int, str]
) -> None:
    batch = body.read
    # Among the rows, a short line may be the rest of a cell.
    body.leave_out(np.setdiff1d(lone_words(batch, body.kept), list(ragged)), body.skipped)
    copies = _header_copies(batch, header)
    body.leave_out(copies, body.skipped)
    if 0 < len(copies) <= _MOST_SECTIONS:
        for start, stop in pairwise([0, *copies, len(batch)]):
            section = body.kept[(start <= body.kept) & (body.kept < stop)]
            _trim(body, section, first or start > 0, last or stop < len(batch), ragged)
    before = body.kept
    _trim(body, before, first, last, ragged)
    if not last or not len(body.kept):
        return
    # The last subtotal may have been taken for the table's total.
    start, end = np.searchsorted(before, body.kept[[0, -1]])
    rows = before[start : end + 2]
    likely = may_have_subtotals(batch, rows)
    body.hints_at_subtotals = not first and bool(
        body.totals or (likely and says_total(batch, rows))
    )
    # Each group may have a sum, and then a mean.
    while likely and len(found := subtotals(batch, rows)):
        if not first:
            raise too_long_for_subtotals(int(found[0]) + 1)
        body.leave_out(np.intersect1d(found, body.kept), body.totals)
        _trim(body, body.kept, True, True, ragged)
        rows = np.setdiff1d(rows, found)
        likely = may_have_subtotals(batch, rows)


def _trim(body: Body, places: Places, opens: bool, closes: bool, ragged: dict[int, str]) -> None:
    for wanted, step, most in (
        (opens, 1, _MOST_ROWS_UNDER_HEADER),
        (closes, -1, _MOST_CLOSING_ROWS),
    ):
        if wanted:
            end = End(body.read, places[::step], most, whole=opens and closes, ragged=ragged.keys())
            totals, notes = end.outside()
            body.leave_out(totals, body.totals)
            body.leave_out(notes, body.skipped)
            places = places[len(totals) + len(notes) :]


def filled_rows(batch: pa.RecordBatch) -> Places:
    blank = rows = np.arange(batch.num_rows)
    for cells in batch.columns:
        if len(blank) < batch.num_rows:
            cells = cells.take(blank)
        empty = cells.is_null(nan_is_null=True)
        if pa.types.is_string(cells.type):
            empty = pc.or_kleene(
                empty, pc.equal(pc.binary_length(pc.utf8_ltrim(cells, PADDING)), 0)
            )
        blank = blank[flags(empty)]
        if not len(blank):
            return rows
    return np.delete(rows, blank)


@lru_cache(maxsize=1)  # Each piece asks, and there may be thousands of names.
def _spellings(header: tuple[str, ...]) -> tuple[list[str], list[str], pa.Array]:
    """The names trimmed, the same in lower case, and all the ways that a copy may write them."""
    names = [trimmed(name) for name in header]
    keys = [name.strip('"').lower() for name in names]
    spellings = {each for name in names for each in (name, name.upper(), name.title(), f" {name}")}
    return names, keys, pa.array(list({*spellings, *header, *keys} - {""}), pa.string())


def _header_copies(batch: pa.RecordBatch, header: list[str] | None) -> Places:
    names, keys, spellings = _spellings(tuple(header or ()))
    # A row of numbers may equal a header of numbers by chance.
    words = (at for at in reversed(range(len(names))) if form_of(names[at]) not in ("", NUMBER))
    at = next(words, None)
    if at is None or not pa.types.is_string(batch.column(at).type):
        return np.arange(0)
    places = np.flatnonzero(flags(pc.is_in(batch.column(at), spellings)))
    in_order = np.ones(len(places), bool)
    for key, cells in zip(keys, batch.columns, strict=True):
        if not len(places):
            break
        # Joining files leaves a byte-order mark in front of the quote that opens a header.
        texts = cells.take(places).cast(pa.string()).fill_null("")
        texts = pc.utf8_lower(pc.utf8_trim(texts, PADDING + '"'))
        named = flags(one_of(texts, keys))
        places, in_order = places[named], (in_order & flags(pc.equal(texts, key)))[named]
    for place in places[~in_order][:1].tolist():
        if len({cells[place].as_py() for cells in batch.columns}) == len(names):
            detail = (
                "A row repeats the header with its names in another order. Join the tables by "
                "their columns' names, or set `skip_rows` to 0 if that row is data."
            )
            raise Refusal("ambiguous_file", detail, place + 1)
    return places[in_order]
