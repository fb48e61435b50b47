"""Rows that are no data: blank ones, and a closing row of totals."""

import re
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from logitd.errors import Refusal
from logitd.schemas.datasets import CellFormat
from logitd.tables.cells.cells import PADDING
from logitd.tables.cells.columns import flags, numbers

_TOTAL = re.compile(r"\s*((grand )?totals?|totale|sum|summe|gesamt|合計|合计|итого):?\s*", re.I)
_SPELLINGS = (CellFormat(thousands=","), CellFormat(decimal=",", thousands="."))


def without_blank_rows(batch: pa.RecordBatch) -> pa.RecordBatch:
    blank = np.arange(batch.num_rows)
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
            return batch
    return batch.take(np.delete(np.arange(batch.num_rows), blank))


def ends_with_totals(batch: pa.RecordBatch) -> bool:
    """The last row calls itself a total, and one of its numbers is as large as all above it."""
    if batch.num_rows < 3:
        return False
    label = next(filter(None, (cells[-1].as_py() for cells in batch.columns)), None)
    return bool(_TOTAL.fullmatch(str(label))) and any(map(_ends_with_sum, batch.columns))


def without_totals(batch: pa.RecordBatch) -> pa.RecordBatch:
    """With empty cells in place of a closing row of totals."""
    if not ends_with_totals(batch):
        return batch
    rows = np.arange(batch.num_rows)
    return batch.take(pa.array(rows, mask=rows == rows[-1]))


def _ends_with_sum(cells: pa.Array) -> bool:
    for spelling in _SPELLINGS:
        with suppress(Refusal), np.errstate(all="ignore"):
            values = np.nan_to_num(numbers(cells, spelling, "", 0))
            return bool(values[-1] >= 0.999 * values[:-1].sum() > values[:-1].max() > 0)
    return False
