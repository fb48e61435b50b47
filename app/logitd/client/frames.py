"""Data frames and arrays, through Arrow.

pyarrow is imported where it is used: only those who bring a data frame wait for it.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import IO, Any, Protocol, runtime_checkable


@runtime_checkable
class DataFrame(Protocol):
    """A data frame of pandas, polars, pyarrow, DuckDB or any other library that speaks Arrow."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


def arrow_table(frame: DataFrame) -> Any:
    import pyarrow as pa

    if getattr(frame, "ndim", 2) == 1:
        raise TypeError("Expected a data frame, not a series. For one row, use `predict_one`.")
    return _from_pandas(frame) if hasattr(frame, "iloc") else pa.table(frame)


def _from_pandas(frame: Any) -> Any:
    """A named index is a column. An unnamed one holds row numbers, which are no feature."""
    import pyarrow as pa

    indexes = [name for name in frame.index.names if name is not None and name not in frame]
    columns = [*frame.items(), *((name, frame.index.get_level_values(name)) for name in indexes)]
    return pa.table([_column(cells) for _, cells in columns], [str(name) for name, _ in columns])


def _column(series: Any) -> Any:
    """Mixed cells, bands and periods go as the text that pandas would write to a CSV file."""
    import pyarrow as pa

    with suppress(pa.ArrowException, OverflowError):
        array = pa.array(series, from_pandas=True)
        if not isinstance(getattr(array.type, "value_type", array.type), pa.BaseExtensionType):
            return array
    return pa.array(series.astype("string"), from_pandas=True)


def frame_rows(frame: DataFrame) -> list[dict[str, Any]]:
    """With NaN as None and a duration in seconds, as the server reads them in Parquet."""
    import pyarrow as pa
    import pyarrow.compute as pc

    def cells(column: Any) -> Any:
        if pa.types.is_duration(column.type):
            return [None if cell is None else cell.total_seconds() for cell in column.to_pylist()]
        if pa.types.is_floating(column.type):
            column = pc.if_else(pc.is_nan(column), None, column)
        return column.to_pylist()

    table = arrow_table(frame)
    names = table.column_names
    if len(set(names)) < len(names):
        raise ValueError("The frame has two columns of one name. Rename or drop one.")
    rows = zip(*map(cells, table.columns), strict=True)
    return [dict(zip(names, row, strict=True)) for row in rows]


def is_matrix(table: Any) -> bool:
    """Whether it is a NumPy array of numbers, which would be many times larger as JSON."""
    return getattr(table, "ndim", 0) == 2 and hasattr(table, "dtype") and table.dtype.kind in "iuf"


def matrix_frame(matrix: Any, names: Sequence[str] | None) -> DataFrame:
    import pyarrow as pa

    width = matrix.shape[1]
    if names and len(names) != width:
        raise ValueError(f"The array has {width} columns, and the model {len(names)} features.")
    columns = [pa.array(column, from_pandas=True) for column in matrix.T]
    frame: DataFrame = pa.table(columns, names=names or [f"x{index}" for index in range(width)])
    return frame


def with_labels(frame: DataFrame, labels: Iterable[Any], target: str) -> DataFrame:
    import pyarrow as pa

    table = arrow_table(frame)
    if target in table.column_names:
        raise ValueError(f"The table has a column '{target}'. Name `y` otherwise, with `target`.")
    column = _column(labels) if hasattr(labels, "iloc") else pa.array(labels, from_pandas=True)
    if len(column) != table.num_rows:
        raise ValueError(f"The table has {table.num_rows:,} rows, and `y` {len(column):,} labels.")
    labelled: DataFrame = table.append_column(target, column)
    return labelled


def write_parquet(frame: DataFrame, file: IO[bytes]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    table = arrow_table(frame)
    # The file is read once, and coding or summarizing measurements takes longer than sending them.
    coded = [field.name for field in table.schema if not pa.types.is_floating(field.type)]
    pq.write_table(table, file, use_dictionary=coded, write_statistics=False)


def read_parquet(file: IO[bytes]) -> Any:
    import pyarrow.parquet as pq

    return pq.ParquetFile(file).read()
