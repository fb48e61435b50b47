"""Scripts that go from a CSV file to logitd's default model, written for speed.

A reader gives the numeric columns, the codes of the others, and the target `y`. A solver's numbers
are standardized, a gap is the mean beside an indicator, and each level has a coefficient.
"""

from functools import partial

import numpy as np
import polars as pl
import pyarrow as pa
import tabmat
from glum import GeneralizedLinearRegressor
from pyarrow import csv
from scipy import sparse
from sklearn.linear_model import LogisticRegression

# With more columns, a solver that forms the Hessian takes many times as long as one that does not.
HESSIAN_COLUMNS = 300


def read_with_polars(path):
    table = pl.read_csv(path)
    texts = [name for name, kind in table.schema.items() if kind == pl.String]
    levels = table.select(pl.col(n).cast(pl.Enum(table[n].unique())).to_physical() for n in texts)
    codes = [column.to_numpy() for column in levels]
    return table.drop("y", *texts).to_numpy(writable=True), codes, table["y"].to_numpy()


def read_with_arrow(path):
    blocks = csv.ReadOptions(block_size=min(path.stat().st_size // 4, 2**24))
    table = csv.read_csv(path, blocks, None, csv.ConvertOptions(auto_dict_encode=True))
    texts = [field.name for field in table.schema if field.type not in (pa.float64(), pa.int64())]
    codes = [table[name].dictionary_encode().combine_chunks().indices.to_numpy() for name in texts]
    numbers = table.drop_columns(["y", *texts])
    x = np.empty(numbers.shape, order="F")
    for column, cells in zip(x.T, numbers.columns, strict=True):
        np.concatenate([chunk.to_numpy(zero_copy_only=False) for chunk in cells.chunks], out=column)
    return x, codes, table["y"].to_numpy()


READERS = {"polars": read_with_polars, "Arrow": read_with_arrow}


def standardized(x):
    """In place, unless there are gaps."""
    means, indicators = x.mean(axis=0), []
    for at in np.flatnonzero(np.isnan(means)):
        indicators.append(gaps := np.isnan(x[:, at]))
        x[gaps, at] = means[at] = x[~gaps, at].mean()
    x -= means
    x /= np.sqrt(np.einsum("ij,ij->j", x, x) / len(x))
    return np.vstack([x.T, *indicators]).T if indicators else x


def solvers(x, codes):
    """Each takes what a reader gave and a tolerance, and returns the model and its matrix."""
    found = {name: partial(_scikit_learn, name) for name in ("lbfgs", "newton-cg")}
    if x.shape[1] > HESSIAN_COLUMNS:
        return found
    found["newton-cholesky"] = partial(_scikit_learn, "newton-cholesky")
    return {"glum": _glum} | found if codes else found | {"glum": _glum}


def objective(model, matrix, y):
    slopes = np.ravel(model.coef_)
    scores = matrix @ slopes + model.intercept_
    return (np.logaddexp(0, scores) - y * scores).mean() + slopes @ slopes / (2 * len(y))


def _scikit_learn(solver, x, codes, y, tol):
    matrix = standardized(x)
    if codes:
        rows, width = matrix.shape
        starts = np.cumsum([width, *(int(each.max()) + 1 for each in codes)])
        values = np.ones((rows, width + len(codes)))
        places = np.empty(values.shape, np.int32)
        values[:, :width], places[:, :width] = matrix, np.arange(width)
        places[:, width:] = np.transpose(codes) + starts[:-1]
        ends = np.arange(rows + 1, dtype=np.int32) * values.shape[1]
        matrix = sparse.csr_matrix((values.ravel(), places.ravel(), ends), (rows, starts[-1]))
    return LogisticRegression(solver=solver, tol=tol, max_iter=2000).fit(matrix, y), matrix


def _glum(x, codes, y, tol):
    matrix = tabmat.DenseMatrix(standardized(x))
    if codes:
        coded = [
            tabmat.CategoricalMatrix(each.astype(np.int32), np.arange(int(each.max()) + 1))
            for each in codes
        ]
        matrix = tabmat.SplitMatrix([matrix, *coded])
    model = GeneralizedLinearRegressor(
        family="binomial", alpha=1 / len(y), l1_ratio=0, gradient_tol=tol
    )
    return model.fit(matrix, y), matrix
