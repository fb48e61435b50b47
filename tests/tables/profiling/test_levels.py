"""Which cells are levels, and which of them are the same level."""

import random

import pyarrow as pa
import pytest

from logitd.errors import Refusal
from logitd.tables.cells.cells import level_key
from tests.support.training import estimates, fit
from tests.tables.helpers import csv_text, parquet_bytes, profile_of, values, with_target


def column_of(read, cells, name="a", times=6, delimiter=",", **overrides):
    text = with_target(cells.split("|") * times, name, delimiter=delimiter)
    return profile_of(read(text, **overrides), name)


def assert_levels(column, levels):
    assert (column.type, column.problem, column.left_out) == ("categorical", None, None)
    assert {level.level for level in column.levels} == set(levels.split("|"))


@pytest.mark.parametrize(
    "cells",
    [
        *("1|2|3|1,2|2,3", "1,2|1,3|2,3", "3,1|1|2|3|2,1", "1|2|1,10|10|2,11", "1|2|1, 2"),
        *("0|0,1|0,1,2|1,2", "0|1|0,1|0,2|1,2", "101|102|101,102|102,103"),
        *("007.1|008.45|038.11|250.0", "01.10|01.11|10.20", "038.9|401.9|401.90|V45.1"),
        *("AA|Aa|aa|BB", "Rr|rr", "A/A|A/a|a/a", "AaBb|AAbb|aabb|AABB", "xY7q|XY7q|ab3Z"),
        *("Na|K|Cl", "na|k|cl", "NA|K|CL", "Nan|Phuket|Krabi", "Nat|Null|Smith"),
        *("3.1|3.10|3.1.2|beta", "042|008.45|V27.0"),
        *("1|2|1,3|2,4", "1,3|2,4", "7.1|007.1|38.11|250.0", "08.45|038.11|250.0"),
    ],
)
def test_each_of_these_cells_is_a_level(read, cells):
    column = column_of(read, cells)
    assert_levels(column, cells)
    assert column.missing == 0


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        ("Yes|Yes|YES|no", "Yes|no"),
        ("M|M|m|F|F|f", "M|F"),
        ("NY|NY|Ny|ny|CA|CA|Ca|ca", "NY|CA"),
        ("iOS|iOS|IOS|ios|Android", "iOS|Android"),
        ("Mr|Mr|MR|Mrs|Mrs|MRS", "Mr|Mrs"),
        ("Na|Cl|Mg|NA", "Na|Cl|Mg"),
        ("A|B|AB|O|NA", "A|B|AB|O"),
    ],
)
def test_careless_case_merges_and_markers_stay_missing(read, cells, levels):
    assert_levels(column_of(read, cells), levels)


@pytest.mark.parametrize("cells", ["Co|CO|Fe", "mW|MW|kW", "AA|aa|Bb"])
def test_symbols_that_differ_in_case_are_refused_until_that_is_settled(read, cells):
    assert "`case_sensitive`" in column_of(read, cells).problem.detail
    assert_levels(column_of(read, cells, case_sensitive=True), cells)
    merged = column_of(read, cells, case_sensitive=False)
    assert (merged.distinct, merged.problem) == (2, None)
    with pytest.raises(Refusal, match="`case_sensitive`"):
        fit({"a": cells.split("|") * 6, "y": [0, 1] * 9})


@pytest.mark.parametrize(
    "cells",
    [
        *("1|1,5|2|2,5|3|4,5|5", "1,0|1,3|1,7|2,0|2,3", "1|1,2|1,4|1,6|2", "0,1|0,2|1|2"),
        *("1|2|1,2|2,2", "05.5|-03.1|12.0", "2.5|2.50|3"),
    ],
)
@pytest.mark.parametrize("delimiter", ",;")
def test_these_stay_numbers(read, cells, delimiter):
    column = column_of(read, cells, delimiter=delimiter)
    assert (column.type, column.problem) == ("numeric", None)


def test_weak_signs_of_levels_leave_numbers_alone(read):
    assert column_of(read, "1|2|1,3|2,4", delimiter=";").max == 2.4
    assert column_of(read, "05.5" + "|7.25|12.0" * 9).max == 12


def test_amounts_of_a_fixed_width_stay_numbers(read):
    amounts = [n / 100 for n in random.Random(0).sample(range(10**6), 200)]
    assert values(read(with_target([f"{amount:08.2f}" for amount in amounts])), "a") == amounts


