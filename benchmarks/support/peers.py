"""Other libraries' solvers for a workload, each given its data in the layout that it likes best.

A fit takes a tolerance and returns [k, 1 + p], intercept first.
"""

from collections.abc import Callable
from functools import partial

import glum
import numpy as np
import skglm
import tabmat
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from benchmarks.support.workloads import Workload

Fit = Callable[[float], np.ndarray]

# Beyond these sizes one run takes many times as long as another solver's.
CHOLESKY_WORK = 4e10
GLUM_COLUMNS = 5000
LIBLINEAR_ENTRIES = 2.5e7


def peers(workload: Workload) -> dict[str, Fit]:
    """The likeliest to be fastest come first, so that slow ones are given up early."""
    x, matrix, binary = workload.plain(), workload.matrix, workload.classes == 2
    size = (1 + matrix.width) * (1 if binary else workload.classes)
    found: dict[str, Fit] = {}
    if workload.l1:
        columns = sparse.csc_matrix(x) if sparse.issparse(x) else np.asfortranarray(x)
        found["skglm"] = partial(_skglm, workload, columns)
        found["skglm"](1e-5)  # Compiles it.
    if binary and matrix.width <= GLUM_COLUMNS:
        found["glum"] = partial(_glum, workload, _for_glum(workload))
    if not workload.l1:
        solvers = ["newton-cg", "lbfgs"]
        if size**3 + matrix.entries * size * size / matrix.width < CHOLESKY_WORK:
            solvers.insert(0 if binary else 2, "newton-cholesky")
        found |= {name: partial(_scikit_learn, workload, x, name) for name in solvers}
    if binary and matrix.entries <= LIBLINEAR_ENTRIES:
        found["liblinear"] = partial(_scikit_learn, workload, x, "liblinear")
    return found


def _scikit_learn(workload, x, solver, tol):
    model = LogisticRegression(
        C=1 / workload.alpha_times_rows,
        l1_ratio=float(workload.l1),
        solver=solver,
        tol=tol,
        max_iter=2000,
        # liblinear penalizes the intercept, which a large scaling all but undoes.
        intercept_scaling=100 if solver == "liblinear" else 1,
    )
    return theta_of(model.fit(x, workload.labels))


def _glum(workload, x, tol):
    model = glum.GeneralizedLinearRegressor(
        family="binomial", alpha=workload.alpha, l1_ratio=float(workload.l1), gradient_tol=tol
    )
    return theta_of(model.fit(x, workload.labels))


def _skglm(workload, x, tol):
    model = skglm.SparseLogisticRegression(alpha=workload.alpha, tol=tol, max_iter=100)
    return theta_of(model.fit(x, workload.labels))


def _for_glum(workload):
    matrix = workload.matrix
    dense = tabmat.DenseMatrix(np.asfortranarray(matrix.dense))
    coded = [
        tabmat.CategoricalMatrix(codes, categories=np.arange(count))
        for codes, count in zip(matrix.codes, matrix.levels, strict=True)
    ]
    return tabmat.SplitMatrix([dense, *coded]) if coded else dense


def theta_of(model):
    return np.column_stack([np.ravel(model.intercept_), np.atleast_2d(model.coef_)])
