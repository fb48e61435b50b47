"""The arrays that the core passes around: their types, and their memory."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]
Rows = slice | Integers
"""A selection of rows. A slice gives views; indices give copies."""
Csr = Any  # scipy.sparse.csr_array, which has no type hints.

Array = TypeVar("Array", bound=NDArray[Any])

KEPT_BYTES = 2**24


def read_only(array: Array) -> Array:
    array.flags.writeable = False
    return array


def sparse_view(
    kind: Any, shape: tuple[int, int], data: Floats, indices: Integers, ends: Integers
) -> Any:
    """A sparse array on these very arrays. Its constructor would copy a part of a larger one."""
    result = kind(shape)
    result.data, result.indices, result.indptr = data, indices, ends
    return result


def stratified_rows(rows: int, size: int, seed: int) -> tuple[Integers, Integers]:
    """One row from each of `size` stretches, with their lengths. Unlike every nth row, it
    cannot fall in with a table's cycle."""
    edges = np.arange(size + 1) * rows // size
    return np.random.default_rng(seed).integers(edges[:-1], edges[1:]), np.diff(edges)


def keep_freed_memory() -> None:
    """glibc hands back to the system whatever is larger than the largest block freed so far.
    Without this, each temporary array or buffer would be mapped, faulted in and unmapped again."""
    np.empty(KEPT_BYTES, np.uint8)
