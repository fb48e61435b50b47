"""Small seeded problems, and plain formulas to judge their solutions by."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import log_softmax

from logitd.core.design.blocks import Block, LocalBlocks
from logitd.core.design.matrix import Matrix
from logitd.core.families import family_for
from logitd.core.penalties.elastic_net import ElasticNet
from logitd.core.problem import Controls, FitProblem
from logitd.core.solve import solve

EXACT = ["auto", "newton", "lbfgs"]


def as_matrix(x):
    if isinstance(x, Matrix):
        return x
    x = np.asarray(x, float)
    return Matrix.of(x[:, None] if x.ndim == 1 else x)


def problem(x, y, alpha=0.0, weights=None, offset=None, l1_ratio=0.0, reference_class=0, **options):
    y = np.asarray(y, int)
    blocks = LocalBlocks([Block(as_matrix(x), y, weights, offset)])
    family = family_for(max(int(y.max()) + 1, 2), reference_class)
    return FitProblem(blocks, family, **{"penalty": ElasticNet(alpha, l1_ratio)} | options)


def fit(x, y, alpha=0.0, solver="auto", tol=None, max_iter=None, **options):
    return solve(problem(x, y, alpha, **options), Controls(solver, max_iter, tol))


def mixed_matrix(rng, rows, dense=3, levels=(3, 5), words=6):
    codes = np.array([rng.integers(-1, count, rows) for count in levels], np.int32)
    text = sparse.random_array((rows, words), density=min(0.3, 8 / words), rng=rng, format="csr")
    return Matrix(rng.normal(size=(rows, dense)), codes.reshape(-1, rows), levels, text)


def labels_for(rng, x, classes=2, strength=1.0):
    matrix = as_matrix(x)
    scores = matrix.times(rng.normal(size=(classes, matrix.width)))
    scores -= scores.mean(axis=1, keepdims=True)
    return (strength * scores / scores.std() + rng.gumbel(size=scores.shape)).argmax(axis=0)


def table(seed, rows, columns, classes=2):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, columns)) + 0.5 * rng.normal(size=(rows, 1))
    return x, labels_for(rng, x, classes)


def probabilities(x, theta, offset=None):
    """[n, classes]."""
    scores = as_matrix(x).times(theta[:, 1:]).T + theta[:, 0]
    if len(theta) == 1:
        scores = np.column_stack(
            [np.zeros(len(scores)), scores[:, 0] + (0 if offset is None else offset)]
        )
    return np.exp(log_softmax(scores, axis=1))


def violation(x, y, theta, alpha, l1_ratio=0.0, weights=None):
    """How far the optimality conditions are from holding, with an intercept."""
    shares = np.ones(len(y)) if weights is None else weights
    fitted = probabilities(x, theta)
    residuals = (fitted - np.eye(fitted.shape[1])[y]).T[-len(theta) :] * shares / shares.sum()
    gradient = as_matrix(x).transposed_times(residuals)
    b, l1 = theta[:, 1:], alpha * l1_ratio
    slope = gradient[:, 1:] + (alpha - l1) * b
    left = np.where(b == 0, np.abs(slope) - l1, np.abs(slope + l1 * np.sign(b)))
    return max(left.max(), np.abs(gradient[:, 0]).max())


def assert_near_optimum(x, found, best):
    assert found.converged
    assert best.converged
    assert found.objective == pytest.approx(best.objective, rel=1e-6)
    assert_allclose(probabilities(x, found.theta), probabilities(x, best.theta), atol=0.005)
