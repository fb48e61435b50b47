import random
from datetime import UTC, datetime

import pytest

from logitd.tables.profiling import counts
from tests.tables.helpers import csv_text, profile_of, values, with_target


def moment(*fields):
    return datetime(*fields, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["$1,234.50", "$7", "-$20.00", "($3.25)"], [1234.5, 7, -20, -3.25]),
        (["1.234,50 €", "7 €", "2.000 €"], [1234.5, 7, 2000]),
        (["1,234", "1,234,567", "12"], [1234, 1234567, 12]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1 234", "1\u00a0234,5", "−7"], [1234, 1234.5, -7]),
        (["12%", "0.5 %", "100%"], [0.12, 0.005, 1]),
        ([" 5", "6\t", "+7", "1e3", ".5", "１２"], [5, 6, 7, 1000, 0.5, 12]),
        (["1", "NA", "?", " ", "", "n/a", "NaN", "null", "2"], [1, *[None] * 7, 2]),
        (["1", "-", "#DIV/0!", "2"], [1, None, None, 2]),
        (["1.234", "2.500"], [1.234, 2.5]),
        ([f"{mass} kg" for mass in range(50, 70)], list(range(50, 70))),
        ([f"2:{minute}:05" for minute in range(10, 30)], list(range(7805, 9005, 60))),
        (
            [f"1 days 00:00:{second}.5" for second in range(10, 30)],
            [86410.5 + n for n in range(20)],
        ),
    ],
)
def test_numbers(read, cells, expected):
    table = read(with_target(cells))
    column = profile_of(table, "a")
    assert (column.type, column.problem) == ("numeric", None)
    assert values(table, "a") == expected
    present = [value for value in expected if value is not None]
    assert (column.min, column.max) == (min(present), max(present))
    assert column.missing == expected.count(None)


@pytest.mark.parametrize(
    ("cells", "levels", "missing"),
    [
        (["00501", "501", "02134"], {"00501": 1, "501": 1, "02134": 1}, 0),
        (["US", "NA", "DE", "NA", ""], {"NA": 2, "US": 1, "DE": 1}, 1),
        (["male", "NA", "female", "?"], {"male": 1, "female": 1}, 2),
        (["ckd", "ckd\t", " CKD", "notckd"], {"ckd": 3, "notckd": 1}, 0),
        (["Yes", "Yes", "yes", "TRUE", "no", "NA"], {"Yes": 4, "no": 1}, 1),
        (["n", "f", "y", "n"], {"n": 2, "f": 1, "y": 1}, 0),
        (["0", "1", "2", "3+"] * 5, {"0": 5, "1": 5, "2": 5, "3+": 5}, 0),
        (["50-", "55-", "55-"], {"55-": 2, "50-": 1}, 0),
        (["3G", "4G", "4G"], {"4G": 2, "3G": 1}, 0),
        (["None", "Gas", "None"], {"None": 2, "Gas": 1}, 0),
        (
            ["9007199254740993", "9007199254740992"] * 2,
            {"9007199254740993": 2, "9007199254740992": 2},
            0,
        ),
    ],
)
def test_levels(read, cells, levels, missing):
    column = profile_of(read(with_target(cells)), "a")
    assert column.type == "categorical"
    assert {level.level: level.count for level in column.levels} == levels
    assert (column.distinct, column.missing) == (len(levels), missing)


def test_a_late_fraction_is_kept(read):
    assert values(read(with_target([*range(30_000), 2.5])), "a")[-1] == 2.5


@pytest.mark.parametrize("distinct", [2, 30_000])
@pytest.mark.parametrize("typo", ["D100", "inf", "1e999"])
def test_a_late_typing_error_is_named_and_makes_no_levels(read, distinct, typo):
    column = profile_of(read(with_target([*(row % distinct for row in range(30_000)), typo])), "a")
    assert (column.type, column.left_out) == ("numeric", None)
    assert (column.problem.row, column.problem.column) == (30_001, "a")
    assert all(word in column.problem.detail for word in (typo, "`na_values`", "`types`"))


