"""Random tables, written in every format and dialect, read back as the same cells."""

import csv
import gzip
import json
import random
from datetime import UTC, datetime, timedelta

import pytest

from tests.tables.helpers import (
    contents,
    csv_text,
    json_lines,
    objects,
    parquet_bytes,
    rows_of,
    xlsx_bytes,
)

pytestmark = pytest.mark.slow

LEVELS = [
    "red",
    "a, b",
    "semi;colon",
    'say "hi"',
    "two\nlines",
    "Zoë",
    "it's",
    "x|y",
    "t\tab",
    '5"',
]
MAKERS = {
    "amount": lambda rng: round(rng.uniform(-5_000, 5_000), 2),
    "count": lambda rng: rng.randrange(100_000),
    "level": lambda rng: rng.choice(LEVELS),
    "code": lambda rng: f"0{rng.randrange(9_999):04}",
    "flag": lambda rng: rng.random() < 0.5,
    "when": lambda rng: datetime(2020, 1, 13) + timedelta(minutes=rng.randrange(10**6)),
}
DATE_FORMS = ["%Y-%m-%dT%H:%M:%S", "%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M %p", "%d %b %Y %H:%M"]


def random_table(rng):
    """Every column has a first cell that settles its spelling, and no row is blank."""
    rows = rng.choice([1, 3, 40, 400])
    columns = {"weight": [0.5] + [rng.randrange(99) / 4 for _ in range(rows)]}
    for kind in rng.sample(list(MAKERS), rng.randint(1, len(MAKERS))):
        cells = [MAKERS[kind](rng) if rng.random() < 0.9 else None for _ in range(rows)]
        columns[kind] = [datetime(2020, 1, 13) if kind == "when" else MAKERS[kind](rng), *cells]
    return dict(rng.sample(list(columns.items()), len(columns)))


def meaning(cell):
    if isinstance(cell, datetime):
        return cell.replace(tzinfo=UTC).timestamp()
    return str(cell).lower() if isinstance(cell, bool) else cell


def as_delimited(columns, rng):
    marks = str.maketrans(",.", rng.choice([",.", ".,", " ,"]))
    grouping, dates, gap = rng.choice(["", ","]), rng.choice(DATE_FORMS), rng.choice(["", "", "NA"])

    def spell(cell):
        if isinstance(cell, datetime):
            return cell.strftime(dates)
        if type(cell) in (int, float):
            return format(cell, grouping).translate(marks)
        return gap if cell is None else meaning(cell)

    delimiter, end = rng.choice(",;\t|"), rng.choice(["\n", "\r\n", "\r"])
    if delimiter == ",":  # There, 1.234 is a decimal whatever other columns hold.
        grouping = "" if ",".translate(marks) == "." else grouping
    text = csv_text(
        {name: list(map(spell, cells)) for name, cells in columns.items()},
        delimiter=delimiter,
        quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    ).replace("\r\n", end)
    above = rng.choice(["", "", f"sep={delimiter}{end}", f"A report{end}{end}"])
    text = above + text.removesuffix(end) + rng.choice(["", end, end * 3])
    data = text.encode(rng.choice(["utf-8", "utf-8-sig", "cp1252", "utf-16"]))
    return gzip.compress(data) if rng.random() < 0.2 else data


WRITERS = {
    "delimited": as_delimited,
    "json": lambda columns, rng: json.dumps(
        objects(columns), default=str, indent=rng.choice([None, 1])
    ),
    "jsonl": lambda columns, rng: gzip.compress(json_lines(columns).encode()),
    "parquet": lambda columns, rng: parquet_bytes(columns, row_group_size=rng.choice([7, 999])),
    "xlsx": lambda columns, rng: xlsx_bytes(s=[list(columns), *rows_of(columns)]),
}


@pytest.mark.parametrize("kind", WRITERS)
def test_the_same_cells_come_back(read, small_pieces, kind):
    for seed in range(150 if kind == "delimited" else 15):
        rng = random.Random(seed)
        columns = random_table(rng)
        table = read(WRITERS[kind](columns, rng))
        expected = {name: list(map(meaning, cells)) for name, cells in columns.items()}
        assert contents(table) == expected, seed
        for column in table.profile.columns:
            assert (column.missing, column.problem) == (expected[column.name].count(None), None)
