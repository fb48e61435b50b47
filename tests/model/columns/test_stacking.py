import gc

import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from logitd.model.columns.stacking import stacked
from logitd.tables.storage.table import Part, write_batch

NUMBERS = np.random.default_rng(0).random((4, 1001))


@pytest.mark.parametrize(
    ("names", "copied"),
    [("abc", False), ("d", False), ("abd", True), ("ba", True)],
)
def test_only_neighbours_in_a_part_are_left_where_they_are(tmp_path, names, copied):
    part = Part(tmp_path / "part", 1001, 0)
    write_batch(part.path, pa.record_batch(list(NUMBERS), list("abcd")))
    found = stacked((column.to_numpy() for column in part.read(names).columns), len(names), 1001)
    part.path.unlink()
    gc.collect()
    assert found.flags.owndata == copied
    assert_array_equal(found, NUMBERS[["abcd".index(name) for name in names]])
