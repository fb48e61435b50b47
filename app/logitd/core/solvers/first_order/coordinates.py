"""The coordinates in which first-order solvers step.

An exact solver takes the same path in any coordinates; a first-order one does not. Its `weights`
are the coefficients of the columns (x - centre) / spread, with x a column of the objective.
"""

from dataclasses import dataclass

import numpy as np

from logitd.core.arrays import Floats
from logitd.core.design.columns import spans
from logitd.core.design.matrix import Matrix
from logitd.core.objective.objective import Objective


@dataclass(frozen=True)
class Coordinates:
    centre: Floats
    """[1 + p]; 0 for the intercept."""
    spread: Floats
    """[1 + p]; 1 for the intercept."""

    @staticmethod
    def standardized(objective: Objective) -> "Coordinates":
        """Every column is centred if there is an intercept. Indicators keep their unit step."""
        raw = Coordinates.raw(objective)
        centre = np.append(0.0, objective.stats.mean) if objective.fit_intercept else raw.centre
        spread = np.where(objective.standardized, objective.stats.deviation, raw.spread[1:])
        return Coordinates(centre, np.append(1.0, spread))

    @staticmethod
    def raw(objective: Objective) -> "Coordinates":
        """The user's own units."""
        basis = objective.basis
        return Coordinates(
            np.append(0.0, -basis.shift / basis.scale), np.append(1.0, 1 / basis.scale)
        )

    def theta(self, weights: Floats) -> Floats:
        theta = weights / self.spread
        theta[:, 0] -= theta @ self.centre
        return theta

    def weights(self, theta: Floats) -> Floats:
        weights = theta * self.spread
        weights[:, 0] += theta @ self.centre
        return weights

    def gradient(self, by_theta: Floats) -> Floats:
        """A gradient with respect to theta, as one with respect to the weights."""
        return (by_theta - by_theta[:, :1] * self.centre) / self.spread

    def columns(self, matrix: Matrix) -> Floats:
        """[n, 1 + p]: the columns that the weights multiply, the intercept's first."""
        # A table too long to hold comes through here each epoch, so zeros are written only once.
        columns = np.tile(-self.centre / self.spread, (matrix.rows, 1))
        columns[:, 0] = 1
        dense = slice(1, 1 + matrix.dense.shape[1])
        np.divide(matrix.dense - self.centre[dense], self.spread[dense], out=columns[:, dense])
        for codes, span in zip(matrix.codes, spans(matrix.levels, dense.stop), strict=True):
            rows = np.flatnonzero(codes >= 0)
            places = span.start + codes[rows]
            columns[rows, places] = ((1 - self.centre) / self.spread)[places]
        if matrix.sparse is not None:
            words = slice(dense.stop + sum(matrix.levels), None)
            columns[:, words] += matrix.sparse.toarray() / self.spread[words]
        return columns
