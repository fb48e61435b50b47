"""A part as a frame. Its numbers stay in the mapped file, where neighbours lie end to end."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np
import pyarrow as pa

from logitd.core.arrays import Floats
from logitd.model.columns.frame import ColumnSpec, Frame, NumericColumns, has_text, numeric_names
from logitd.model.columns.reading import read_frame
from logitd.tables.storage.table import Part

_FLOAT = pa.float64().id


def part_frame(part: Part, specs: Sequence[ColumnSpec]) -> Frame:
    names = numeric_names(specs)
    if not names or has_text(specs):  # A frame of words may be spilled, and is slow in any case.
        return column_frame(part, specs)
    runs = list(_stored_runs(part, [spec for spec in specs if spec.type == "numeric"]))
    viewed = {name for run, values in runs if values is not None for name in run}
    rest = [spec for spec in specs if spec.name not in viewed]
    columns = column_frame(part, rest).columns if rest else {}
    arrays = [np.array([columns[n] for n in run]) if view is None else view for run, view in runs]
    numbers = NumericColumns.measured(names, arrays[0] if len(runs) == 1 else np.vstack(arrays))
    in_order = dict.fromkeys([spec.name for spec in specs])
    return Frame(part.rows, in_order | columns | numbers.by_name(), numbers)


def column_frame(part: Part, specs: Sequence[ColumnSpec]) -> Frame:
    """Read column by column."""
    return read_frame(part.read([spec.name for spec in specs]), specs, part.first_row)


def is_mapped(frame: Frame) -> bool:
    """Whether all of it is a view of the file, and so takes none of a job's memory."""
    if frame.numbers is None or len(frame.numbers.names) < len(frame.columns):
        return False
    return not frame.numbers.values.flags.writeable


def _stored_runs(
    part: Part, specs: Sequence[ColumnSpec]
) -> Iterator[tuple[list[str], Floats | None]]:
    """The names in runs, each with a view of its numbers if they need no reading."""
    batch = part.stored()
    fields = enumerate(zip(batch.schema.names, batch.schema.types, strict=True))
    places = {n: at for at, (n, kind) in fields if kind.id == _FLOAT and n not in part.converters}
    # Within a run of neighbours, a column is as far from its place in the file as the last was.
    shifts = [
        places[spec.name] - at if spec.name in places and not spec.spelling.na_values else None
        for at, spec in enumerate(specs)
    ]
    start = 0
    for shift, run in groupby(shifts):
        names = [spec.name for spec in specs[start : start + len(list(run))]]
        yield names, None if shift is None else _view(batch, start + shift, len(names))
        start += len(names)


def _view(batch: pa.RecordBatch, start: int, count: int) -> Floats | None:
    """None if a column has nulls, whose flags lie in between."""
    first, last, size = batch.column(start), batch.column(start + count - 1), 8 * batch.num_rows
    address = first.buffers()[1].address
    if first.null_count or last.buffers()[1].address != address + (count - 1) * size:
        return None
    return np.frombuffer(pa.foreign_buffer(address, count * size, batch)).reshape(count, -1)
