"""Cells into a frame, each column as its kind of feature reads it."""

from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from logitd.model.columns.frame import Frame, Plan
from logitd.model.features import KINDS


def read_frame(batch: pa.RecordBatch, plans: Sequence[Plan], first_row: int = 0) -> Frame:
    """`first_row` is the number of rows before the batch, for refusals."""
    columns = {
        plan.name: KINDS[plan.type].read_array(
            batch.column(plan.name), plan.spelling, plan.name, first_row
        )
        for plan in plans
    }
    return Frame(batch.num_rows, columns)


def frame_of_cells(cells: Mapping[str, Sequence[Any]], plans: Sequence[Plan]) -> Frame:
    """The same for columns of Python values, as JSON gives them."""
    columns = {
        plan.name: KINDS[plan.type].read_cells(cells[plan.name], plan.spelling, plan.name)
        for plan in plans
    }
    return Frame(len(cells[plans[0].name]), columns)
