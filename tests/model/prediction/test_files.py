import csv
import io

import pyarrow as pa
import pytest
from msgspec.structs import replace
from pyarrow import parquet

from logitd.errors import Refusal
from logitd.model.columns.frame import ColumnSpec
from logitd.model.prediction import files
from logitd.schemas.datasets import CellFormat, ReadOptions
from logitd.schemas.limits import Limits
from logitd.schemas.predictions import PredictOptions
from tests.model.building import encoder_of, mixed_model, model_of, spec, strange_rows
from tests.support.predicting import Predictor
from tests.tables.helpers import parquet_bytes


def simple_model(**fields):
    return model_of(encoder_of({"x": [0, 9]}, [spec("x", "numeric")]), **fields)


def as_csv(rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()


@pytest.fixture
def score(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "PIECE_NUMBERS", 200)

    def score(model, data, format="csv", keep=(), read=None, **options):
        source, target = tmp_path / "in", tmp_path / "out"
        source.write_bytes(data)
        summary = files.score_file(
            model,
            source,
            target,
            format=format,
            read=read or ReadOptions(),
            options=PredictOptions(**options),
            keep=keep,
            limits=Limits(),
        )
        if format == "parquet":
            rows = parquet.read_table(target).to_pylist()
        else:
            with target.open(newline="", encoding="utf-8") as file:
                rows = list(csv.DictReader(file))
        assert summary.rows == len(rows)
        assert summary.warned_rows == sum(bool(row["warnings"]) for row in rows)
        return rows

    return score


@pytest.mark.parametrize("format", ["csv", "parquet"])
@pytest.mark.parametrize("shape", [{"penalty": "none", "degree": 2}, {"classes": 3}])
def test_a_file_gets_the_bits_that_its_rows_get_alone(score, format, shape):
    model, rows = mixed_model(**shape), strange_rows(70)
    scored = score(model, as_csv(rows), format, explain=True, interval=True)
    expected = Predictor(model).many(rows, PredictOptions(explain=True, interval=True))
    for line, prediction in zip(scored, expected, strict=True):
        assert line["label"] == prediction["label"]
        shares = {label: float(line[f"probability_{label}"]) for label in model.classes}
        assert shares == prediction["probabilities"]
        parts = {name: float(line[f"contribution_{name}"]) for name in rows[0]}
        del prediction["explanation"]["words"]
        assert {"base": float(line["base"]), "contributions": parts} == prediction["explanation"]
        bounds = [float(line[end]) for end in ("interval_low", "interval_high") if line[end]]
        assert bounds == (prediction["interval"] or [])
        warnings = [": ".join([w["code"], *w["columns"]]) for w in prediction.get("warnings", [])]
        assert (line["warnings"] or "") == "; ".join(warnings)


def test_many_pieces_keep_their_order(score):
    data = as_csv([{"x": row % 10, "id": row} for row in range(2_000)])
    rows = score(model_of(simple_model().encoder, 20), data, keep=["id"])
    assert [int(row.pop("id")) for row in rows] == list(range(2_000))
    assert rows == rows[:10] * 200


def test_kept_columns_come_first_and_as_written(score):
    [row] = score(simple_model(), b"x,id,label\n1,00501,1.50\n", keep=["label", "id"])
    assert list(row.items())[:2] == [("input_label", "1.50"), ("id", "00501")]
    assert list(row)[2:] == ["label", "probability_no", "probability_yes", "warnings"]


def test_long_ids_from_a_typed_file_keep_their_digits(score):
    data, ids = io.BytesIO(), [123456789012345, 2**62 + 1, None]
    parquet.write_table(pa.table({"x": [1, 2, 3], "id": ids, "part": [1e15, 0.5, None]}), data)
    rows = score(simple_model(), data.getvalue(), keep=["id", "part"])
    assert [row["id"] for row in rows] == [str(ids[0]), str(ids[1]), ""]
    assert [row["part"] for row in rows] == ["1000000000000000", "0.5", ""]


def test_formulas_stay_text_in_csv(score):
    risky, harmless = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =A1"], ["-5", "+1.5e3", "a=b"]
    data = as_csv([{"x": 1, "=id": cell} for cell in risky + harmless])
    model = replace(simple_model(threshold=0.0), classes=("no", "=A1"), positive_class="=A1")
    rows = score(model, data, keep=["=id"])
    assert [row["'=id"] for row in rows] == [f"'{cell}" for cell in risky] + harmless
    assert {row["label"] for row in rows} == {"'=A1"}
    assert [row["=id"] for row in score(model, data, "parquet", ["=id"])] == risky + harmless


def test_a_file_brings_its_own_dialect_and_threshold(score):
    read = ReadOptions(decimal=",", na_values=["gone"])
    rows = score(simple_model(), b"x;z\n1,500;a\ngone;b\n", read=read, threshold=1)
    expected = Predictor(simple_model()).many_arrays([[1.5], [None]])
    assert [float(row["probability_yes"]) for row in rows] == [
        prediction["probabilities"]["yes"] for prediction in expected
    ]
    assert {row["label"] for row in rows} == {"no"}


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_a_header_alone_gives_no_rows(score, format):
    header = as_csv(strange_rows(8)).splitlines()[0] + b"\n"
    assert score(mixed_model(degree=2), header, format, explain=True, interval=True) == []


@pytest.mark.parametrize(
    ("data", "keep", "expected"),
    [
        (b"x,z\n" + b"1,a\n" * 999 + b"oops,a\n", [], ("invalid_cell", 1000, "x")),
        (b"w,z\n1,a\n", [], ("missing_feature", None, "x")),
        (b"x,z\n1,a\n", ["id"], ("unknown_column", None, "id")),
    ],
    ids=["last row", "feature", "kept"],
)
def test_refusals_name_the_place(score, data, keep, expected):
    with pytest.raises(Refusal) as caught:
        score(simple_model(), data, keep=keep)
    assert (caught.value.code, caught.value.row, caught.value.column) == expected


def test_rows_that_are_no_data_have_answers_that_say_so(score):
    data = b"id,x\n,kg\na,1\nb,2\nc,3\nd,4\ne,5\nTotal,15\n"
    rows = score(simple_model(), data, keep=["id"], read=ReadOptions(skip_rows=[2]))
    assert [row["id"] for row in rows] == ["", *"abcde", ""]
    assert ["empty_row" in row["warnings"] for row in rows] == [True, *[False] * 5, True]


@pytest.mark.parametrize(("decoded", "level"), [(True, "0.1"), (False, "0.10000000149011612")])
def test_a_float32_level_is_read_as_its_model_read_it(score, decoded, level):
    dose = ColumnSpec("dose", "categorical", CellFormat(numeric=True, decoded=decoded))
    model = model_of(encoder_of({"dose": [level, "2"]}, [dose]))
    data = parquet_bytes({"dose": pa.array([0.1, 2], pa.float32())})
    assert [row["warnings"] for row in score(model, data)] == ["", ""]
