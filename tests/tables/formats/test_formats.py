import gzip
import json
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import pyarrow as pa
import pytest

from logitd.schemas.datasets import ReadOptions
from logitd.schemas.limits import Limits
from logitd.tables.reading import stream_batches
from tests.tables.helpers import contents, parquet_bytes, profile_of, values, xlsx_bytes

NOON = datetime(2025, 3, 4, 12, tzinfo=UTC)


def test_a_request_body_with_arrays(read):
    body = {
        "name": "m",
        "X": [[1, "a"], [None, "b"]],
        "y": [True, False],
        "types": {"x0": "numeric"},
    }
    assert contents(read(json.dumps(body))) == {
        "x0": [1, None],
        "x1": ["a", "b"],
        "y": ["true", "false"],
    }


@pytest.mark.parametrize("lines", [False, True])
def test_a_key_may_first_appear_in_the_last_row(read, small_pieces, lines):
    rows = [{"a": row} for row in range(600)] + [{"b": "late"}]
    table = read("\n".join(map(json.dumps, rows)) if lines else json.dumps({"rows": rows}))
    assert contents(table) == {"a": [*range(600), None], "b": [None] * 600 + ["late"]}


def test_a_typed_number_among_text_keeps_its_value(read):
    table = read(json.dumps([{"a": 1.234}, {"a": "2.500,5"}, {"a": "NA"}]))
    assert values(table, "a") == [1.234, 2500.5, None]


def test_a_nested_value_is_a_problem_of_its_column_alone(read):
    table = read(json.dumps([{"a": 1, "tags": None}, {"a": 2, "tags": ["x"]}]))
    assert (profile_of(table, "tags").problem.row, profile_of(table, "a").problem) == (2, None)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "empty"),
        ("a,b\n", "no rows"),
        ("[]", "no rows"),
        ('{"rows": [{}, {}]}', "no rows"),
        ('{"a": [1, 2]}', "no table"),
        ('{"rows": [{"a": 1}, 7]}', "Row 2"),
        ('{"rows": [{"a": NaN}]}', "null"),
        ('{"rows": [{"a": 1e999}]}', "finite"),
        ('{"rows": [], "X": []}', "not both"),
        ('{"X": [[1], [2]], "y": [1]}', "one label a row"),
        ('{"X": [[1, 2], [3]], "y": [1, 0]}', "Row 2 of `X`"),
        ('{"X": [1, 2], "y": [1, 0]}', "Row 1 of `X`"),
        ('{"a": 1}\n{"a": 2}\n{"a": \n', "Row 3"),
        ("```csv\na,b\n1,2\n```\n", "code fence"),
        ('// Export\n[{"a": 1}]', "comment"),
        ("<!DOCTYPE html><html>", "HTML"),
        ("-1 1:2.5 3:1\n+1 2:1e-3\n", "libsvm"),
        ("# ranks\n3 qid:1 1:0.5 # a\n", "libsvm"),
        (bytes(257) + b"ustar\0" + bytes(99), "tar archive"),
        (gzip.compress(b"RDX3\nX\n\0\0"), "R objects"),
        (b"\xd0\xcf\x11\xe0" + bytes(99), "damaged or has a password"),
        (bytes(range(256)) * 9, "not text"),
        (gzip.compress(b"a,b\n1,2\n" * 99)[:-9], "gzip"),
        (parquet_bytes({"a": [1]})[:-9], "Parquet"),
        (xlsx_bytes(s=[["a"], [1]])[:-99], "workbook"),
    ],
    ids=lambda value: value if isinstance(value, str) else "bytes",
)
def test_what_is_no_table_is_refused_by_name(refusal, content, words):
    assert words in refusal(content).detail


