import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from logitd.core.design.blocks import Block, LocalBlocks
from logitd.core.design.matrix import Matrix
from logitd.core.threads import map_threads
from tests.core.problems import mixed_matrix

KINDS = {
    "dense": lambda m: Matrix.of(m.dense),
    "dense by column": lambda m: Matrix.of(np.asfortranarray(m.dense)),
    "coded": lambda m: Matrix(m.dense[:, :0], m.codes, m.levels),
    "sparse": lambda m: Matrix.of(m.dense[:, :0], m.sparse),
    "mixed": lambda m: m,
    "empty": lambda m: Matrix.of(m.dense[:, :0]),
}


@pytest.fixture(params=KINDS)
def matrix(request):
    return KINDS[request.param](mixed_matrix(np.random.default_rng(0), 40))


def written_out(matrix):
    coded = [np.eye(n + 1)[c][:, :n] for c, n in zip(matrix.codes, matrix.levels, strict=True)]
    words = [] if matrix.sparse is None else [matrix.sparse.toarray()]
    return np.column_stack([matrix.dense, *coded, *words])


def test_products_equal_those_of_the_written_out_columns(matrix):
    rng, x = np.random.default_rng(1), written_out(matrix)
    ones_and_x = np.column_stack([np.ones(40), x])
    b, values = rng.normal(size=(3, matrix.width)), rng.random((3, 40))
    assert_allclose(matrix.to_dense(), x)
    assert_allclose(matrix.times(b), b @ x.T)
    assert_allclose(matrix.transposed_times(values), values @ ones_and_x)
    assert_allclose(matrix.gram(values[0]), ones_and_x.T * values[0] @ ones_and_x)
    assert_allclose(matrix.squared_times(b), b @ x.T**2)
    for weights in (values, np.ones((1, 40))):
        assert_allclose(matrix.moments(weights)[1], weights @ ones_and_x**2)


def test_rows_and_columns_can_be_picked(matrix):
    x, columns = written_out(matrix), np.arange(0, matrix.width, 2)
    assert_array_equal(written_out(matrix.select(columns)), x[:, columns])
    assert_array_equal(written_out(matrix.take(slice(5, 9)).select(columns)), x[5:9, columns])
    assert_array_equal(written_out(matrix.take(np.array([1, 30]))), x[[1, 30]])


def test_blocks_take_rows_across_their_edges(matrix):
    whole = Block(matrix, np.arange(40))
    blocks = LocalBlocks([whole.take(slice(*ends)) for ends in [(0, 7), (7, 7), (7, 40)]])
    taken = blocks.take(np.array([0, 6, 7, 39]))
    assert taken.labels.tolist() == [0, 6, 7, 39]
    assert_array_equal(written_out(taken.matrix), written_out(matrix)[taken.labels])
    assert blocks.sum(lambda block: (block.rows, block.labels.tolist())) == (40, list(range(40)))


def test_threads_raise_the_first_items_error():
    with pytest.raises(ZeroDivisionError):
        map_threads(lambda item: 1 / item, [1, 0, "text", 2])


@pytest.mark.parametrize("vectors", [1, 3])
@pytest.mark.parametrize("order", ["C", "F"])
def test_products_hold_on_a_long_table_with_many_features(order, vectors):
    rng = np.random.default_rng(2)
    mixed = mixed_matrix(rng, 7001, dense=40, levels=(3, 5, 2, 300, 4))
    matrix = Matrix(np.array(mixed.dense, order=order), mixed.codes, mixed.levels)
    values, b = rng.random((vectors, 7001)), rng.random((vectors, matrix.width))
    assert_allclose(matrix.transposed_times(values)[:, 1:], values @ written_out(matrix))
    assert_allclose(matrix.times(b), b @ written_out(matrix).T)


def test_the_gram_matrix_holds_when_many_small_features_are_merged():
    rng = np.random.default_rng(5)
    matrix, weights = mixed_matrix(rng, 7001, levels=(2, 3, 1, 4, 2, 3, 90, 2)), rng.random(7001)
    x = written_out(matrix)
    assert_allclose(matrix.gram(weights)[1:, 1:], x.T * weights @ x)


@pytest.mark.parametrize("mapped", [False, True])
def test_only_codes_that_are_in_memory_keep_their_merged_copy(mapped):
    mixed = mixed_matrix(np.random.default_rng(4), 100_000, levels=(30, 40, 50))
    matrix, b = Matrix(mixed.dense, mixed.codes, mixed.levels), np.ones((1, 123))
    replace(matrix).times(b)  # What all slices share is made once.
    matrix.codes.flags.writeable = not mapped
    tracemalloc.start()
    matrix.times(b)
    kept = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert (kept < 50_000) == mapped


def test_scores_hold_when_few_coefficients_of_a_wide_table_are_used():
    rng = np.random.default_rng(3)
    x, b = rng.normal(size=(30, 600)), rng.normal(size=(2, 600)) * (rng.random((2, 600)) < 0.05)
    for coefficients in (b, 0 * b):
        assert_allclose(Matrix.of(x).times(coefficients), coefficients @ x.T)