@pytest.mark.parametrize(
    ("early", "late", "expected"),
    [
        ("501", "00501", ["501", "00501"]),
        ("NA", "US", ["NA", "US"]),
        ("", "US", [None, "US"]),
        ("1.234", "2,5", [1234, 2.5]),
        ("1.5", "$2", [1.5, 2]),
    ],
)
def test_a_later_part_can_change_what_an_earlier_one_meant(
    read, small_pieces, early, late, expected
):
    table = read(with_target([early] * 2_000 + [late] * 2_000))
    assert len(table.parts) > 2
    assert values(table, "a") == [expected[0]] * 2_000 + [expected[1]] * 2_000


@pytest.mark.parametrize(
    ("text", "override", "expected"),
    [
        (with_target(["12", "1,234"]), {"decimal": "."}, 1234),
        (with_target(["12", "1,234"]), {"decimal": ","}, 1.234),
        (with_target(["12", "1.234"], delimiter=";"), {"decimal": ","}, 1234),
        (with_target(["12", "1.234"], delimiter=";"), {"decimal": "."}, 1.234),
        (with_target(["01/01/2025", "03/04/2025"]), {"date_order": "dmy"}, moment(2025, 4, 3)),
        (with_target(["01/01/2025", "03/04/2025"]), {"date_order": "mdy"}, moment(2025, 3, 4)),
    ],
)
def test_an_ambiguous_cell_names_the_override_that_settles_it(read, text, override, expected):
    problem = profile_of(read(text), "a").problem
    assert (problem.code, problem.row, problem.column) == ("ambiguous_file", 2, "a")
    assert f"`{next(iter(override))}`" in problem.detail
    assert values(read(text, **override), "a")[1] == expected


@pytest.mark.parametrize(
    ("cell", "other", "expected"),
    [
        ("1,234", "2.5", 1234),
        ("1,234", "2,5", 1.234),
        ("03/04/2025", "13/04/2025", moment(2025, 4, 3)),
        ("03/04/2025", "04/13/2025", moment(2025, 3, 4)),
    ],
)
def test_another_column_settles_an_ambiguous_one(read, cell, other, expected):
    assert values(read(csv_text({"a": [cell], "b": [other]})), "a") == [expected]


@pytest.mark.parametrize(
    "cell",
    [
        "2025-03-04T09:30:00Z",
        "2025-03-04 09:30",
        "2025-03-04T15:00:00+05:30",
        "2025/3/4 9:30 AM",
        "04.03.2025 09:30",
        "Tue, 4 Mar 2025 09:30:00 GMT",
        "March 4, 2025 at 9:30am",
        "4-Mar-25 09:30",
        "04-MAR-25 09.30.00.000000 AM",
        "Tue Mar  4 09:30:00 2025",
        "20250304T093000Z",
        "2025-03-04 01:30:00-08",
    ],
)
def test_dates(read, cell):
    table = read(with_target([cell, "", "2025-03-05"]))
    assert values(table, "a") == [moment(2025, 3, 4, 9, 30), None, moment(2025, 3, 5)]
    assert (profile_of(table, "a").min, profile_of(table, "a").missing) == (
        "2025-03-04T09:30:00Z",
        1,
    )


@pytest.mark.parametrize("years", [range(1935, 2006), range(1960, 1965), range(2020, 2045)])
def test_two_digit_years_stay_in_one_run(read, years):
    table = read(with_target([f"13/1/{year % 100:02}" for year in years]))
    assert values(table, "a") == [moment(year, 1, 13) for year in years]


def test_the_zero_date_of_mysql_is_missing(read):
    assert values(read(with_target(["2025-03-04", "0000-00-00"])), "a") == [
        moment(2025, 3, 4),
        None,
    ]


def test_months_and_quarters_are_dates(read):
    table = read(with_target(["1970 Q2", "1970Q3", "Q4 1970", "1971 Jan"]))
    assert values(table, "a") == [
        *(moment(1970, month, 1) for month in (4, 7, 10)),
        moment(1971, 1, 1),
    ]


