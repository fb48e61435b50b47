"""Which columns are combinations of others."""

import numpy as np
from scipy.linalg import lapack
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from logitd.core.arrays import Flags, Floats
from logitd.core.design.blocks import Block
from logitd.core.objective.hessian import LARGEST_HESSIAN
from logitd.core.objective.objective import Objective

# A combination of unit columns, of unit length itself, counts as zero below this square.
FLAT = 1e-13
# A column takes no part in a combination if its term is this much smaller than the largest.
NEGLIGIBLE = 1e-6
CHECKED_ROWS = 500


def find_collinear(objective: Objective) -> tuple[list[tuple[int, ...]], list[int]]:
    """The groups of columns that depend on each other, and the columns to drop. Each of those is a
    combination of the intercept and of earlier columns in its group.

    Of more columns than a matrix can be held for, only the constant ones are found.
    """
    free = np.logical_or.reduce(objective.free)
    if not free.any():
        return [], []
    dropped = np.flatnonzero(~free[1:]).tolist()
    groups: list[tuple[int, ...]] = [(column,) for column in dropped]
    if len(free) <= LARGEST_HESSIAN:
        vectors = null_vectors(objective.blocks.sum(_gram), free)
        involved = _confirmed(objective, vectors)[:, 1:] != 0
        # Holding a column at zero would lose what a bounded one cannot make up for.
        bounded = np.logical_or(*np.isinf(objective.penalty.slopes))[1:]
        involved = involved[~(involved & bounded).any(axis=1)]
        if len(involved):
            dropped += [int(np.flatnonzero(row)[-1]) for row in involved]
            groups += _connected(involved)
    return sorted(groups), sorted(dropped)


def null_vectors(gram: Floats, free: Flags) -> Floats:
    """One row for each free column that earlier ones make up: the combination that gives zero."""
    kept = np.flatnonzero(free)
    lengths = np.sqrt(gram.diagonal()[kept])
    lengths[lengths == 0] = 1.0
    found = _sweep(gram[np.ix_(kept, kept)] / lengths / lengths[:, None])
    found[np.abs(found) < NEGLIGIBLE * np.abs(found).max(axis=1, keepdims=True, initial=0)] = 0.0
    vectors = np.zeros((len(found), len(gram)))
    vectors[:, kept] = found / lengths
    return vectors


def _sweep(gram: Floats) -> Floats:
    """Gram-Schmidt in column order. Row j of `inverse` makes column j orthogonal to earlier ones.

    LAPACK does the columns up to the first dependent one, which is usually all of them.
    """
    size = len(gram)
    factor, failed = lapack.dpotrf(gram, lower=1)
    done = failed - 1 if failed else size
    inverse = np.zeros((size, size))
    if done:
        inverse[:done, :done] = lapack.dtrtri(factor[:done, :done], lower=1)[0]
        flat = np.flatnonzero(~(np.einsum("ij,ij->i", inverse, inverse) < 1 / FLAT))
        done = flat[0] if len(flat) else done
        inverse[done:] = 0.0
    found = []
    for column in range(done, size):
        earlier, vector = inverse[:column, :column], np.zeros(size)
        along = earlier @ gram[column, :column]
        vector[:column], vector[column] = -along @ earlier, 1.0
        left = gram[column, column] - along @ along
        if left > FLAT * (vector @ vector):
            inverse[column] = vector / np.sqrt(left)
        else:
            found.append(vector)
    return np.reshape(found, (len(found), size))


def _confirmed(objective: Objective, vectors: Floats) -> Floats:
    """Huge cells in one row make columns look alike to the Gram matrix; other rows tell."""
    if not len(vectors) or not objective.stats.dense_width:
        return vectors
    rows = objective.blocks.rows
    block = objective.blocks.take(np.arange(0, rows, 1 + rows // CHECKED_ROWS))
    terms = block.matrix.squared_times(np.square(vectors[:, 1:])) + np.square(vectors[:, :1])
    counted = block.weighted(terms) > 0
    misses = counted & (np.square(block.moves(vectors)) > 1e-4 * terms)
    confirmed: Floats = vectors[misses.sum(axis=1) <= counted.sum(axis=1) / 2]
    return confirmed


def _connected(involved: Flags) -> list[tuple[int, ...]]:
    links = csr_array(involved.astype(float))
    _, component = connected_components(links.T @ links, directed=False)
    used = np.unique(component[involved.any(axis=0)])
    return [tuple(np.flatnonzero(component == one).tolist()) for one in used]


def _gram(block: Block) -> Floats:
    # Only whether a row counts matters here, and unit weights keep the counts exact.
    return block.matrix.gram(block.weighted(np.ones(block.rows)).astype(bool).astype(float))