def test_a_likely_list_among_semicolons_is_refused_until_that_is_settled(read, tmp_path):
    cells = "1|2|3|1,2|2,3"
    problem = column_of(read, cells, delimiter=";").problem
    assert (problem.code, problem.row) == ("ambiguous_file", 4)
    settled = column_of(read, cells, delimiter=";", decimal=",")
    assert (settled.type, settled.problem, settled.max) == ("numeric", None, 3)
    (path := tmp_path / "a.csv").write_text(with_target(cells.split("|") * 6, delimiter=";"))
    assert "a=2,3" in estimates(fit(path, types={"a": "categorical"}))


@pytest.mark.parametrize("first", [["1,2", "2,3", "1", "2"], ["1", "2", "3", "1,2"]])
@pytest.mark.parametrize("delimiter", ",\t")
def test_a_list_says_nothing_of_other_columns(read, small_pieces, first, delimiter):
    columns = {"a": sorted(first * 100, key=first.index), "b": ["1.125", "2.375"] * 200}
    table = read(csv_text(columns, delimiter=delimiter))
    assert (values(table, "a"), values(table, "b")) == (columns["a"], [1.125, 2.375] * 200)


def test_a_point_between_commas_is_a_decimal_unless_the_file_casts_doubt(read):
    def points(others, cells, **overrides):
        return profile_of(read(csv_text({"a": others, "b": cells}), **overrides), "b")

    kept = points(["0,5", "7,7"], ["1.125", "2.375"])
    assert (kept.max, [notice.code for notice in kept.warnings]) == (2.375, ["decimal_guessed"])
    assert points(["0,5", "7,7"], ["1.125", "2.375"], decimal=",").max == 2375
    assert points(["0,5", "7,7"], ["1.125", "950"]).problem.code == "ambiguous_file"
    assert points(["0,5", "1.007,7"], ["1.125", "2.375"]).problem.code == "ambiguous_file"


def test_trailing_zeros_tell_levels_apart_only_where_both_forms_occur(read, small_pieces):
    def keys(cells):
        table = read(with_target([cell for cell in cells for _ in range(200)]))
        cell_format = profile_of(table, "a").spelling
        stored = (cell for part in table.parts for cell in part.read(["a"]).column(0).to_pylist())
        return {level_key(cell, cell_format) for cell in stored}

    assert keys(["3.1", "3.9", "4", "4.0", "3.10"]) == {"3.1", "3.9", "4", "3.10"}
    assert keys(["0.10", "0.5", "1", "1.0"]) == {"0.1", "0.5", "1"}


@pytest.mark.parametrize(
    ("name", "cells", "levels"),
    [
        ("user_id", "17|4|230||4", "17|4|230"),
        ("adId", "1700|1701|-999", "1700|1701"),
        ("Store No", "1|2|3", "1|2|3"),
        ("zip", "94110|10001", "94110|10001"),
        ("product_code", "5|6|7|7b", "5|6|7|7b"),
        ("python_version", "3.9|3.10|3.11", "3.9|3.10|3.11"),
    ],
)
def test_numbers_that_repeat_under_the_name_of_a_code_are_levels(read, name, cells, levels):
    assert_levels(column_of(read, cells, name), levels)


@pytest.mark.parametrize(
    ("name", "cells"),
    [("has_id", "0|1"), ("lines_of_code", "5|70"), ("pipe_id", "1.5|2.25"), ("index", "3|40")],
)
def test_amounts_under_similar_names_stay_numbers(read, name, cells):
    assert column_of(read, cells, name).type == "numeric"


def test_numbered_ids_can_still_be_numbers():
    table = {"batch_id": [row // 6 for row in range(120)], "x": [1, 5, 2] * 40, "y": [0, 1] * 60}
    assert "batch_id" in estimates(fit(table, types={"batch_id": "numeric"}))
    assert "x" in estimates(fit(table, order_by="batch_id"))


@pytest.mark.parametrize("cells", ["1|2|3", "0.5|1.5", "2024-01-05|2024-02-05"])
def test_declared_categories_are_levels(read, cells):
    declared = pa.array(cells.split("|") * 6).dictionary_encode()
    assert_levels(profile_of(read(parquet_bytes({"a": declared})), "a"), cells)
