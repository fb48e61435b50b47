"""The rows of an evaluation, grouped by the values of one column."""

import numpy as np
import pyarrow as pa

from logitd.core.arrays import Flags, Integers
from logitd.errors import Refusal
from logitd.model.columns.levels import Levels, natural_key
from logitd.schemas.datasets import CellFormat
from logitd.schemas.reports.statistics import GroupMetrics, Metrics
from logitd.tables.cells.cells import quoted
from logitd.tables.storage.table import unknown_column

MOST_GROUPS = 200


class Grouping:
    """Numbers the values of a column from batch to batch. A missing cell is -1."""

    def __init__(self, column: str, spelling: CellFormat) -> None:
        self.column, self._spelling = column, spelling
        self._numbers: dict[str, int] = {}
        self._values: list[str] = []
        self._rows: list[Integers] = []

    def read(self, batch: pa.RecordBatch, used: Flags, first_row: int) -> None:
        if self.column not in batch.schema.names:
            raise unknown_column(self.column, batch.schema.names)
        cells = Levels.of_array(batch.column(self.column), self._spelling, self.column, first_row)
        for key, value in zip(cells.keys, cells.levels, strict=True):
            if key not in self._numbers:
                self._numbers[key] = len(self._values)
                self._values.append(value)
        self._rows.append(cells.recode(self._numbers)[used])

    def check_few(self) -> None:
        if len(self._values) > MOST_GROUPS:
            detail = (
                f"{quoted(self.column)} has over {MOST_GROUPS} values, which is too many for "
                "`by`. Add a column that puts them in fewer groups."
            )
            raise Refusal("invalid_parameter", detail, column=self.column)

    def groups(self) -> list[tuple[str | None, Integers]]:
        """Each value with its rows, in natural order. The missing value comes last."""
        numbers = np.concatenate(self._rows)
        order = sorted(enumerate(self._values), key=lambda pair: natural_key(pair[1]))
        found = ((value, np.flatnonzero(numbers == at)) for at, value in (*order, (-1, None)))
        return [(value, rows) for value, rows in found if len(rows)]

    def units(self) -> Integers | None:
        """Each row's group, where a row with no value is one of its own. None if none was read."""
        if not self._rows:
            return None
        numbers = np.concatenate(self._rows)
        return np.where(numbers < 0, -1 - np.arange(len(numbers)), numbers)


def group_metrics(value: str | None, metrics: Metrics) -> GroupMetrics:
    counts, positive, flagged = np.array(metrics.confusion_matrix), None, None
    if len(counts) == 2:
        positive, flagged = counts[1].sum() / counts.sum(), counts[:, 1].sum() / counts.sum()
    return GroupMetrics(**dict(metrics), value=value, positive_rate=positive, flagged_rate=flagged)
