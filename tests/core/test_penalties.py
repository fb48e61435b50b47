"""The solvers know a penalty only by its interface, so one defined here is fitted too."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pytest

from logitd.core.penalties.penalty import Penalty
from logitd.core.problem import Controls
from logitd.core.solve import solve
from tests.core.problems import probabilities, problem, table


@dataclass(frozen=True)
class BoundedQuadratic(Penalty):
    form: np.ndarray
    bounded: np.ndarray

    @cached_property
    def matrix(self):
        return self.alpha * self.form * np.outer(self.unit, self.unit)

    @cached_property
    def diagonal(self):
        return self.matrix.diagonal()

    @cached_property
    def slopes(self):
        return np.where(self.bounded, -np.inf, 0.0), np.zeros(len(self.bounded))

    def curvature_times(self, vectors):
        return vectors @ self.matrix

    def add_curvature(self, matrix):
        matrix += self.matrix

    def select(self, entries):
        form, bounded = self.form[np.ix_(entries, entries)], self.bounded[entries]
        return replace(super().select(entries), form=form, bounded=bounded)


@pytest.mark.parametrize(
    ("solver", "columns", "classes", "bounds"),
    [("auto", 8, 3, True), ("auto", 220, 2, True), ("lbfgs", 8, 3, False), ("gd", 8, 2, True)],
)
def test_ties_unequal_strengths_and_bounds_reach_their_optimum(solver, columns, classes, bounds):
    x, y = table(0, 200, columns, classes)
    differences = np.diff(np.eye(1 + columns)[1:], axis=0)
    form = differences.T @ differences + np.diag(np.linspace(0, 2, 1 + columns))
    bounded = (np.arange(1 + columns) % 2 == 1) & bounds
    rate = {"learning_rate": 1.0} if solver == "gd" else {}
    posed = problem(x, y, penalty=BoundedQuadratic(0.05, form, bounded))
    found = solve(posed, Controls(solver, tol=1e-7, **rate))

    residuals = (probabilities(x, found.theta) - np.eye(classes)[y]).T[-len(found.theta) :]
    gradient = residuals @ np.column_stack([np.ones(200), x]) / 200 + 0.05 * found.theta @ form
    at_bound = bounded & (found.theta == 0)
    assert found.converged
    assert at_bound.any() == bounds
    assert (found.theta[:, bounded] >= 0).all()
    assert np.where(at_bound, -gradient, np.abs(gradient)).max() < 1e-6
