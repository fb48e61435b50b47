import io
from datetime import datetime

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.tables.helpers import contents, parquet_bytes, profile_of, values


@pytest.mark.parametrize("encoding", ["DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
def test_delta_encoded_text(read, encoding):
    columns = {"a": ["ab", "abc", None], "b": [1, 2, 3]}
    content = parquet_bytes(columns, use_dictionary=False, column_encoding={"a": encoding})
    assert contents(read(content)) == columns


@pytest.mark.parametrize("kind", [pa.time64("ns"), pa.timestamp("ns"), pa.duration("ns")], ids=str)
def test_nested_nanoseconds_are_a_problem_of_their_column_alone(read, kind):
    table = read(parquet_bytes({"a": pa.array([None, [1]], pa.list_(kind)), "b": [1, 2]}))
    assert (profile_of(table, "a").problem.row, values(table, "b")) == (2, [1, 2])


def test_int96_times_beyond_the_range_of_nanoseconds(read):
    columns = {"a": [datetime(9999, 12, 31), datetime(1500, 1, 2), datetime(2025, 3, 4)]}
    old = read(parquet_bytes(columns, use_deprecated_int96_timestamps=True))
    assert old.profile.columns == read(parquet_bytes(columns)).profile.columns


def test_float32_is_the_number_that_was_typed(read):
    typed = [0.1, -2.7, 1e-7, 123.456, 0, None, 16_777_216]
    table = read(parquet_bytes({"a": pa.array(typed, pa.float32()), "b": [1] * 7}))
    assert values(table, "a") == typed


@pytest.mark.parametrize("frequency", ["M", "Q", "W", "W-WED", "D", "h", "min"])
def test_a_pandas_period_is_its_start(read, frequency):
    periods = pd.period_range("2019-11-05", periods=9, freq=frequency)
    table = read(pd.DataFrame({"a": periods}).to_parquet())
    assert values(table, "a") == [period.start_time.timestamp() for period in periods]


def test_a_period_as_it_is_stored(read):
    noted = {"ARROW:extension:name": "pandas.period", "ARROW:extension:metadata": '{"freq": "M"}'}
    sink = io.BytesIO()
    pq.write_table(
        pa.table([[600, 601]], pa.schema([pa.field("a", "int64", metadata=noted)])), sink
    )
    assert profile_of(read(sink.getvalue()), "a").min.startswith("2020-01-01")


def test_pandas_categories_are_levels(read):
    frame = pd.DataFrame({"a": ["1", "2"] * 9, "b": [10, 20] * 9}, dtype="category")
    assert contents(read(frame.to_parquet())) == {"a": ["1", "2"] * 9, "b": ["10", "20"] * 9}
