"""What every kind of feature provides.

A feature makes one or more variables of its column: a number gives itself and whether it was
missing, and a date gives a trend, a month and so on. It does so for a column with NumPy and for one
cell in plain Python, by the same operations, so that a row gets the same bits alone as in a batch.
"""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, Self

import pyarrow as pa

from logitd.core.arrays import Flags, Floats
from logitd.model.base import Storable
from logitd.model.columns.frame import ColumnSpec, Values
from logitd.schemas.datasets import CellFormat
from logitd.schemas.models import FeatureInfo

WarningCode = Literal["unseen_level", "out_of_range", "imputed"]
RowWarnings = list[tuple[WarningCode, str]]
"""One row's warnings, each with its column."""
WarnedRows = dict[tuple[WarningCode, str], Flags]
"""The rows that each warning is for."""

CellReader = Callable[[object, RowWarnings], Sequence[Any]]
"""Gives a cell's value of each variable, and adds any warning to the list.

A text adds whether it was missing.
"""

MISSING_LEVEL = "(missing)"


class Variable(NamedTuple):
    """A variable with `shares` holds positions among its levels: one past the last, if unseen."""

    name: str
    kind: Literal["number", "missing", "trend", "level", "calendar", "word"]
    low: float = 0.0
    high: float = 1.0
    levels: Sequence[str] = ()
    shares: tuple[float, ...] = ()
    """Of the training weight."""
    reference: int = 0
    flagged: bool = False
    """The next variable says whether this one was missing."""


class Feature(Storable, frozen=True, tag_field="kind"):
    spec: ColumnSpec

    @staticmethod
    def read_array(
        array: pa.Array, cell_format: CellFormat, column: str, first_row: int, /
    ) -> Values:
        """`first_row` is the number of rows before the array, for refusals."""
        raise NotImplementedError

    @staticmethod
    def read_cells(cells: Sequence[Any], cell_format: CellFormat, column: str, /) -> Values:
        """The same for Python values, as JSON gives them."""
        raise NotImplementedError

    @staticmethod
    def summarize(values: Any, weights: Floats | None) -> Any:
        """All that `fit` needs of one part of the training rows, which count by their weights.

        Numbers have `Numeric.fit_all` instead of these two.
        """
        raise NotImplementedError

    @classmethod
    def fit(
        cls, spec: ColumnSpec, parts: Sequence[Any], reference: str | None, row_weight: float, /
    ) -> Self:
        """`row_weight` is the weight that counts as one row: 1, or the mean weight if less."""
        raise NotImplementedError

    def variables(self) -> list[Variable]:
        """The first stands for the feature in a transform or a product."""
        raise NotImplementedError

    def evaluate(self, values: Any, warnings: WarnedRows | None) -> list[Any]:
        """Each variable's values for a column."""
        raise NotImplementedError

    def cell_reader(self) -> CellReader:
        raise NotImplementedError

    def average(self) -> list[Any]:
        """As `evaluate`, for the one row that explanations are measured from."""
        raise NotImplementedError

    def info(self) -> FeatureInfo:
        return FeatureInfo(name=self.spec.name, type=self.spec.type)
