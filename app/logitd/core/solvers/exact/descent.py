"""The loop of every exact solver: choose a step, test for convergence, and search along it."""

import math
from dataclasses import dataclass, field, replace
from typing import Protocol

from logitd.core.arrays import Floats
from logitd.core.curve import Curve
from logitd.core.inference.separation import find_separation
from logitd.core.objective.objective import Objective
from logitd.core.problem import Point, Solution
from logitd.core.solvers.exact.convergence import DEFAULT_TOL, Convergence, newton_decrement

SUFFICIENT_DECREASE = 1e-4
MOST_BACKTRACKS = 40
SMALL_TABLE = 2**20


class Method(Protocol):
    """A way to choose steps."""

    name: str
    reliable: bool
    """Whether the last step was close enough to Newton's to judge convergence by."""

    def step(self, point: Point, small: float) -> Floats:
        """A step downhill. If its decrement is under `small`, it should be a reliable one."""


@dataclass
class Iterations:
    """The limits, count and record of updates, which the stages of one solve share."""

    limit: int
    tol: float = DEFAULT_TOL
    curve: Curve = field(default_factory=Curve)
    count: int = 0

    @property
    def exhausted(self) -> bool:
        return self.count >= self.limit

    def advance(self, point: Point) -> Point:
        self.count += 1
        return self.record(point)

    def record(self, point: Point) -> Point:
        self.curve.append(self.count, point.value, point.gradient_norm)
        return point

    def finish(self, objective: Objective, point: Point, method: str, reason: str) -> Solution:
        return objective.solution(point, method, reason, self.count, self.limit, self.tol)


def descend(objective: Objective, method: Method, point: Point, iterations: Iterations) -> Solution:
    def finish(reason: str) -> Solution:
        return iterations.finish(objective, point, method.name, reason)

    tests, search_failed = Convergence(objective, iterations.tol), False
    while True:
        # After a failed search, the method has one more try, with its most careful step.
        step = method.step(point, math.inf if search_failed else tests.decisive_decrement(point))
        tests.observe(point, step)
        if method.reliable and (reason := tests.verdict()):
            if reason == "converged" and objective.penalized and not iterations.exhausted:
                point = _after_last_step(objective, point, step, iterations)
            return finish(reason)
        suspect = method.reliable and tests.suggests_separation()
        if suspect and (separation := find_separation(objective, point.theta, step)):
            # The step that is in hand brings the finite estimates to their limit.
            if not iterations.exhausted:
                point = iterations.advance(line_search(objective, point, step) or point)
            return replace(finish("separation"), separation=separation)
        if iterations.exhausted:
            return finish("max_iter")

        found = line_search(objective, point, step)
        if (found is None and search_failed) or tests.is_flat_for_too_long():
            return finish("stalled")
        search_failed = found is None
        if found is not None:
            point = iterations.advance(found)


def _after_last_step(
    objective: Objective, point: Point, step: Floats, iterations: Iterations
) -> Point:
    """At the default `tol` a small table's coefficients may be off in the fourth decimal, which
    people compare with other programs'. There, the step in hand is worth its pass."""
    if objective.blocks.rows * (1 + objective.stats.row_entries) * len(step) > SMALL_TABLE:
        return point
    after = objective.evaluate(point.theta + step)
    better = after.value < point.value and after.gradient_norm <= point.gradient_norm
    return iterations.advance(after) if better else point


def approach(
    objective: Objective, method: Method, point: Point, share: float, iterations: Iterations
) -> Point:
    """Until the decrement is under this share of the objective, with nothing proved."""
    while not iterations.exhausted:
        step = method.step(point, 1e-4 * share * point.value)
        is_close = newton_decrement(objective, point, step) < share * point.value
        if is_close or not (found := line_search(objective, point, step)):
            break
        point = iterations.advance(found)
    return point


def line_search(objective: Objective, point: Point, step: Floats) -> Point | None:
    """Backtracking to Armijo's condition, by quadratic interpolation."""
    decrement = newton_decrement(objective, point, step)
    if not math.isfinite(decrement) or decrement < -1e-12 * point.value:
        return None
    # A gain this small is lost in the rounding of the objective, and must not be judged by it.
    slack = 1e-11 * point.value if decrement < 1e-10 * point.value else 0.0
    # The objective cannot fall below zero, so a step that expects more is too long.
    length = point.value / decrement if decrement > point.value else 1.0
    for _ in range(MOST_BACKTRACKS):
        trial = objective.evaluate(point.theta + length * step)
        fall, expected = point.value - trial.value, 2 * decrement * length
        if fall + slack >= SUFFICIENT_DECREASE * expected:
            return trial
        parabola = expected / (2 * (expected - fall)) if -math.inf < fall < expected else 0.0
        length *= min(max(parabola, 0.1), 0.5)
    return None
