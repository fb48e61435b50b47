"""Data frames and arrays, through Arrow.

pyarrow is imported where it is used: only those who bring a data frame wait for it.
"""

from collections.abc import Iterable, Sequence
from typing import IO, Any, Protocol, runtime_checkable


@runtime_checkable
class Frame(Protocol):
    """A data frame of pandas, polars, pyarrow, DuckDB or any other library that speaks Arrow."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


def arrow_table(frame: Frame) -> Any:
    import pyarrow as pa

    table = pa.table(frame)
    # pandas adds an unnamed index under such names. Row numbers are no feature.
    return table.drop_columns([n for n in table.column_names if n.startswith("__index_level_")])


def is_matrix(table: Any) -> bool:
    """Whether it is a NumPy array of numbers, which would be many times larger as JSON."""
    return getattr(table, "ndim", 0) == 2 and hasattr(table, "dtype") and table.dtype.kind in "iuf"


def matrix_frame(matrix: Any, names: Sequence[str] | None) -> Frame:
    import pyarrow as pa

    width = matrix.shape[1]
    if names and len(names) != width:
        raise ValueError(f"The array has {width} columns, and the model {len(names)} features.")
    columns = [pa.array(column, from_pandas=True) for column in matrix.T]
    frame: Frame = pa.table(columns, names=names or [f"x{index}" for index in range(width)])
    return frame


def with_labels(frame: Frame, labels: Iterable[Any], target: str) -> Frame:
    import pyarrow as pa

    table = arrow_table(frame)
    if target in table.column_names:
        raise ValueError(f"The table has a column '{target}'. Name `y` otherwise, with `target`.")
    labelled: Frame = table.append_column(target, pa.array(labels, from_pandas=True))
    return labelled


def write_parquet(frame: Frame, file: IO[bytes]) -> None:
    import pyarrow.parquet as pq

    pq.write_table(arrow_table(frame), file)
