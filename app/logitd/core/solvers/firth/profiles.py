"""Profile intervals and likelihood-ratio tests on Firth's penalized likelihood.

A term's profile is the highest value with that term held. The prior is always the full model's.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import islice

import numpy as np
from scipy.special import chdtrc

from logitd.core.arrays import Flags, Floats
from logitd.core.design.blocks import Block, LocalBlocks
from logitd.core.design.matrix import Matrix
from logitd.core.inference.covariance import Z_95, Tests, intercept_contrast
from logitd.core.objective.objective import Objective
from logitd.core.solvers.firth.jeffreys import (
    BINARY,
    FirthPoint,
    FirthStep,
    evaluate,
    maximize,
    to_theta,
)

MOST_STEPS = 200
MOST_TRIALS = 60
MOST_WRITTEN_ENTRIES = 2**17
# Up to here, the exact curvature is used. It takes a fifth off 80 rows with rare levels.
MOST_EXACT_ROWS = 350
# So few rows can give a profile several peaks. With up to this many terms, it takes little time to
# look for the highest by two routes.
MOST_TERMS_TWICE = 25
# The first trials of a bound stop maximizing once it is plain that they have missed it.
# That takes a fifth off the profiles of a small table.
ROUGH_TRIALS = 6
# The gain still expected is added to the value, so what is left out is far smaller than this.
SMALL_GAIN = 2e-5
# In standard errors. A last Newton step squares it.
CLOSE = 1e-2
# A guess whose value is this much lower than expected is not trusted.
LARGEST_SHORTFALL = 4.0


class _Profile:
    """Of the combination `contrast @ estimates`. A `reach` is in its standard errors."""

    def __init__(
        self, objective: Objective, best: FirthPoint, contrast: Floats, root: Floats
    ) -> None:
        self._objective, self._best, self._held = objective, best, contrast[None]
        self._error = float(np.linalg.norm(contrast @ root))
        # Near the maximum, the estimates move by reach * direction + reach^2 * bend. Guessing with
        # the bend takes two fifths off the profiles of 3,000 rows.
        self._direction = self._error * next(maximize(objective, best, self._held)).following[:, 0]
        theta, along = to_theta(objective, best.estimates), to_theta(objective, self._direction)
        bend = root @ (objective.blocks.sum(_third_derivative, theta, along)[objective.free] @ root)
        self._skew = float(contrast @ bend) / self._error
        self._bend = bend - self._skew * self._direction

    def figures(self, straight: bool) -> tuple[float, float, float]:
        """The p-value, and how far the interval reaches below and above the estimate."""
        zero = -float(self._held[0] @ self._best.estimates) / self._error
        null = _maximum(self._objective, self._start(zero, None, straight), self._held)
        deviance = _deviance(self._best, null) if null else math.nan
        reaches = []
        for side in (-1, 1):
            reach = self._bound(side, straight)
            if reach < side * zero and deviance < Z_95**2:  # The test found a higher peak.
                reach = self._bound(side, straight, side * zero, null)
            reaches.append(reach * self._error)
        return chdtrc(1, deviance), reaches[0], reaches[1]

    def _bound(
        self, side: int, straight: bool, inside: float = 0.0, last: FirthStep | None = None
    ) -> float:
        """The reach of the interval on the side of -1 or 1. `last` is the profile at `inside`.

        Newton's method on the root of the deviance, which is nearly linear, inside a bracket.
        """
        lean = 0 if straight else min(max(side * self._skew * Z_95 / 3, -0.2), 0.2)
        reach, outside = inside or Z_95 * (1 + lean), math.inf
        for trial in range(MOST_TRIALS):
            root, proposed = math.inf, math.nan
            missed = self._missed if trial < ROUGH_TRIALS else None
            start = self._start(side * reach, last, straight)
            if step := _maximum(self._objective, start, self._held, missed):
                root, last = math.sqrt(_deviance(self._best, step)), step
                if (slope := -side * self._error * float(step.multipliers[0])) > 0:
                    proposed = reach + (Z_95 - root) * root / slope
                    if abs(root - Z_95) < CLOSE:
                        return proposed
            if root < Z_95:
                inside = reach
            elif not step or _is_maximum(step):  # A rough one might have gone on to get inside.
                outside = reach
            if outside - inside < CLOSE**3:
                return reach
            limit = min(outside, 3 * reach) if root < Z_95 else reach
            reach = proposed if inside < proposed < limit else (inside + limit) / 2
        return math.nan

    def _missed(self, step: FirthStep) -> bool:
        miss = abs(math.sqrt(_deviance(self._best, step)) - Z_95)
        return miss >= CLOSE and step.gain < 0.4 * min(miss, 0.1)

    def _start(self, reach: float, last: FirthStep | None, straight: bool) -> FirthPoint | None:
        """A guess at the profile's maximum, which follows its curve unless that leads astray."""
        best, exact = self._best, self._best.excess is not None
        near = last.point.estimates if last else best.estimates
        further = reach - float(self._held[0] @ (near - best.estimates)) / self._error
        plain = near + further * self._direction
        if straight:
            return evaluate(self._objective, plain, exact)
        if last:
            guess = near + last.change + further * self._error * last.following[:, 0]
        else:
            guess = plain + reach**2 * self._bend
        point = evaluate(self._objective, guess, exact)
        if point and best.value - point.value < LARGEST_SHORTFALL + reach**2 / 2:
            return point
        points = filter(None, (point, evaluate(self._objective, plain, exact)))
        return max(points, key=lambda each: each.value, default=None)


