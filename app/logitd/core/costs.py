"""Rough times of the ways to get curvature, in passes over the data.

They choose among methods that all reach the optimum, so an error here costs only time.
"""

import math
from dataclasses import dataclass

from logitd.core.hessian import LARGEST_HESSIAN, is_stackable
from logitd.core.objective import Objective

LARGEST_HEAD = 2048


@dataclass(frozen=True)
class Costs:
    hessian: float
    """Forming and factoring it; infinite if it is too large to hold."""
    head: float
    """The same for one Gram matrix of the dense columns."""

    @staticmethod
    def of(objective: Objective, rows: int | None = None) -> "Costs":
        """With curvature taken from this many rows, or from all."""
        found, (k, width) = objective.survey, objective.free.shape
        size, dense = k * width, found.dense_width
        rest = max(found.row_entries - dense, 0)
        rows = rows or objective.blocks.rows
        # In nanoseconds of one core.
        row_pass = dense * (0.6 + 0.1 * k) + 2.5 * rest * k + 12 * k
        one_pass = 1e5 + objective.blocks.rows * row_pass + 10 * size
        head = rows * dense * (0.015 * dense + 1)
        pair_cost = 1 if found.layout.sparse is None else 8
        gram = head + rows * rest * (pair_cost * rest + 2 * dense)
        gram += 4 * width**2 * math.ceil(rows * (dense + rest + 1) / 2**18) + 2e4
        if k > 1 and is_stackable(width - 1, found.row_entries):
            gram = rows * size * (0.012 * size + 1)
        elif k > 1:
            gram *= k * (k - 1) / 2
        return Costs(
            (gram + rows * row_pass + _factoring(size)) / one_pass
            if size <= LARGEST_HESSIAN
            else math.inf,
            1 + (head + 3 * _factoring(dense)) / one_pass
            if 1 < dense <= LARGEST_HEAD
            else math.inf,
        )


def _factoring(size: int) -> float:
    return 0.015 * size**3 + 5 * size**2
