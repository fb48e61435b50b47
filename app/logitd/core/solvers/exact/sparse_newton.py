"""Proximal Newton for softmax, on a working set of single coefficients that each step picks anew.

Under L1 a column matters to few of the classes, so a Hessian for all classes of the columns in use
would be mostly waste. Leaving that out, a fit to images of digits is six times as fast.
"""

import math

import numpy as np

from logitd.core.arrays import Flags, Floats
from logitd.core.design.blocks import Block
from logitd.core.design.columns import spans
from logitd.core.design.matrix import is_stackable
from logitd.core.families.softmax import LEAST_PROBABILITY, Softmax
from logitd.core.objective.hessian import LARGEST_HESSIAN, Hessians
from logitd.core.objective.objective import Objective
from logitd.core.objective.sampling import sample_size, sampled
from logitd.core.problem import Point
from logitd.core.solvers.exact.active_set import active_set_step
from logitd.core.solvers.exact.convergence import newton_decrement
from logitd.core.solvers.exact.newton_cg import NewtonCG
from logitd.core.solvers.exact.working_set import LIKELY, has_only_kinks, violations

# A step may add so many coefficients, or this share of those in use.
FEWEST_ADDED, ADDED_SHARE = 60, 0.3


def suits_sparse_newton(objective: Objective) -> bool:
    """It writes the columns out, and takes the penalty's entries one by one."""
    is_dense = is_stackable(len(objective.stats.mean), objective.stats.row_entries)
    is_separable = has_only_kinks(objective) and not objective.penalty.blocks
    return isinstance(objective.family, Softmax) and is_dense and is_separable


class SparseNewton:
    name = "proximal-newton"

    def __init__(self, objective: Objective, seed: int) -> None:
        self._objective = objective
        # A long table's Hessians come from a sample, until a step is slow.
        self._rows = sampled(objective, seed) if sample_size(objective) else objective
        self._decrement, self._complete = math.inf, False
        self._too_many: NewtonCG | None = None
        self.reliable = True

    def step(self, point: Point, small: float) -> Floats:
        objective, chosen = self._objective, self._working_set(point)
        if self._too_many is None and chosen.sum() > LARGEST_HESSIAN:
            self._too_many = NewtonCG(objective, Hessians())
        if self._too_many is not None:
            step = self._too_many.step(point, small)
            self.reliable = self._too_many.reliable
            return step

        matrix = self._rows.blocks.sum(_hessian, objective.family, point.theta, chosen)
        matrix /= objective.weight
        for span, row in zip(_by_class(chosen), chosen, strict=True):
            objective.penalty.select(np.flatnonzero(row)).add_curvature(matrix[span, span])
        step, penalty = np.zeros(chosen.shape), objective.penalty.select(chosen.nonzero()[1])
        step[chosen], solved = active_set_step(
            matrix, chosen[chosen], penalty, point.theta[chosen], point.gradient[chosen]
        )
        before, self._decrement = self._decrement, newton_decrement(objective, point, step)
        if self._complete and not self._decrement < before / 2:
            self._rows = objective
        self._complete = not violations(objective, point, 1.0)[~chosen[:, 1:]].any()
        # Copies of a column that is in use violate its condition by rounding, with nothing to gain.
        self.reliable = solved and (self._complete or max(before, self._decrement) < small / 1e4)
        return step

    def _working_set(self, point: Point) -> Flags:
        objective = self._objective
        chosen: Flags = objective.free & (point.theta != 0)
        chosen[:, 0] = objective.free[:, 0]
        chosen[chosen[:, 0].argmax(), 0] = False  # Only the intercepts' differences matter.
        excess = violations(objective, point, LIKELY) * ~chosen[:, 1:]
        best = np.argsort(-excess, axis=None)[: max(FEWEST_ADDED, int(ADDED_SHARE * chosen.sum()))]
        chosen[:, 1:].flat[best[excess.take(best) > 0]] = True
        return chosen


def _by_class(chosen: Flags) -> list[slice]:
    return spans(tuple(chosen.sum(axis=1).tolist()))


def _hessian(block: Block, family: Softmax, theta: Floats, chosen: Flags) -> Floats:
    """Of the summed loss, for the chosen entries of theta."""
    _, entries = chosen.nonzero()
    columns = block.matrix.to_dense().T[entries - 1]
    columns[entries == 0] = 1.0
    if block.weights is not None:
        columns *= np.sqrt(block.weights)
    shares = family.curvature(block.scores(theta), block.labels).clip(LEAST_PROBABILITY)
    own, within = _by_class(chosen), []
    for span, share in zip(own, shares, strict=True):
        scaled = columns[span] * np.sqrt(share * (1 - share))
        within.append(scaled @ scaled.T)
        columns[span] *= share
    result: Floats = -(columns @ columns.T)
    for span, gram in zip(own, within, strict=True):
        result[span, span] = gram
    return result
