"""What the values of a column of numbers or dates show."""

import pytest

from tests.support.training import estimates, fit, positive_probabilities, warning_codes
from tests.tables.helpers import csv_text, parquet_bytes, profile_of, values, with_target

AGES = list(range(20, 70))


def codes(column):
    return [notice.code for notice in column.warnings]


@pytest.mark.parametrize("written", [[-999], ["-9", "-99"], ["-9999.0"], ["-999.9"], ["-99", "-"]])
def test_negative_nines_are_missing_where_nothing_else_is_negative(read, small_pieces, written):
    table = read(with_target(AGES * 5 + written))
    column = profile_of(table, "a")
    assert values(table, "a") == AGES * 5 + [None] * len(written)
    assert (column.min, column.missing, codes(column)) == (20, len(written), ["missing_code"])


def test_so_they_are_in_a_typed_file_and_in_a_column_of_yes_and_no(read):
    column = profile_of(read(parquet_bytes({"a": [0, 1, -9, 1]})), "a")
    assert (column.distinct, column.missing, column.spelling.boolean) == (2, 1, True)


@pytest.mark.parametrize(
    ("cells", "overrides", "warnings"),
    [
        ([*AGES, -9, -3], {}, []),
        (["$5", "$250", "-$99"], {}, []),
        ([*AGES, 99], {}, []),
        ([*range(0, 900, 7), 999], {}, []),
        ([*AGES, -999], {"na_values": ["NA"]}, ["possible_missing_code"]),
        ([*AGES, -3, -999], {}, ["possible_missing_code"]),
        ([*AGES, 999], {}, ["possible_missing_code"]),
        ([1, 2, 3, 4, 5, 98, 99], {}, ["possible_missing_code"]),
    ],
)
def test_other_nines_are_values_with_a_warning_if_far_out(read, cells, overrides, warnings):
    column = profile_of(read(with_target(cells), **overrides), "a")
    assert (column.missing, codes(column)) == (0, warnings)
    assert all("`na_values`" in notice.detail for notice in column.warnings)


def test_a_model_warns_of_the_codes_in_its_columns_and_predicts_them_as_missing():
    ages, y = [*AGES, -999, -999], [0, 0, 1, 0] * 6 + [1, 1, 0, 1] * 7
    trained = fit({"age": ages, "other": ages[::-1], "y": y}, features=["age"])
    assert warning_codes(trained)["missing_code"].columns == ["age"]
    clean = fit({"age": [*AGES, None, None], "y": y})
    assert "missing_code" not in warning_codes(clean)
    found = positive_probabilities(trained, {"age": [30, -999, "-999.0"]})
    assert found == pytest.approx(positive_probabilities(clean, {"age": [30, None, None]}))


@pytest.mark.parametrize(
    ("cells", "period"),
    [
        (["2024-01", "2024-02"], "month"),
        (["Jan 2024", "March 2024"], "month"),
        (["2024-01-01", "2024-02-01", "2024-03-01"], "month"),
        (["2024-01-31", "2024-02-29", "2024-03-31"], "month"),
        (["2024-01-15", "2024-02-15", "2024-03-15"], "month"),
        (["2024Q1", "Q3 2024", "2025 Q1"], "quarter"),
        (["2024-01-01", "2024-02-01", "2024-03-02"], None),
        (["2024-01-01 09:00", "2024-02-01 10:00", "2024-03-01 11:00"], None),
    ],
)
def test_dates_know_the_period_that_they_stand_for(read, cells, period):
    assert profile_of(read(with_target(cells)), "a").spelling.period == period


@pytest.mark.parametrize(
    ("name", "cells", "first", "left_out"),
    [
        ("编号", range(1, 18), True, "identifier"),
        ("Nº", range(8), True, "identifier"),
        ("lfd", range(101, 113), True, "identifier"),
        ("lfd", range(1, 41), False, "identifier"),
        ("size", range(1, 13), False, None),
        ("size", [3, 1, 2, 6, 8, 5, 4, 7], True, None),
        ("week", range(1, 18), True, None),
        ("Jahr", range(2001, 2018), True, None),
    ],
)
def test_a_short_counter_is_known_by_its_order(read, name, cells, first, left_out):
    others = [row % 2 for row in range(len(cells))]
    columns = ({} if first else {"b": others}) | {name: list(cells), "c": others, "y": others}
    assert profile_of(read(csv_text(columns)), name).left_out == left_out


def test_a_date_gets_terms_only_for_the_units_that_its_cells_state():
    def calendar_terms(cells):
        trained = fit({"a": cells * 5, "y": [0, 1, 1, 0, 1] * len(cells)})
        return trained, [term for term in estimates(trained) if term.startswith("a:")]

    assert calendar_terms(["2024-01", "2024-02"])[1] == ["a:month=Jan", "a:month=Feb"]
    trained, terms = calendar_terms(["2024 Q1", "2024 Q3", "2025 Q1", "2025 Q3"])
    assert terms == ["a:quarter=Q1", "a:quarter=Q3"]
    (feature,) = trained.model.encoder.features
    assert feature.positions[0][1][:12].tolist() == [0, 0, 0, 2, 2, 2, 1, 1, 1, 2, 2, 2]
