"""Seeded problems for the first-order solvers."""

import numpy as np
from scipy import sparse

from logitd.core.curve import Curve
from logitd.core.design.blocks import Block, LocalBlocks
from logitd.core.design.matrix import Matrix
from logitd.core.families import family_for
from logitd.core.penalties.elastic_net import ElasticNet
from logitd.core.problem import Controls, FitProblem
from logitd.core.solve import solve
from logitd.core.solvers.first_order import RULES

SOLVERS = list(RULES)
BATCH_SOLVERS = [solver for solver in SOLVERS if solver != "gd"]
# A tenth of the default run, and no trials: enough for the small problems here.
RATES = {"gd": 1, "sgd": 1, "momentum": 0.2, "nesterov": 0.2, "rmsprop": 0.02, "adam": 0.05}


def quick(solver):
    schedule = {"gd": "constant", "rmsprop": "cosine_svrg"}.get(solver, "cosine")
    return {
        "solver": solver,
        "learning_rate": RATES[solver],
        "schedule": schedule,
        "max_iter": 2000,
    }


def problem_of(x, y, weights=None, offset=None, alpha=None, l1_ratio=0.0, **fields):
    """Dense columns are standardized, and alpha is 1 / rows, as in training."""
    matrix = x if isinstance(x, Matrix) else Matrix.of(np.array(x, float).reshape(len(y), -1))
    defaults = {
        "penalty": ElasticNet(1 / len(y) if alpha is None else alpha, l1_ratio),
        "standardized": np.arange(matrix.width) < matrix.dense.shape[1],
    }
    blocks = LocalBlocks([Block(matrix, np.asarray(y, int), weights, offset)])
    return FitProblem(blocks, family_for(int(max(y)) + 1), **defaults | fields)


def fit(problem, start=None, **controls):
    curve = Curve()
    start = None if start is None else np.array(start, float)
    return solve(problem, Controls(**controls), start, curve), curve.snapshot()


def probabilities(problem, solution):
    rows = problem.blocks.take(np.arange(problem.blocks.rows))
    return problem.family.probabilities(rows.scores(solution.theta))


def draw_labels(scores, rng):
    """Of scores [classes, n]."""
    return (scores + rng.gumbel(size=scores.shape)).argmax(axis=0)


def mixed(classes=2, rows=600, words=12, seed=0):
    """Numbers in unlike units, one of them heavy-tailed, a category with rare levels, and words."""
    rng = np.random.default_rng(seed)
    plain = rng.normal(size=(rows, 4))
    dense = np.column_stack([plain[:, :3] * [1, 300, 1e-3] + [0, 1000, 0], np.exp(plain[:, 3])])
    codes = rng.choice(6, rows, p=[0.5, 0.3, 0.12, 0.05, 0.02, 0.01]).astype(np.int32)
    text = sparse.random_array((rows, words), density=2 / words, format="csr", rng=rng)
    scores = rng.normal(size=(classes, 2)) @ plain[:, :2].T
    scores += rng.normal(size=(classes, 6))[:, codes] + rng.normal(size=(classes, words)) @ text.T
    return Matrix(dense, codes[None], (6,), text), draw_labels(scores, rng)


def unit_square():
    x = np.random.default_rng(0).uniform(size=(1000, 2))
    return x, (2 * x[:, 0] > 3 * x[:, 1]).astype(int)
