"""The shortcuts for whole columns give what the rules for one cell give."""

import random

import numpy as np
import pyarrow as pa
import pytest

from logitd.errors import Refusal
from logitd.schemas.datasets import CellFormat
from logitd.tables.cells.cells import level_key, read_number
from logitd.tables.cells.columns import distinct, moments, numbers
from logitd.tables.cells.dates import read_moment

SPELLINGS = [
    CellFormat(),
    CellFormat(thousands=",", date_order="mdy"),
    CellFormat(decimal=",", date_order="dmy", first_year=1920),
    CellFormat(decimal=",", thousands="."),
    CellFormat(na_values=("-999", "NaN", "1900-01-01"), boolean=True),
    CellFormat(unit="kg", thousands=",", na_values=("7 kg", "(12)")),
    CellFormat(unit="h:mm:ss", na_values=("0:00",)),
]


def number_cell(rng):
    if rng.random() < 0.15:
        return rng.choice(["", " ", "NA", "NaN", "nan", "-", "inf", "1e999", "-999.0", "yes", None])
    if rng.random() < 0.1:
        return rng.choice(["0:00", "9:05", "38:31:07", "1:02:03.5", "12:30 AM", "9:60"])
    whole = rng.choice(["0", "7", "12", "999", "1,234", "1.234", "12 345", "007", "", "9" * 25])
    fraction = rng.choice(["", "", ".5", ",5", ".125", ",125", ".", f".{rng.getrandbits(70)}"])
    start = rng.choice(["", "", "", "-", "+", " ", "$", "€", "$-"])
    cell = start + whole + fraction + rng.choice(["", "", "", "e-3", "E2", " ", "%", " €", " kg"])
    return rng.choice([cell] * 6 + [f"({cell})"])


def date_cell(rng):
    day, month, year = rng.randint(1, 31), rng.randint(1, 13), rng.choice([1900, 1969, 2024])
    name = rng.choice(["Feb", "MAR", "sept", "December", "Week"])
    date = rng.choice(
        [
            f"{year}-{month:02}-{day:02}",
            f"{day}/{month}/{year}",
            f"{month}.{day}.{year}",
            f"{day}/{month}/{year % 100:02}",
            f"{year}/{month}/{day}",
            f"{day}{rng.choice('- ')}{name}-{rng.choice([year, 49, 50])}",
            f"{name} {day}, {year}",
            "1900-01-01",
        ]
    )
    time = rng.choice(["", "", " 9:05", " 23:59:59", "T10:00:00.25", "T01:00+02:00", " 24:00"])
    time = rng.choice(
        [time] * 4
        + [" 10:00:00-08", " 10:00+0530", ":10:00:00", " 1:00 UTC", "T10:00:00.123456789Z", " UTC"]
    )
    time = rng.choice([time, f" {rng.choice([0, 1, 12, 13])}:30 {rng.choice('AP')}M"])
    return rng.choice([date + time] * 9 + ["", "NA", None])


def outcome(run):
    try:
        return np.array(run(), dtype=float).tobytes()
    except Refusal as refusal:
        return refusal.code, refusal.row


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize(
    ("make", "whole", "single"),
    [(number_cell, numbers, read_number), (date_cell, moments, read_moment)],
)
def test_a_column_reads_as_its_cells_do(spelling, make, whole, single):
    rng = random.Random(0)

    def check(cells):
        expected = outcome(lambda: [single(c, spelling, "a", r) for r, c in enumerate(cells, 11)])
        array = pa.array(["skipped", *cells], pa.string())[1:]
        array = array.dictionary_encode() if rng.random() < 0.3 else array
        assert outcome(lambda: whole(array, spelling, "a", 10)) == expected, cells
        return isinstance(expected, bytes)

    valid = [cell for cell in (make(rng) for _ in range(200)) if check([cell])]
    assert len(valid) > 50
    check(valid)
    for _ in range(30):
        check([*rng.sample(valid, 3), make(rng)])


def test_nan_in_a_stored_column_is_a_missing_level():
    codes, cells = distinct(pa.array([1.0, float("nan"), None, 1.0]))
    assert [cells[code] for code in codes] == [1, None, None, 1]


def test_a_level_is_the_same_in_every_format():
    assert len({level_key(cell, CellFormat()) for cell in (1, 1.0, "1", "1.0", " 1 ")}) == 1
    assert level_key("01", CellFormat()) != level_key("1", CellFormat())
    assert len({level_key(cell, CellFormat()) for cell in ("Café", "CAFE\u0301", "ｃａｆé.")}) == 1
    boolean = CellFormat(boolean=True)
    assert {level_key(cell, boolean) for cell in (False, "FALSE", 0, "no")} == {"false"}
    assert level_key("maybe", boolean) == "maybe"
