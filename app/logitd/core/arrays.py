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

KEPT_BYTES = 31 * 2**20  # glibc ignores a block of 32 MiB.
# Here a comparison for each class beats `bincount`, which a long, narrow table's job calls often.
FEW_CLASSES, MANY_LABELS = 5, 4_000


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


def class_totals(labels: Integers, classes: int, weights: Floats | None = None) -> NDArray[Any]:
    """Each class's count of rows, or their weight."""
    if classes <= FEW_CLASSES and weights is None and len(labels) > MANY_LABELS:
        return np.array([np.count_nonzero(labels == label) for label in range(classes)], np.intp)
    return np.bincount(labels, weights, classes)


def ranks_by_row(ordered: Floats, values: Floats) -> Integers:
    """For each value, how many are below it in the same row of `ordered`, whose rows are sorted."""
    ranks = [row.searchsorted(own) for row, own in zip(ordered, values, strict=True)]
    return np.array(ranks, np.intp).reshape(values.shape)
