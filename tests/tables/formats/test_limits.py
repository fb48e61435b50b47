import gzip
import json

import pyarrow as pa
import pytest

from logitd.tables.formats.text import delimited
from tests.tables.helpers import csv_text, json_lines, objects, parquet_bytes, rows_of, xlsx_bytes

WRITERS = {
    "csv": csv_text,
    "json": lambda columns: json.dumps(objects(columns)),
    "arrays": lambda columns: json.dumps({"X": rows_of(columns)}),
    "jsonl": json_lines,
    "parquet": parquet_bytes,
    "xlsx": lambda columns: xlsx_bytes(s=[list(columns), *rows_of(columns)]),
}


@pytest.mark.parametrize("kind", WRITERS)
def test_columns(read, refusal, kind):
    content = WRITERS[kind]({f"x{index}": [1, 2] for index in range(30)})
    assert len(read(content, max_columns=30).profile.columns) == 30
    assert "LOGITD_MAX_COLUMNS" in refusal(content, max_columns=29).detail


@pytest.mark.parametrize("kind", WRITERS)
def test_cell_size(read, refusal, kind):
    content = WRITERS[kind]({"x0": ["a", "é" * 500], "x1": [1, 2]})
    assert read(content, max_cell_size=1_000).profile.rows == 2
    refused = refusal(content, max_cell_size=999)
    assert (refused.code, refused.row, refused.column) == ("limit_exceeded", 2, "x0")


def test_a_million_columns(refusal):
    assert "LOGITD_MAX_COLUMNS" in refusal("c," * 10**6 + "y\n" + "1," * 10**6 + "1\n").detail


def test_a_name_of_a_megabyte(refusal):
    assert refusal("a" * 10**6 + ",y\n1,2\n").code == "limit_exceeded"


def test_a_line_that_never_ends(refusal, small_pieces, monkeypatch):
    monkeypatch.setattr(delimited, "MAX_ROW_BYTES", 10_000)
    assert "Line 3 is over" in refusal("a,b\n1,2\n" + "x" * 99_000, max_cell_size=99).detail


def test_unpacked_gzip(read, refusal):
    text = csv_text({"a": range(5_000), "b": range(5_000)}).encode()
    assert read(gzip.compress(text), max_unpacked_size=len(text)).profile.rows == 5_000
    assert refusal(gzip.compress(text), max_unpacked_size=len(text) - 1).code == "too_large"


def test_a_gzip_bomb_is_refused_from_its_start(refusal):
    member = gzip.compress(b"1,0\n" * 2**20)
    assert (
        refusal(gzip.compress(b"a,y\n") + member * 1_000, max_unpacked_size=2**30).code
        == "too_large"
    )


def test_unpacked_parquet(refusal):
    assert (
        refusal(parquet_bytes({"a": pa.nulls(10**6)}), max_unpacked_size=10**6).code == "too_large"
    )
    repeated = pa.DictionaryArray.from_arrays(pa.array([0] * 100_000), ["x" * 2**19])
    assert refusal(parquet_bytes({"a": repeated}, store_schema=False)).code == "too_large"


def test_unpacked_xlsx(refusal):
    workbook = xlsx_bytes(s=[["a", "b"]] + [[1, 2]] * 1_000)
    assert refusal(workbook, max_unpacked_size=50_000).code == "too_large"


def test_a_cell_in_the_far_corner_of_a_sheet(refusal):
    assert "nearly all empty" in refusal(xlsx_bytes(s={"A1": "a", "XFD1048576": 1})).detail


def test_json_size(read, refusal):
    columns = {"a": list(range(100))}
    text = json.dumps(objects(columns))
    assert read(text, max_json_size=len(text)).profile.rows == 100
    assert refusal(text, max_json_size=len(text) - 1).code == "too_large"
    assert read(json_lines(columns), max_json_size=50).profile.rows == 100


def test_json_rows_that_share_no_keys(refusal):
    text = json.dumps([{f"k{row}": 1} for row in range(2_000)])
    assert refusal(text, max_unpacked_size=10**7).code == "too_large"


def test_json_depth(read, refusal):
    def nested(depth):
        return '[{"a": "\\\\\\"[[[[", "b": ' + "[" * (depth - 2) + "]" * (depth - 2) + "}]"

    assert read(nested(32)).profile.rows == 1
    for depth in (33, 10**6):
        assert "LOGITD_MAX_JSON_DEPTH" in refusal(nested(depth)).detail
