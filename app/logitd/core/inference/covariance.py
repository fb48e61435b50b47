"""Covariances of maximum-likelihood estimates, and the likelihood of the null model.

A covariance is held as a root, a matrix R with covariance = R R'. The error of any combination of
estimates is then the length of a vector, in which nothing cancels. Its rows are the free entries
of theta, in the objective's coordinates, which suit a column of any size or distance from zero.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import lapack
from scipy.special import ndtr, ndtri, xlogy

from logitd.core.arrays import Floats, Integers, class_totals
from logitd.core.design.blocks import Block, LocalBlocks
from logitd.core.design.matrix import Matrix
from logitd.core.families.family import Family
from logitd.core.objective.hessian import block_hessian
from logitd.core.objective.objective import Objective
from logitd.core.problem import FitProblem
from logitd.core.solve import solve

Z_95 = float(ndtri(0.975))
# Below this share of its own information, what sets a column apart from the others is rounding.
LEAST_PIVOT = 1e-13
SEPARATED_RIDGE = 1e-11
CHUNK_ENTRIES = 2**21


@dataclass(frozen=True)
class Tests:
    """For each entry of theta, [k, 1 + p] in the user's units; NaN where there is none."""

    p_value: Floats
    ci_low: Floats
    ci_high: Floats


def wald_tests(estimates: Floats, errors: Floats) -> Tests:
    p_value = 2 * ndtr(-np.abs(estimates / errors))
    return Tests(p_value, estimates - Z_95 * errors, estimates + Z_95 * errors)


def covariance_root(objective: Objective, theta: Floats, separated: bool) -> Floats | None:
    """Of the inverse information. None if that is singular to working precision.

    Separation leaves directions with no information. A tiny ridge gives them a huge variance, and
    does not touch the estimates that have a finite optimum, which do not move along them.
    """
    free = np.flatnonzero(objective.free)
    information = objective.blocks.sum(block_hessian, objective.family, theta)[np.ix_(free, free)]
    size = np.sqrt(information.diagonal().clip(min=1e-100))
    information /= np.outer(size, size)
    np.fill_diagonal(information, 1 + separated * SEPARATED_RIDGE)
    upper, failed = lapack.dpotrf(information)
    if failed or upper.diagonal().min() ** 2 < LEAST_PIVOT:
        return None
    return np.asarray(lapack.dtrtri(upper)[0] / size[:, None])


def sandwich(root: Floats, spread: Floats) -> Floats:
    """A root of C spread C, where C is the covariance of `root`."""
    sizes, directions = np.linalg.eigh(root.T @ spread @ root)
    return np.asarray(root @ (directions * np.sqrt(sizes.clip(min=0))))


def row_spread(objective: Objective, theta: Floats) -> Floats:
    """The meat of the sandwich estimator: the sum of each row's gradient times itself."""
    spread: Floats = objective.blocks.sum(_row_spread, objective.family, theta)
    free = np.flatnonzero(objective.free)
    return spread[np.ix_(free, free)]


def group_spread(objective: Objective, theta: Floats, groups: Integers) -> Floats:
    """The same for each group's summed gradient. Memory does not grow with the groups."""
    size = int(objective.free.sum())
    spread, unfinished, last = np.zeros((size, size)), np.zeros(size), -1
    for rows in _chunks_by_group(groups, max(CHUNK_ENTRIES // theta.size, 1)):
        present, local = np.unique(groups[rows], return_inverse=True)
        totals = _group_gradients(objective, theta, objective.blocks.take(rows), local)
        if present[0] == last:
            totals[0] += unfinished
        else:
            spread += np.outer(unfinished, unfinished)
        spread += totals[:-1].T @ totals[:-1]
        unfinished, last = totals[-1], present[-1]
    return spread + np.outer(unfinished, unfinished)


def intercept_contrast(objective: Objective) -> Floats:
    """[1 + p]: the intercept in the user's units is this combination of a row of theta."""
    return np.append(1.0, -objective.basis.shift / objective.basis.scale)


def standard_errors(objective: Objective, root: Floats) -> Floats:
    """[k, 1 + p], as reported in the user's units; NaN for an entry that was held."""
    rows = _by_entry(objective, root)
    rows[:, 0] = objective.family.reported_intercepts(intercept_contrast(objective) @ rows)
    errors = np.linalg.norm(rows, axis=2) / np.append(1.0, objective.basis.scale)
    return np.where(objective.free & (errors > 0), errors, np.nan)


def root_in_user_units(objective: Objective, root: Floats) -> Floats:
    """[k, 1 + p, r], with zeros for an entry that was held."""
    return np.array([objective.basis.to_user(rows.T).T for rows in _by_entry(objective, root)])


def null_log_likelihood(
    problem: FitProblem, labels: Integers, weights: Floats | None, offset: Floats | None
) -> float:
    """Of the model that has the offset and the intercept, where there are any, and no terms."""
    if offset is None:
        totals = class_totals(labels, problem.family.classes, weights)
        shares = totals / totals.sum() if problem.fit_intercept else 1 / len(totals)
        return float(xlogy(totals, shares).sum())
    blocks = LocalBlocks([Block(Matrix.of(np.empty((len(labels), 0))), labels, weights, offset)])
    return solve(
        FitProblem(blocks, problem.family, fit_intercept=problem.fit_intercept)
    ).log_likelihood


def _by_entry(objective: Objective, root: Floats) -> Floats:
    rows = np.zeros((*objective.free.shape, root.shape[1]))
    rows[objective.free] = root
    return rows


def _residuals(block: Block, family: Family, theta: Floats) -> Floats:
    _, residuals = family.losses_and_residuals(block.scores(theta), block.labels)
    return block.weighted(residuals)


def _row_spread(block: Block, family: Family, theta: Floats) -> Floats:
    residuals, gram = _residuals(block, family, theta), block.matrix.gram
    k, width = theta.shape
    spread = np.empty((k, width, k, width))
    for a in range(k):
        spread[a, :, a] = gram(np.square(residuals[a]))
        for b in range(a):
            # `gram` takes no negative weights, and (x + y)^2 = x^2 + 2xy + y^2.
            both = gram(np.square(residuals[a] + residuals[b]))
            spread[a, :, b] = spread[b, :, a] = (both - spread[a, :, a] - spread[b, :, b]) / 2
    return spread.reshape(theta.size, theta.size)


def _chunks_by_group(groups: Integers, size: int) -> Iterator[Integers]:
    order = np.argsort(groups)
    for start in range(0, len(order), size):
        yield np.sort(order[start : start + size])


def _group_gradients(objective: Objective, theta: Floats, block: Block, groups: Integers) -> Floats:
    """[groups, free entries], for groups that are numbered from 0 with no gap."""
    columns, places = block.matrix.to_dense(), (groups, np.arange(block.rows))
    parts = []
    for residuals in _residuals(block, objective.family, theta):
        parts += [np.bincount(groups, residuals), sparse.csr_array((residuals, places)) @ columns]
    return np.column_stack(parts)[:, objective.free.ravel()]
