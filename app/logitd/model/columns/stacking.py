"""Columns of numbers as one array, which is never transposed, and copied only if it has to be."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from logitd.core.arrays import Floats


def stacked(columns: Sequence[Any], rows: int, spare: int) -> Floats:
    """[columns + spare, rows]. The spare ones are left for the caller to fill."""
    if columns and not spare and _lie_end_to_end(columns):
        return np.asarray(_Span(columns))
    result = np.empty((len(columns) + spare, rows))
    for target, column in zip(result, columns, strict=False):
        target[:] = column
    return result


def _lie_end_to_end(columns: Sequence[Any]) -> bool:
    """As neighbouring numbers with no gaps do in a stored part."""
    return all(c.dtype == float and c.flags.c_contiguous for c in columns) and all(
        left.ctypes.data + left.nbytes == right.ctypes.data for left, right in pairwise(columns)
    )


class _Span:
    """A read-only view of them all, which keeps each of them alive."""

    def __init__(self, columns: Sequence[Floats]) -> None:
        self._columns = tuple(columns)
        self.__array_interface__ = {
            "version": 3,
            "typestr": columns[0].dtype.str,
            "shape": (len(columns), len(columns[0])),
            "data": (columns[0].ctypes.data, True),
        }
