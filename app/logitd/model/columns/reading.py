"""Cells into a frame, each column as its kind of feature reads it."""

from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from logitd.model.columns.frame import ColumnSpec, Frame
from logitd.model.features import FEATURES


def read_frame(batch: pa.RecordBatch, specs: Sequence[ColumnSpec], first_row: int = 0) -> Frame:
    """`first_row` is the number of rows before the batch, for refusals."""
    columns = {
        spec.name: FEATURES[spec.type].read_array(
            batch.column(spec.name), spec.spelling, spec.name, first_row
        )
        for spec in specs
    }
    return Frame(batch.num_rows, columns)


def frame_of_cells(cells: Mapping[str, Sequence[Any]], specs: Sequence[ColumnSpec]) -> Frame:
    """The same for columns of Python values, as JSON gives them."""
    columns = {
        spec.name: FEATURES[spec.type].read_cells(cells[spec.name], spec.spelling, spec.name)
        for spec in specs
    }
    return Frame(len(cells[specs[0].name]), columns)
