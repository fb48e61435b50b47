"""One run at one learning rate: when to look at all rows, and when to stop."""

import math
from dataclasses import dataclass

from logitd.core.curve import Curve
from logitd.core.design.blocks import Blocks
from logitd.core.objective.held_out import held_out_loss
from logitd.core.objective.objective import Objective, Point
from logitd.core.solvers.first_order.descent import THINNING, Course, Descent, Pace
from logitd.core.solvers.first_order.optimality import is_optimal

# Multiples of the baseline. A run may pass the first and recover, but not end above it.
ASTRAY, HOPELESS = 2.0, 1e6


@dataclass(frozen=True)
class Goal:
    """What may end a run before its last update."""

    tol: float | None = None
    gradient_norm: float = math.inf
    """A further bound, where a run is to aim past `tol`."""
    aim_until: float = math.inf
    """The update from which `tol` alone will do."""
    stop_loss: float | None = None
    patience: int | None = None
    validation: Blocks | None = None


@dataclass(frozen=True)
class Outcome:
    point: Point
    updates: int
    reason: str
    steady: bool
    """The objective never went astray on the way; under `gd`, it never rose."""


def run(course: Course, pace: Pace, goal: Goal, curve: Curve) -> Outcome:
    objective, descent = course.objective, Descent(course, pace)
    arrival, patience = _Arrival(objective, goal), _Patience(objective, goal)
    point, steady = course.start, True
    while True:
        updates, norm = descent.updates, point.gradient_norm
        held_out = patience.look(point, counts=updates % course.period == 0)
        curve.append(updates, point.value, norm, descent.batch_loss, held_out)
        loss = point.value if course.batches is None else descent.batch_loss
        if not point.value <= HOPELESS * course.baseline:
            return Outcome(point, updates, "diverged", False)
        if goal.stop_loss is not None and loss is not None and loss < goal.stop_loss:
            return Outcome(point, updates, "stop_loss", steady)
        if arrival.look(point, norm, updates):
            return Outcome(point, updates, "converged", steady)
        if updates == pace.updates:
            astray = point.value > ASTRAY * course.baseline
            return Outcome(point, updates, "diverged" if astray else "max_iter", steady)
        if patience.is_spent:
            return Outcome(point, updates, "patience", steady)

        count = pace.next_look(updates, course.period) - updates
        descent.advance(point, count, goal.stop_loss)
        ceiling = point.value * (1 + 1e-12) if course.is_monotone else ASTRAY * course.baseline
        point = objective.evaluate(descent.theta)
        steady &= point.value <= ceiling


class _Arrival:
    """The test of optimality. It takes several passes, so after a failure it rests for a while."""

    def __init__(self, objective: Objective, goal: Goal) -> None:
        self._objective, self._goal = objective, goal
        self._due = 0.0

    def look(self, point: Point, gradient_norm: float, updates: int) -> bool:
        goal, tol = self._goal, self._goal.tol
        aim = goal.gradient_norm if updates < goal.aim_until else math.inf
        if tol is None or updates < self._due or gradient_norm > min(tol, aim):
            return False
        self._due = updates * THINNING
        return is_optimal(self._objective, point, tol)


class _Patience:
    """Watches the loss on held-out rows."""

    def __init__(self, objective: Objective, goal: Goal) -> None:
        self._limit = goal.patience or math.inf
        self._rows = goal.validation and objective.basis.apply(goal.validation)
        self._lowest, self._waited = math.inf, 0

    @property
    def is_spent(self) -> bool:
        return self._waited >= self._limit

    def look(self, point: Point, counts: bool) -> float | None:
        if self._rows is None:
            return None
        loss, _ = held_out_loss(self._rows, point.theta)
        if loss < self._lowest:
            self._lowest, self._waited = loss, 0
        elif counts:
            self._waited += 1
        return loss
