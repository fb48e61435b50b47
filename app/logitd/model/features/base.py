"""What every kind of feature provides.

A feature's coefficients `b` are [k, its terms], where k is 1 for two classes. It can score a column
with NumPy and one cell in plain Python. Both do the same operations in the same order, so that a
row gets the same bits alone as in a batch. That rules out BLAS, and sums in an unstated order.
"""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, Self

import msgspec
import pyarrow as pa

from logitd.core.arrays import Flags, Floats
from logitd.model.columns.frame import ColumnSpec, Values
from logitd.schemas.datasets import CellFormat
from logitd.schemas.models import FeatureInfo

WarningCode = Literal["unseen_level", "out_of_range", "imputed"]
WarnedRows = dict[WarningCode, Flags]
"""The rows of a column that each warning is for."""

Score = Any
"""One row's score: a float for two classes, which is far quicker than an array, else [k]."""
CellScorer = Callable[[object, list[tuple[WarningCode, str]]], Score]
"""Scores a cell, and adds any warning to the list, with the feature's name."""

Storage = Literal["number", "flag", "codes", "sparse"]
"""How a run of terms is held. Numbers and flags are dense; only numbers are standardized."""


class Regressor(NamedTuple):
    name: str
    columns: tuple[str, ...]
    kind: Literal["number", "missing", "level", "word", "trend", "calendar", "product"]


class Coding(NamedTuple):
    """What fitting a feature needs to know beyond its own column."""

    drops_reference: bool
    reference_level: str | None
    row_weight: float
    """The weight that counts as one row: 1, or the mean weight if that is less."""


class Stored(msgspec.Struct, frozen=True, dict=True, forbid_unknown_fields=True):
    """A part of a stored model. `__post_init__` checks what an imported one may get wrong."""


class Spec(Stored, frozen=True, tag_field="kind"):
    plan: ColumnSpec

    @staticmethod
    def read_array(array: pa.Array, spelling: CellFormat, column: str, first_row: int) -> Values:
        """`first_row` is the number of rows before the array, for refusals."""
        raise NotImplementedError

    @staticmethod
    def read_cells(cells: Sequence[Any], spelling: CellFormat, column: str) -> Values:
        """The same for Python values, as JSON gives them."""
        raise NotImplementedError

    @staticmethod
    def summarize(values: Any, weights: Floats | None) -> Any:
        """All that `fit` needs of one part of the training rows, which count by their weights."""
        raise NotImplementedError

    @classmethod
    def fit(cls, spec: ColumnSpec, parts: Sequence[Any], coding: Coding) -> Self:
        raise NotImplementedError

    def layout(self) -> list[tuple[Storage, int]]:
        """The storage and the width of each run of terms."""
        raise NotImplementedError

    def terms(self) -> list[Regressor]:
        raise NotImplementedError

    def encode(self, values: Any) -> list[Any]:
        """The columns of each run in the layout."""
        raise NotImplementedError

    def scores(self, values: Any, b: Floats) -> tuple[Floats, WarnedRows]:
        """What the column adds to the scores, as [k, n]."""
        raise NotImplementedError

    def scorer(self, b: Floats) -> CellScorer:
        raise NotImplementedError

    def baseline(self, b: Floats) -> Floats:
        """[k]: the score that explanations are measured from."""
        raise NotImplementedError

    def contrasts(self, b: Floats) -> Floats:
        """The logarithms of the terms' odds ratios."""
        return b

    def info(self) -> FeatureInfo:
        return FeatureInfo(name=self.plan.name, type=self.plan.type)


def as_scores(table: Floats) -> list[Score]:
    """Each column of [k, m] as a `Score`."""
    return table[0].tolist() if len(table) == 1 else list(table.T.copy())


def require(condition: object, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


Caution = WarningCode
