"""Damaged files give a table that training can read, or a refusal, and nothing else.

`FUZZ_SECONDS=600 pytest tests/tables/test_fuzz.py` goes on through further seeds for that long.
"""

import gzip
import io
import itertools
import os
import random
import shutil
import time
import zipfile
from contextlib import suppress

import pytest

from logitd.errors import Refusal
from logitd.schemas.datasets import CellFormat, ReadOptions
from logitd.schemas.limits import Limits
from logitd.tables.profiling.scored_files import file_cell_formats
from logitd.tables.reading import read_table, stream_batches
from logitd.tables.storage.table import PREVIEW_FILE, open_table, preview_rows
from tests.tables.helpers import values
from tests.tables.test_round_trip import WRITERS, random_table

pytestmark = pytest.mark.slow

SECONDS = float(os.environ.get("FUZZ_SECONDS", "0"))
CASES = 400
GROUPED = CellFormat(decimal=",", thousands=".", numeric=True)

SPLICES = [
    *(bytes([byte]) for byte in b'",;\t\n\r\0\xff\xc3 \\[]{}:-.0%'),
    *(b"1e999", b"NaN", b"null", b'""', b"9" * 400, b"\\ud800", b"\xef\xbb\xbf", b"sep=;\n"),
    *(b"0001-01-01", b"9999-12-31T23:59:60-99", b"1,234", b"Total", "٣²İ".encode(), b"[[1]]"),
    *(b', "', b"12:30", b"4 Mar 49", b"1970 Q1", b"\n---\n", b"\n(2 rows)\n"),
]
OVERRIDES = {
    "delimiter": [",", "tab", " ", "\\", "]", "^", "-", "."],
    "encoding": ["utf-8", "utf-16", "cp1252", "shift_jis", "utf-7", "cp037"],
    "decimal": [".", ","],
    "date_order": ["dmy", "mdy"],
    "header_row": [0, 1, 2, 50],
    "na_values": [["red"], ["0.5", "", "1e999"]],
    "sheet": ["s", ""],
}


def damaged(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 8])):
        at, length = rng.randrange(len(data) + 1), rng.choice([0, 1, 1, 4, 60])
        other = rng.randrange(len(data) + 1)
        splices = [rng.choice(SPLICES)] * 3 + [b"", rng.randbytes(length), data[other : other + 30]]
        data[at : at + length] = rng.choice(splices)
    return bytes(data)


def damaged_inside(data, rng):
    """Damage that no checksum gives away."""
    if data.startswith(b"\x1f\x8b"):
        return gzip.compress(damaged(gzip.decompress(data), rng))
    if data.startswith(b"PAR1"):
        at = rng.randrange(len(data))
        return data[:at] + rng.randbytes(1) + data[at + 1 :]
    if not data.startswith(b"PK"):
        return damaged(data, rng)
    sink = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(sink, "w") as new:
        victim = rng.choice([*old.namelist(), *["xl/worksheets/sheet1.xml"] * 9])
        for name in old.namelist():
            new.writestr(name, damaged(old.read(name), rng) if name == victim else old.read(name))
    return sink.getvalue()


def try_reading(path, folder, options):
    try:
        table = read_table(path, folder, options, Limits())
    except Refusal as refusal:
        assert refusal.problem().status in (413, 422)  # noqa: PT017
        return refusal.problem().model_dump_json()
    assert open_table(folder) == table
    assert preview_rows(folder / PREVIEW_FILE, 3)
    for column in table.profile.columns:
        if column.problem is None:
            cells = values(table, column.name)
            assert (len(cells), cells.count(None)) == (table.profile.rows, column.missing)
    return None


@pytest.mark.timeout(SECONDS + 240)
def test_damaged_files(tmp_path, small_pieces):
    rng = random.Random(0)
    kinds = [*WRITERS, "delimited", "delimited"] * 5
    originals = [WRITERS[kind](random_table(rng), rng) for kind in kinds]
    originals = [data.encode() if isinstance(data, str) else data for data in originals]
    path, folder, end, refused = tmp_path / "upload", tmp_path / "table", time.time() + SECONDS, 0
    for seed in itertools.takewhile(lambda n: n < CASES or time.time() < end, itertools.count()):
        rng = random.Random(seed)
        path.write_bytes(rng.choice([damaged, damaged_inside])(rng.choice(originals), rng))
        overrides = rng.sample(list(OVERRIDES), rng.choice([0, 0, 1, 2]))
        options = ReadOptions(**{name: rng.choice(OVERRIDES[name]) for name in overrides})
        try:
            refused += bool(try_reading(path, folder, options))
            with suppress(Refusal):
                first, *_ = stream_batches(path, options, Limits())
                kinds = (rng.choice(["numeric", "date"]) for _ in first.schema.names)
                trained = {n: (k, GROUPED) for n, k in zip(first.schema.names, kinds, strict=True)}
                assert file_cell_formats(first, trained, options).keys() == trained.keys()
        except Exception as error:
            error.add_note(f"Seed {seed}, with {options!r}; the file is {path}")
            raise
        shutil.rmtree(folder)
    print(f"{seed + 1:,} files, of which {refused:,} were refused")
    assert 0.1 < refused / seed < 0.9
