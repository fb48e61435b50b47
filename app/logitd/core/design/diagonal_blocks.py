"""The blocks on the diagonal of X' diag(w) X, at a small share of the cost of the whole."""

from collections.abc import Iterator, Sequence

import numpy as np

from logitd.core.arrays import Floats, Integers
from logitd.core.design.columns import DenseColumns, spans
from logitd.core.design.matrix import Matrix

Gram = tuple[Floats, Floats]
"""X' w and X' diag(w) X, for one run of columns."""


def centred_grams(
    matrix: Matrix, runs: Sequence[slice], weights: Floats, centre: bool
) -> list[Floats]:
    """For each run of columns, in rising order, less their weighted means if `centre`.

    A run is of dense columns, or is one coded feature, or is of sparse columns in which every row
    has the same number of entries.
    """
    total, result = max(weights.sum(), 1e-300), []
    for sums, products in _grams(matrix, runs, weights):
        if centre:
            products -= np.outer(sums, sums / total)
        result.append(products)
    return result


def _grams(matrix: Matrix, runs: Sequence[slice], weights: Floats) -> Iterator[Gram]:
    dense = matrix.dense.shape[1]
    coded = {span.start: at for at, span in enumerate(spans(matrix.levels, dense))}
    for run in runs:
        if run.start < dense:
            yield weights @ matrix.dense[:, run], DenseColumns(matrix.dense[:, run]).gram(weights)
        elif run.start in coded:
            codes = matrix.codes[coded[run.start]]
            sums = np.bincount(codes + 1, weights, run.stop - run.start + 1)[1:].astype(float)
            yield sums, np.diag(sums)
    if sparse := [run for run in runs if run.start >= dense + sum(matrix.levels)]:
        yield from _sparse_grams(matrix, sparse, weights)


def _sparse_grams(matrix: Matrix, runs: Sequence[slice], weights: Floats) -> Iterator[Gram]:
    values, columns = matrix.sparse, np.concatenate([np.r_[run] for run in runs])
    assert values is not None
    if len(columns) < values.shape[1]:
        values = matrix.select(columns).sparse
        assert values is not None
    indices, data = (each.reshape(matrix.rows, -1).T for each in (values.indices, values.data))
    for span in spans(tuple(run.stop - run.start for run in runs)):
        [own] = np.nonzero((indices[:, 0] >= span.start) & (indices[:, 0] < span.stop))
        at = slice(own[0], own[-1] + 1)
        yield _sparse_gram(indices[at], data[at], span, weights)


def _sparse_gram(indices: Integers, values: Floats, span: slice, weights: Floats) -> Gram:
    """`indices` and `values` are [entries, n]."""
    width = span.stop - span.start
    indices = np.subtract(indices, span.start, dtype=np.intp, order="C")
    values = np.ascontiguousarray(values)
    weighted, (first, second) = values * weights, np.triu_indices(len(values), 1)
    cells, products = indices[first] * width + indices[second], weighted[first] * values[second]
    half = np.bincount(cells.ravel(), products.ravel(), width**2).reshape(width, width)
    squares = np.bincount(indices.ravel(), (weighted * values).ravel(), width)
    sums = np.bincount(indices.ravel(), weighted.ravel(), width).astype(float)
    gram = np.add(half, half.T, dtype=float)
    np.einsum("ii->i", gram)[:] += squares
    return sums, gram
