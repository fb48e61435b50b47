"""Coded features merged into a few, so that a product visits each row only a few times.

A merged feature has a bin for each combination of its members' levels. The indicators are then the
product of two sparse matrices: from rows to bins, and from bins to columns.

This halves the time of a fit to a long table of categories.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import sparse

from logitd.core.arrays import Csr, Floats, Integers, sparse_view


class MergedCodes(NamedTuple):
    codes: list[Integers]
    """Each row's bin, for each merged feature."""
    sizes: tuple[int, ...]
    columns: Csr
    """[bins, p]."""

    def bins(self) -> Csr:
        """[n, bins]."""
        rows, each = len(self.codes[0]), len(self.codes)
        indices, start = np.empty((rows, each), np.int32), 0
        for codes, size, target in zip(self.codes, self.sizes, indices.T, strict=True):
            np.add(codes, start, out=target)
            start += size
        ones, ends = _filling(_power_of_two(rows), each)
        parts = ones[: indices.size], indices.ravel(), ends[: rows + 1]
        return sparse_view(sparse.csr_array, (rows, start), *parts)


def merge_codes(codes: Integers, levels: tuple[int, ...], most_bins: int) -> MergedCodes:
    merged, columns = _merge(levels, _power_of_two(most_bins // 2))
    codes, found, sizes = codes.astype(np.int32, copy=False), [], []
    for first, *others in merged:
        bins, size = codes[first], levels[first] + 1
        lift = 1  # Each member's code of -1 has a bin too.
        for member in others:
            bins = bins + codes[member] * size
            lift += size
            size *= levels[member] + 1
        found.append(bins + lift)
        sizes.append(size)
    return MergedCodes(found, tuple(sizes), columns)


@lru_cache(maxsize=16)
def _merge(levels: tuple[int, ...], most_bins: int) -> tuple[list[list[int]], Csr]:
    """The largest feature that is left takes in the smallest, while there is room."""
    left, merged = sorted(range(len(levels)), key=levels.__getitem__), []
    while left:
        members = [left.pop()]
        while left and math.prod(levels[at] + 1 for at in (*members, left[0])) <= most_bins:
            members.append(left.pop(0))
        merged.append(members)

    starts, rows, columns, bins = np.cumsum((0, *levels)), [], [], 0
    for members in merged:
        sizes = [levels[member] + 1 for member in members]
        places = np.unravel_index(np.arange(math.prod(sizes)), sizes, order="F")
        for member, place in zip(members, places, strict=True):
            rows.append(bins + np.flatnonzero(place))
            columns.append(starts[member] + place[place > 0] - 1)
        bins += math.prod(sizes)
    entries = np.concatenate(rows), np.concatenate(columns)
    return merged, sparse.csr_array((np.ones(len(entries[0])), entries), (bins, starts[-1]))


@lru_cache(maxsize=4)
def _filling(rows: int, each: int) -> tuple[Floats, Integers]:
    """The values and row ends of a matrix with `each` ones in a row, which all slices share."""
    return np.ones(rows * each), np.arange(0, rows * each + 1, each, dtype=np.int32)


def _power_of_two(below: int) -> int:
    """The next one up, so that slices of about one length share what is cached."""
    return 1 << below.bit_length()