def test_parquet_types(read):
    india = timezone(timedelta(hours=5, minutes=30))
    columns = {
        "small": pa.array([1, None], pa.int8()),
        "huge": pa.array([2**63 + 1, 2**63], pa.uint64()),
        "gaps": [float("nan"), 0.5],
        "price": [Decimal("1.234"), Decimal("0.100")],
        "flag": [True, False],
        "level": pa.array(["b", "a"]).dictionary_encode(),
        "day": [date(2025, 3, 4), None],
        "zoned": pa.array([NOON.astimezone(india)] * 2, pa.timestamp("ns", "+05:30")),
        "nothing": pa.nulls(2),
        "hash": [b"\xff\x00", None],
    }
    assert contents(read(parquet_bytes(columns))) == {
        "small": [1, None],
        "huge": [str(2**63 + 1), str(2**63)],
        "gaps": [None, 0.5],
        "price": [1.234, 0.1],
        "flag": ["true", "false"],
        "level": ["b", "a"],
        "day": [NOON.timestamp() - 12 * 3600, None],
        "zoned": [NOON.timestamp()] * 2,
        "nothing": [None, None],
        "hash": ["ff00", None],
    }


def test_tiny_row_groups_make_one_part(read):
    columns = {"level": ["a", "b", "c"] * 100, "tags": [["x"]] * 300}
    table = read(parquet_bytes(columns, row_group_size=2))
    assert (len(table.parts), values(table, "level")) == (1, columns["level"])


def test_an_infinite_parquet_cell_is_named(read):
    column = profile_of(read(parquet_bytes({"a": [1.5, 2.5, 3.5, float("inf")]})), "a")
    assert (column.problem.code, column.problem.row) == ("invalid_cell", 4)


def test_a_sheet_with_a_title_away_from_the_corner(read):
    cells = {"B2": "Wells", "B4": "depth", "C4": "seen", "B5": 1.5, "C5": NOON.replace(tzinfo=None)}
    table = read(
        xlsx_bytes(notes=[["Read me"]], data=cells | {"B7": "#N/A", "C7": "2025-03-04 12:00"})
    )
    assert contents(table) == {"depth": [1.5, None], "seen": [NOON.timestamp()] * 2}
    source = table.profile.source
    assert (source.sheet, source.header_row, source.blank_rows) == ("data", 4, 1)


def test_a_sheet_by_name(read, refusal):
    workbook = xlsx_bytes(old=[["a", "b"], [1, 2]], new=[["a", "b"], [3, 4]])
    assert values(read(workbook, sheet="new"), "a") == [3]
    assert "'old' and 'new'" in refusal(workbook, sheet="newer").detail


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("id,a\n007,1.50\n,\n\n8,\n", {"id": ["007", None, "8"], "a": ["1.50", None, None]}),
        ("a\n1\n\n2\n\n", {"a": ["1", None, "2"]}),
        ('{"id": "[7]", "a": 1.5}\n', {"id": ["[7]"], "a": [1.5]}),
        ("id,a\n", {"id": [], "a": []}),
    ],
)
def test_a_stream_has_every_row_as_written(tmp_path, text, expected):
    (tmp_path / "upload").write_text(text)
    batches = stream_batches(tmp_path / "upload", ReadOptions(), Limits())
    assert pa.Table.from_batches(batches).to_pydict() == expected


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_a_duration_is_seconds_whatever_its_unit(read, unit):
    minutes = pa.array([60, 90], pa.duration("s")).cast(pa.duration(unit))
    assert values(read(parquet_bytes({"a": minutes})), "a") == [60, 90]


def test_the_parts_of_a_wide_parquet_file_are_bounded_by_their_cells(read, monkeypatch):
    monkeypatch.setattr("logitd.tables.formats.file.PIECE_BYTES", 2**16)
    monkeypatch.setattr("logitd.tables.formats.file.PIECE_CELLS", 30_000)
    content = parquet_bytes({f"c{at}": [0, 1] * 1000 for at in range(60)})
    assert [part.rows for part in read(content).parts] == [500] * 4
