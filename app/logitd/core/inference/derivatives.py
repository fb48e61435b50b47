"""How the classes' probabilities change with the scores, in any family.

A class's log loss is minus the logarithm of its probability, so the family's residuals and
curvature give both derivatives exactly.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from logitd.core.arrays import Floats
from logitd.core.families.family import Family


class ProbabilityDerivatives:
    """Of some of the classes, each times the rows' weights."""

    def __init__(
        self, family: Family, scores: Floats, classes: Sequence[int], weights: Floats | float
    ) -> None:
        self._family, self._scores = family, scores
        self._classes = classes
        found = [family.probabilities_and_residuals(scores, label) for label in classes]
        self._residuals = np.array([residuals for _, residuals in found])
        self.probabilities: Floats = np.array([own * weights for own, _ in found])
        """[classes, n]."""

    @cached_property
    def first(self) -> Floats:
        """[classes, k, n]."""
        return np.asarray(-self.probabilities[:, None] * self._residuals)

    def second_times(self, moves: Floats) -> Floats:
        """[classes, k, n], for a change of the scores, [k, n]."""
        bends = np.array([self._family.curvature_times(c, moves) for c in self._curvatures])
        along = (self._residuals * moves).sum(axis=1, keepdims=True)
        return np.asarray(self.probabilities[:, None] * (self._residuals * along - bends))

    @cached_property
    def _curvatures(self) -> list[Floats]:
        family, scores = self._family, self._scores
        return [family.curvature(scores, np.full(scores.shape[1], each)) for each in self._classes]