def profile_tests(objective: Objective, theta: Floats, root: Floats) -> Tests:
    rows = objective.blocks.rows
    written = rows * objective.free.size <= MOST_WRITTEN_ENTRIES
    if written:
        objective = _written_out(objective)
    few = written and rows <= MOST_EXACT_ROWS
    best = evaluate(objective, theta[objective.free], exact=few)
    assert best is not None
    free = np.flatnonzero(objective.free)
    routes = (False, True) if few and len(free) <= MOST_TERMS_TWICE else (False,)
    p_value, below, above = found = np.full((3, *theta.shape), np.nan)
    for column, contrast in zip(free, np.eye(len(free)), strict=True):
        if column == 0:
            contrast = intercept_contrast(objective)[free]
        profile = _Profile(objective, best, contrast, root)
        # A higher peak makes each of the figures larger.
        found[:, 0, column] = np.fmax.reduce([profile.figures(straight) for straight in routes])
    estimates, scale = objective.basis.to_user(theta), np.append(1.0, objective.basis.scale)
    return Tests(p_value, estimates - below / scale, estimates + above / scale)


def model_deviance(objective: Objective, theta: Floats) -> float | None:
    """The likelihood-ratio statistic for all terms but the intercept at once."""
    terms = objective.free & (np.arange(theta.shape[1]) > 0)
    [deviance] = held_deviances(objective, theta, terms[None], objective.base_rates()[None])
    return None if math.isnan(deviance) else float(deviance)


def held_deviances(objective: Objective, theta: Floats, sets: Flags, starts: Floats) -> Floats:
    """The same for holding each set of entries at zero, as its start does. NaN if that fails."""
    free = objective.free
    best = evaluate(objective, theta[free])
    assert best is not None
    nulls = (
        _maximum(objective, evaluate(objective, start[free]), np.eye(free.sum())[held[free]])
        for held, start in zip(sets, starts, strict=True)
    )
    return np.array([_deviance(best, null) if null else math.nan for null in nulls])


def _written_out(objective: Objective) -> Objective:
    """Hundreds of passes follow, and on a small table they are quickest on plain columns."""
    block = objective.blocks.take(np.arange(objective.blocks.rows))
    plain = Block(Matrix.of(block.matrix.to_dense()), block.labels, block.weights, block.offset)
    return replace(objective, blocks=LocalBlocks([plain]))


def _third_derivative(block: Block, theta: Floats, direction: Floats) -> Floats:
    """The likelihood's gradient gains this, times the square of a move along the direction."""
    scores = block.scores(theta)
    thirds = BINARY.variances(scores, block.labels) * np.tanh(scores / 2)
    thirds *= block.moves(direction) ** 2
    return block.matrix.transposed_times(block.weighted(thirds)) / 2


def _maximum(
    objective: Objective,
    start: FirthPoint | None,
    held: Floats,
    enough: Callable[[FirthStep], bool] | None = None,
) -> FirthStep | None:
    steps = islice(maximize(objective, start, held), MOST_STEPS) if start else ()
    return next((step for step in steps if _is_maximum(step) or (enough and enough(step))), None)


def _is_maximum(step: FirthStep) -> bool:
    # A value of this size cannot show a smaller gain.
    return step.gain < max(SMALL_GAIN, 1e-13 * abs(step.point.value))


def _deviance(best: FirthPoint, step: FirthStep) -> float:
    return max(2 * (best.value - step.point.value - step.gain), 0.0)
