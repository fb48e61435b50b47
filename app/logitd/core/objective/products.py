"""The Hessian of a wide problem, known only by its products: each is a pass over the data."""

import math
import uuid
from collections.abc import Callable

import numpy as np

from logitd.core.arrays import Flags, Floats
from logitd.core.design.blocks import Block
from logitd.core.families.family import Family
from logitd.core.objective.objective import Objective

# Keeping the rows' curvature between products takes a fifth off Newton's on 4,000 columns.
REMEMBERED_SCORES = 2**25
MOST_PRODUCTS = 250
# Under a kinked penalty the model may be flat on an active set, and have no minimum there.
MOST_PROXIMAL_PRODUCTS = 25
# A direction that is still hidden in this share of the residual has only rounding for curvature.
FINEST_ACCURACY = 1e-5
# Under L1, a residual below this share of the penalty's slope is taken to hide nothing.
SLOPE_SHARE = 0.01


class HessianOperator:
    """The curvature of the objective at theta. Solves are by conjugate gradients."""

    def __init__(
        self,
        objective: Objective,
        theta: Floats,
        diagonal: Floats,
        precondition: Callable[[Floats, Flags], Floats],
        accuracy: float,
    ) -> None:
        self._objective = objective
        self._theta = theta
        self._diagonal = diagonal
        self._precondition = precondition
        remember = len(theta) == 1 or len(theta) * objective.blocks.rows <= REMEMBERED_SCORES
        self._key = uuid.uuid4().int if remember else None
        self.accuracy = accuracy
        """The share of the residual that a solve may leave."""
        smooth = objective.penalty.is_smooth or objective.penalty.blocks
        self.most_products = MOST_PRODUCTS if smooth else MOST_PROXIMAL_PRODUCTS
        self.decisive_gain = math.inf
        """A solution that gains less may end the fit, so it must not miss a larger gain."""
        self.products = 0
        self.fell_short = False

    def times(self, vector: Floats) -> Floats:
        objective = self._objective
        self.products += 1
        result = objective.blocks.sum(_product, objective.family, self._theta, self._key, vector)
        result /= objective.weight
        result += objective.penalty.curvature_times(vector)
        return result

    def solve(self, vector: Floats, free: Flags, damping: float = 0.0) -> Floats:
        self.fell_short = False
        solution, residual = np.zeros(vector.shape), vector * free
        direction = self._precondition(residual, free)
        size = np.vdot(residual, direction)
        enough, finest = self.accuracy**2 * size, FINEST_ACCURACY**2 * size
        for _ in range(self.most_products):
            if size <= finest or (size <= enough and self._is_sure(vector, solution, residual)):
                return solution
            product = self.times(direction)
            if damping:
                product += damping * self._diagonal * direction
            product *= free
            curvature = np.vdot(direction, product)
            if not curvature > 0:  # Flat within rounding: the line search decides how far to go.
                return solution if solution.any() else direction
            solution += size / curvature * direction
            residual -= size / curvature * product
            preconditioned = self._precondition(residual, free)
            previous, size = size, np.vdot(residual, preconditioned)
            direction *= size / previous
            direction += preconditioned
        self.fell_short = bool(size > enough)
        return solution

    def _is_sure(self, vector: Floats, solution: Floats, residual: Floats) -> bool:
        """Between nearly equal columns there is far less curvature than a preconditioner assumes,
        so a small residual can hide a large gain. Only the penalty limits that: no direction has
        less curvature than the ridge, and none gains for long against a steeper slope."""
        gain, penalty = np.vdot(vector, solution) / 2, self._objective.penalty
        if not gain <= self.decisive_gain < math.inf:
            return True
        if not self._objective.penalized:
            return False
        if not penalty.is_smooth:
            slope = np.abs(penalty.slopes).min(axis=0)
            return bool((np.abs(residual) <= SLOPE_SHARE * slope)[:, slope > 0].all())
        ridge = np.where(penalty.diagonal > 0, penalty.diagonal, np.inf)
        return bool(gain + np.vdot(residual, residual / ridge) / 2 <= self.decisive_gain)


def _product(
    block: Block, family: Family, theta: Floats, key: int | None, vector: Floats
) -> Floats:
    known, curvature = block.memo.get("curvature", (None, None))
    if key is None or key != known:
        curvature = family.curvature(block.scores(theta), block.labels)
        if key is not None:
            block.memo["curvature"] = key, curvature
    changes = family.curvature_times(curvature, block.moves(vector))
    return block.matrix.transposed_times(block.weighted(changes))
