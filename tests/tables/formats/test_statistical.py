import gzip
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from tests.support.training import estimates, fit
from tests.tables.helpers import contents, profile_of, values

WRITERS = {
    "sav": pyreadstat.write_sav,
    "dta": pyreadstat.write_dta,
    "xpt": pyreadstat.write_xport,
}
DAY = datetime(2025, 3, 4, tzinfo=UTC)


@pytest.fixture
def saved(tmp_path):
    def save(kind, columns, **options):
        WRITERS[kind](pd.DataFrame(columns), tmp_path / "saved", **options)
        return (tmp_path / "saved").read_bytes()

    return save


@pytest.mark.parametrize("kind", WRITERS)
def test_numbers_text_and_dates_over_several_pieces(read, saved, monkeypatch, kind):
    monkeypatch.setattr("logitd.tables.formats.statistical.PIECE_BYTES", 320)
    columns = {
        "x": [1.5, None, -2] * 20,
        "town": ["Köln", "", "Bern"] * 20,
        "day": [DAY.date()] * 60,
        "at": [datetime(2025, 3, 4, 1, 2, 3)] * 60,
    }
    table = read(gzip.compress(saved(kind, columns)))
    assert (table.profile.source.format, len(table.parts) > 1) == (kind, True)
    assert contents(table) == {
        "x": columns["x"],
        "town": ["Köln", None, "Bern"] * 20,
        "day": [DAY.timestamp()] * 60,
        "at": [DAY.timestamp() + 3723] * 60,
    }


@pytest.mark.parametrize("kind", ["sav", "dta"])
def test_value_labels_are_levels(read, saved, kind):
    labels = {
        "rank": {1: "10", 2: "20"},
        "agree": {1: "never", 3: "always"},
        "age": {99: "refused"},
    }
    columns = {"rank": [1, 2] * 9, "agree": [1, 2, 3] * 6, "age": [*range(20, 37), 99]}
    table = read(saved(kind, columns, variable_value_labels=labels))
    assert contents(table) == {
        "rank": ["10", "20"] * 9,
        "agree": ["never", "2", "always"] * 6,
        "age": columns["age"],
    }
    assert "99 in 'age' is 'refused'" in table.profile.warnings[0].detail


@pytest.mark.parametrize("kind", ["sav", "dta", "parquet", "arff"])
def test_the_first_declared_level_is_the_reference(saved, tmp_path, kind):
    levels, path = ["unused", "low", "medium", "high"], tmp_path / "table"
    codes, y = [3, 2, 1] * 8, [0, 1] * 12
    if kind == "parquet":
        pd.DataFrame({"a": pd.Categorical.from_codes(codes, levels), "y": y}).to_parquet(path)
    elif kind == "arff":
        rows = "".join(f"{levels[code]},{each}\n" for code, each in zip(codes, y, strict=True))
        names = f"@attribute a {{{','.join(levels)}}}\n@attribute y numeric"
        path.write_text(f"@relation r\n{names}\n@data\n{rows}")
    else:
        labels = {"a": dict(enumerate(levels))}
        path.write_bytes(saved(kind, {"a": codes, "y": y}, variable_value_labels=labels))
    terms = [term for term in estimates(fit(path, penalty="none")) if term.startswith("a=")]
    assert terms == ["a=medium", "a=high"]


def test_declared_missing_codes_are_missing(read, saved):
    spss = saved(
        "sav",
        {"kids": [0, 3, 9, 98], "code": ["a", "x", "b", "a"]},
        missing_ranges={"kids": [9, {"lo": 97, "hi": 99}], "code": ["x"]},
        variable_value_labels={"kids": {9: "refused"}},
    )
    assert contents(read(spss)) == {"kids": [0, 3, None, None], "code": ["a", None, "b", "a"]}
    stata = saved("dta", {"kids": [0, 3, "a"], "y": [0, 1, 1]}, missing_user_values={"kids": ["a"]})
    assert values(read(stata), "kids") == [0, 3, None]


def test_stata_formats_and_floats(read, saved, tmp_path):
    formats = {"day": "%tdDD/NN/CCYY", "month": "%tm", "quarter": "%tq"}
    columns = {"day": [23_804.0] * 2, "month": [782.0] * 2, "quarter": [261.0] * 2}
    table = read(saved("dta", columns, variable_format=formats))
    assert [column.min[:10] for column in table.profile.columns] == [
        "2025-03-04",
        "2025-03-01",
        "2025-04-01",
    ]
    pd.DataFrame({"dose": np.float32([0.1, 0.3])}).to_stata(tmp_path / "old", write_index=False)
    assert values(read((tmp_path / "old").read_bytes()), "dose") == [0.1, 0.3]


def test_sas7bdat(read, tmp_path):
    columns = {"x": [1.5, None], "town": ["Bern", "Chur"], "day": [23_804.0] * 2}
    path = tmp_path / "saved"
    pyreadstat.write_sas7bdat(pd.DataFrame(columns), path, variable_format={"day": "DATE9."})
    assert contents(read(path.read_bytes())) == columns | {"day": [DAY.timestamp()] * 2}


@pytest.mark.parametrize("kind", WRITERS)
def test_limits_and_damage(refusal, saved, kind):
    content = saved(kind, {f"x{at}": np.arange(500) / 3 for at in range(5)})
    assert "LOGITD_MAX_COLUMNS" in refusal(content, max_columns=4).detail
    assert refusal(content, max_unpacked_size=10_000).code == "too_large"
    assert refusal(content[:-999]).code == "unreadable_file"


ARFF = """% Shops
@RELATION shop survey
@attribute 'floor area' INTEGER
@attribute\tgrade{1, 2,'3'} % as judged
@attribute note string
@attribute seen date "yyyy-MM-dd"
@data
1.5, 1, 'Köln, north', 2025-03-04
% One more
?,2,'it\\'s',?
{2 sparse, 3 2025-03-04}
"""


def test_arff(read):
    table = read(ARFF.replace("\n", "\r\n"))
    assert contents(table) == {
        "floor area": [1.5, None, 0],
        "grade": ["1", "2", "1"],
        "note": ["Köln, north", "it's", "sparse"],
        "seen": [DAY.timestamp(), None, DAY.timestamp()],
    }
    assert profile_of(table, "grade").type == "categorical"


@pytest.mark.parametrize("row", ["1,2", "x,1,a,?", "1,4,a,?", "1,1,50%,?,?", "1,1,'a,?"])
def test_a_faulty_arff_row_is_refused(refusal, row):
    assert "ARFF file is not valid" in refusal(ARFF + row).detail
