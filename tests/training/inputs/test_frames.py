import gc

import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from logitd.model.columns.frame import ColumnSpec
from logitd.schemas.datasets import CellFormat
from logitd.tables.storage.table import Part, write_batch
from logitd.training.inputs.frames import column_frame, is_mapped, part_frame


def stored(folder, rows):
    numbers = np.random.default_rng(0).random((6, rows))
    numbers[1, 0], numbers[2, -1] = np.nan, -9
    columns = dict(zip("abcdef", numbers, strict=True))
    columns |= {"d": pa.array(["$5"] * rows).dictionary_encode(), "n": pa.nulls(rows, pa.float64())}
    write_batch(folder / "part", pa.record_batch({name: columns[name] for name in "abcdenf"}))
    return Part(folder / "part", rows, 0)


@pytest.mark.parametrize("rows", [1, 1001])
@pytest.mark.parametrize("names", ["abc", "f", "n", "ac", "ba", "acbe", "cde", "enf", "nf", "aef"])
def test_a_frame_has_the_numbers_that_its_columns_have_one_by_one(tmp_path, names, rows):
    part, specs = stored(tmp_path, rows), [ColumnSpec(n, "numeric", CellFormat()) for n in names]
    expected = np.array(list(column_frame(part, specs).columns.values()))
    frame = part_frame(part, specs)
    part.path.unlink()
    gc.collect(0)
    assert is_mapped(frame) == (names in ("abc", "f"))
    assert_array_equal(frame.numbers.values, expected)
    assert_array_equal(list(frame.columns.values()), expected)
    assert frame.numbers.complete == set(names) - {"b", "n"}


def test_a_stored_number_may_be_a_marker(tmp_path):
    specs = [ColumnSpec(name, "numeric", CellFormat(na_values=("-9",))) for name in "ac"]
    frame = part_frame(stored(tmp_path, 3), specs)
    assert np.isnan(frame.columns["c"]).tolist() == [False, False, True]
