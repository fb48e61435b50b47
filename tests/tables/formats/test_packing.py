import bz2
import gzip
import lzma

import pyarrow as pa
import pytest

from tests.tables.helpers import contents, csv_text, parquet_bytes, xlsx_bytes, zip_bytes

TABLE = {"a": list(range(300)), "b": ["x", "y", "z"] * 100}
TEXT = csv_text(TABLE).encode()
PACKERS = {
    "gzip": gzip.compress,
    "bzip2": bz2.compress,
    "xz": lambda data: lzma.compress(data, preset=0),
    "zstd": lambda data: pa.compress(data, "zstd", asbytes=True),
    "zip": lambda data: zip_bytes({"d/": "", "d/t": data, "__MACOSX/._t": "x", "README.txt": "x"}),
}


@pytest.mark.parametrize("name", PACKERS)
def test_any_format_may_be_packed(read, name):
    sheet = xlsx_bytes(s=[list(TABLE), *zip(*TABLE.values(), strict=True)])
    for content in TEXT, parquet_bytes(TABLE), sheet:
        table = read(PACKERS[name](content))
        assert (contents(table), table.profile.source.compression) == (TABLE, name)


@pytest.mark.parametrize("name", PACKERS)
def test_a_file_that_is_cut_short_or_unpacks_too_far(read, refusal, name):
    packed = PACKERS[name](TEXT)
    assert "cut short" in refusal(packed[:-30]).detail
    assert read(packed, max_unpacked_size=len(TEXT)).profile.rows == 300
    assert refusal(packed, max_unpacked_size=len(TEXT) - 1).code == "too_large"


@pytest.mark.parametrize("name", ["gzip", "bzip2", "xz", "zstd"])
def test_streams_that_were_joined(read, name):
    assert contents(read(PACKERS[name](TEXT[:99]) + PACKERS[name](TEXT[99:]))) == TABLE


def test_a_zip_of_two_tables_names_them(refusal):
    assert "'a.csv' and 'b.csv'" in refusal(zip_bytes({"a.csv": TEXT, "b.csv": TEXT})).detail
