"""Rough times of the ways to get curvature, in passes over the data.

They choose among methods that all reach the optimum, so an error here costs only time.
"""

import math
from dataclasses import dataclass

from logitd.core.design.blocks import SLICE_ENTRIES
from logitd.core.design.columns import spans
from logitd.core.objective.hessian import LARGEST_HESSIAN, is_stackable
from logitd.core.objective.objective import Objective
from logitd.core.solvers.exact.preconditioners import ArrowShape


@dataclass(frozen=True)
class Costs:
    """The private methods give nanoseconds of one core."""

    objective: Objective
    rows: int
    """How many rows curvature is taken from."""

    @staticmethod
    def of(objective: Objective) -> "Costs":
        return Costs(objective, objective.blocks.rows)

    @property
    def hessian(self) -> float:
        """Forming and factoring it; infinite if it is too large to hold."""
        found, (k, width) = self.objective.survey, self.objective.free.shape
        size = k * width
        if size > LARGEST_HESSIAN:
            return math.inf
        if k > 1 and is_stackable(width - 1, found.row_entries):
            forming = self.rows * size * (0.022 * size + 1)
        else:
            rest = found.row_entries - found.dense_width
            pair = 1.0 if found.layout.sparse is None else 8.0
            forming = self._gram(found.dense_width, rest, width**2, pair) * max(math.comb(k, 2), 1)
        return float(forming + self.rows * self._row / 2 + _factoring(size)) / self._pass

    def arrow(self, shape: ArrowShape) -> float:
        """One block of it; infinite if it would be no better than the diagonal."""
        found, head, shaft = self.objective.survey, len(shape.head), len(shape.shaft)
        if head + bool(shaft) < 2:
            return math.inf
        dense = int((shape.head < found.dense_width).sum())
        starts = [span.start for span in spans(found.layout.levels, found.dense_width)]
        coded = sum(start in shape.head for start in starts) + bool(shaft)
        forming = self._gram(dense, coded, (head + 1) * (head + shaft), 1.0)
        return (forming + _factoring(head) + 0.04 * head**2 * shaft) / self._pass

    def coarse(self, directions: int) -> float:
        found, size = self.objective.survey, len(self.objective.free) * (1 + directions)
        entries = 0.05 * found.dense_width + 1.2 * (found.row_entries - found.dense_width)
        row = 1.5 * self._row + 3 * entries * directions + size * (0.022 * size + 1)
        basis = 0.5 * directions**2 * self.objective.free.shape[1]
        return float(self.rows * row + basis + _factoring(size)) / self._pass

    def _gram(self, dense: int, rest: float, size: int, pair: float) -> float:
        slices = math.ceil(self.rows * (self.objective.survey.row_entries + 1) / SLICE_ENTRIES)
        row = dense * (0.022 * dense + 1) + rest * (pair * rest + 2 * dense + 3)
        return self.rows * row + slices * (3 * size + 2e4)

    @property
    def _row(self) -> float:
        found, k = self.objective.survey, len(self.objective.free)
        dense = found.dense_width * (0.55 if k == 1 else 1 + 0.15 * k)
        return dense + (2.5 * (found.row_entries - found.dense_width) + 5) * k

    @property
    def _pass(self) -> float:
        return 1e5 + self.objective.blocks.rows * self._row + 20 * self.objective.free.size


def _factoring(size: int) -> float:
    return 0.01 * size**3 + 5 * size**2
