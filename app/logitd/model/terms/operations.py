"""All that a factor may do to its values, besides `+ - * /`.

Each operation exists for a batch, for one row, for SQL and for ONNX, so a factor that keeps to them
works in all four. Values are floats and positions are integers; arithmetic never mixes the two.
"""

import math
from bisect import bisect_right
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np


class Operations(Protocol):
    def log(self, value: Any, /) -> Any:
        """The natural logarithm. A value that is not above zero leaves its row with no score."""

    def bin(self, value: Any, edges: Sequence[float], /) -> Any:
        """The position of the value: how many of the rising edges are at or below it."""

    def take(self, values: Any, position: Any, /) -> Any:
        """The item at the position, of a sequence of constants."""


class _Batch:
    take = staticmethod(np.take)

    def log(self, value: Any) -> Any:
        return np.log(np.where(value > 0, value, np.nan))

    def bin(self, value: Any, edges: Sequence[float]) -> Any:
        return np.searchsorted(edges, value, side="right")


class _Row:
    def log(self, value: float) -> float:
        # `math.log` may differ from a batch's in the last bit.
        return float(np.log(value)) if value > 0 else math.nan

    def bin(self, value: float, edges: Sequence[float]) -> int:
        return bisect_right(edges, value)

    def take(self, values: Sequence[Any], position: int) -> Any:
        return values[position]


BATCH: Operations = _Batch()
ROW: Operations = _Row()
