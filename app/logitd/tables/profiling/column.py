"""A stored column that is being profiled."""

from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from logitd.schemas.datasets import ColumnProfile
from logitd.tables.profiling.counts import CellCounts
from logitd.tables.profiling.kinds import Kind
from logitd.tables.profiling.spans import Span


@dataclass(frozen=True)
class Column:
    name: str
    place: int
    # The column in each part; left empty for stored numbers whose span says all.
    arrays: Sequence[pa.Array]
    kind: Kind
    # A span if it is stored as numbers, else the counts of its cells.
    found: Span | CellCounts
    nested_row: int | None = None

    def row_of(self, cell: str) -> int:
        cells = pa.chunked_array([array.cast(pa.string()) for array in self.arrays])
        return int(pc.index(pc.match_substring(cells, cell), True).as_py()) + 1


def amend_format(profile: ColumnProfile, **changes: object) -> None:
    profile.spelling = profile.spelling.model_copy(update=changes)
