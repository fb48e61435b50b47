"""Columns of numbers as one array, which is never transposed, and copied only if it has to be."""

from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from typing import Any

import numpy as np

from logitd.core.arrays import Floats


def stacked(columns: Iterator[Any], count: int, rows: int) -> Floats:
    """[count, rows]. Columns that are worked out as they come are never all held beside it."""
    neighbours: list[Any] = []
    for column in columns:
        neighbours.append(column)
        if not _lie_end_to_end(neighbours[-2:]):
            break
    else:
        if neighbours:
            return np.asarray(_Span(neighbours))
    result = np.empty((count, rows))
    for target, column in zip(result, chain(neighbours, columns), strict=True):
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