@pytest.mark.parametrize("cell", [45720, 20250304])
@pytest.mark.parametrize(
    ("date", "amount"),
    [("signupDate", "sales_to_date"), ("joined", "jobs_created"), ("created_on", "spent_on")],
)
def test_numbers_are_dates_only_under_the_name_of_one(read, cell, date, amount):
    table = read(csv_text({date: [cell, ""], amount: [cell, 1 + cell]}))
    assert values(table, date) == [moment(2025, 3, 4), None]
    assert profile_of(table, amount).type == "numeric"


def test_a_suffix_on_some_numbers_is_no_unit(read):
    column = profile_of(read(with_target([*range(700, 999), *(f"1.{n}k" for n in range(20))])), "a")
    assert column.problem.row == 300


def test_a_date_that_does_not_exist_is_named(read):
    problem = profile_of(
        read(with_target([f"2025-02-{day:02}" for day in range(1, 30)])), "a"
    ).problem
    assert (problem.code, problem.row) == ("invalid_cell", 29)


rng = random.Random(0)
WORDS = "the parcel came late and was wet but support did help me a lot".split()  # noqa: SIM905
ROWS = range(300)


@pytest.mark.parametrize(
    ("name", "cells", "kind", "left_out"),
    [
        ("customerID", [f"{rng.getrandbits(40):x}-X" for _ in ROWS], "categorical", "identifier"),
        ("who", [f"Doe{row}, Mr. John Henry" for row in ROWS], "categorical", "identifier"),
        (
            "ticket",
            [f"{'PC ' * (r % 4 == 0)}{r % 230 + 900}" for r in ROWS],
            "categorical",
            "identifier",
        ),
        ("id", rng.sample(range(10**8), 300), "numeric", "identifier"),
        ("V1", [row + 1 for row in ROWS], "numeric", "identifier"),
        ("paid", rng.sample(range(10**8), 300), "numeric", None),
        ("seconds", [1_700_000_000 + row for row in ROWS], "numeric", None),
        ("Year", [1720 + row for row in ROWS], "numeric", None),
        ("Jahr", [1720 + row for row in ROWS], "numeric", None),
        ("day_of_year", [row + 1 for row in ROWS], "numeric", None),
        ("index", [f"1,{row + 100}.5" for row in ROWS], "numeric", None),
        ("tailnum", [f"N{row % 3000}AA" for row in range(4200)], "categorical", None),
        ("dose", [1, 2, 3, 4, 5, 6], "numeric", None),
        ("store_id", [row % 7 for row in ROWS], "categorical", None),
        ("town", [f"T{row % 150}" for row in ROWS], "categorical", None),
        ("note", [" ".join(rng.choices(WORDS, k=5)) for _ in ROWS], "text", None),
        (
            "note",
            ["".join(rng.choices("包裹来得很晚但是服务好", k=12)) for _ in ROWS],
            "text",
            None,
        ),
        ("plan", [" ".join(WORDS[row % 3 :]) for row in ROWS], "categorical", None),
        ("rate", [14.62] * 9, "numeric", "constant"),
        ("kind", ["A", "a ", "A"], "categorical", "constant"),
        ("empty", ["", "NA", ""], "numeric", "constant"),
        ("flag", ["x", "", "x"], "categorical", None),
    ],
)
def test_what_is_left_out(read, name, cells, kind, left_out):
    others = [row % 2 for row in range(len(cells))]
    column = profile_of(read(csv_text({name: cells, "b": others, "y": others})), name)
    assert (column.type, column.left_out) == (kind, left_out)


def test_too_many_cells_to_count_still_give_exact_gaps(read, small_pieces, monkeypatch):
    monkeypatch.setattr(counts, "MAX_CELLS", 500)
    column = profile_of(
        read(with_target([f"k{r}x" if r % 10 else "n/a" for r in range(5_000)])), "a"
    )
    assert (column.distinct, column.missing, column.left_out) == (None, 500, "identifier")
