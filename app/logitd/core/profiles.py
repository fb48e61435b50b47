"""Profile intervals and likelihood-ratio tests on Firth's penalized likelihood.

A term's profile is the highest value with that term held. The prior is always the full model's.
"""

import math
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
from scipy.special import chdtrc

from logitd.core.arrays import Floats
from logitd.core.blocks import Block, LocalBlocks
from logitd.core.inference import Z_95, Tests, intercept_contrast
from logitd.core.jeffreys import Spot, Step, climb, visit
from logitd.core.matrix import Matrix
from logitd.core.objective import Objective

MOST_STEPS = 200
MOST_TRIALS = 60
MOST_WRITTEN_ENTRIES = 2**21
# The gain still expected is added to the value, so what is left out is far smaller than this.
SMALL_GAIN = 2e-5
# In standard errors. A last Newton step squares it.
CLOSE = 1e-2


@dataclass(frozen=True)
class _Profile:
    """Of the combination `contrast @ estimates`."""

    objective: Objective
    best: Spot
    contrast: Floats
    direction: Floats
    """How the other estimates follow, near the maximum, when the combination rises by 1."""

    def at(self, distance: float, near: Floats) -> Step | None:
        """The profile's maximum, this far from the best value of the combination."""
        start = near + (distance - self.contrast @ (near - self.best.estimates)) * self.direction
        return _highest(self.objective, start, self.contrast[None])

    def bound(self, error: float) -> float:
        """How far the interval reaches on the side of `error`'s sign.

        Newton's method on the root of the deviance, which is nearly linear, inside a bracket.
        """
        inside, outside, reach, near = 0.0, math.inf, Z_95, self.best.estimates
        for _ in range(MOST_TRIALS):
            root, proposed = math.inf, math.nan
            if step := self.at(reach * error, near):
                root, near = math.sqrt(_deviance(self.best, step)), step.spot.estimates
                if (slope := -float(step.multipliers[0]) * error) > 0:
                    proposed = reach + (Z_95 - root) * root / slope
                    if abs(root - Z_95) < CLOSE:
                        return proposed * error
            inside, outside = (reach, outside) if root < Z_95 else (inside, reach)
            if outside - inside < CLOSE**3:
                return reach * error
            limit = min(outside, 3 * reach)
            reach = proposed if inside < proposed < limit else (inside + limit) / 2
        return math.nan


def profile_tests(objective: Objective, theta: Floats, root: Floats) -> Tests:
    objective = _written_out(objective)
    best = visit(objective, theta[objective.free])
    assert best is not None
    free = np.flatnonzero(objective.free)
    estimates, scale = objective.basis.to_user(theta)[0], np.append(1.0, objective.basis.scale)
    p_value, low, high = np.full((3, *theta.shape), np.nan)
    for column, contrast in zip(free, np.eye(len(free)), strict=True):
        if column == 0:
            contrast = intercept_contrast(objective)[free]
        spread = contrast @ root
        variance = spread @ spread
        profile = _Profile(objective, best, contrast, root @ spread / variance)
        for ends, error in ((low, -math.sqrt(variance)), (high, math.sqrt(variance))):
            ends[0, column] = estimates[column] + profile.bound(error) / scale[column]
        if without := profile.at(-float(contrast @ best.estimates), best.estimates):
            p_value[0, column] = chdtrc(1, _deviance(best, without))
    return Tests(p_value, low, high)


def model_deviance(objective: Objective, theta: Floats) -> float | None:
    """The likelihood-ratio statistic for all terms but the intercept at once."""
    best = visit(objective, theta[objective.free])
    assert best is not None
    held = np.eye(len(best.estimates))[int(objective.free[0, 0]) :]
    null = _highest(objective, objective.base_rates()[objective.free], held)
    return _deviance(best, null) if null else None


def _written_out(objective: Objective) -> Objective:
    """Hundreds of passes follow, and on a small table they are quickest on plain columns."""
    rows = objective.blocks.rows
    if rows * objective.free.size > MOST_WRITTEN_ENTRIES:
        return objective
    block = objective.blocks.take(np.arange(rows))
    plain = Block(Matrix.of(block.matrix.to_dense()), block.labels, block.weights, block.offset)
    return replace(objective, blocks=LocalBlocks([plain]))


def _highest(objective: Objective, start: Floats, held: Floats) -> Step | None:
    if (spot := visit(objective, start)) is None:
        return None
    # A value of this size cannot show a smaller gain.
    small = max(SMALL_GAIN, 1e-13 * abs(spot.value))
    steps = islice(climb(objective, spot, held), MOST_STEPS)
    return next((step for step in steps if step.gain < small), None)


def _deviance(best: Spot, step: Step) -> float:
    return max(2 * (best.value - step.spot.value - step.gain), 0.0)
