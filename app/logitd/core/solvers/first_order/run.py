"""One run at one learning rate: its checkpoints on all rows, and when it stops."""

import math
from dataclasses import dataclass

from logitd.core.curve import Curve
from logitd.core.design.blocks import Blocks
from logitd.core.objective.objective import Objective, held_out_loss
from logitd.core.problem import Point
from logitd.core.solvers.first_order.convergence import has_converged
from logitd.core.solvers.first_order.loop import Descent, Setup
from logitd.core.solvers.first_order.schedules import Schedule

# Multiples of the baseline. A run may pass the first and recover, but not end above it.
UNSTABLE, DIVERGED = 2.0, 1e6


@dataclass(frozen=True)
class StoppingRule:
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
class RunResult:
    point: Point
    updates: int
    reason: str
    steady: bool
    """The objective never shot up on the way; under `gd`, it never rose."""


def run(setup: Setup, schedule: Schedule, stopping: StoppingRule, curve: Curve) -> RunResult:
    objective, descent = setup.objective, Descent(setup, schedule)
    convergence, patience = (
        _ConvergenceTest(objective, stopping),
        _EarlyStopping(objective, stopping),
    )
    point, steady = setup.start, True
    while True:
        updates, norm = descent.updates, point.gradient_norm
        held_out = patience.check(point, counts=updates % setup.period == 0)
        curve.append(updates, point.value, norm, descent.batch_loss, held_out)
        loss = point.value if setup.batches is None else descent.batch_loss
        if not point.value <= DIVERGED * setup.baseline:
            return RunResult(point, updates, "diverged", False)
        if stopping.stop_loss is not None and loss is not None and loss < stopping.stop_loss:
            return RunResult(point, updates, "stop_loss", steady)
        if convergence.passes(point, updates):
            return RunResult(point, updates, "converged", steady)
        if updates == schedule.updates:
            unstable = point.value > UNSTABLE * setup.baseline
            return RunResult(point, updates, "diverged" if unstable else "max_iter", steady)
        if patience.exhausted:
            return RunResult(point, updates, "patience", steady)

        descent.advance(point, stopping.stop_loss)
        ceiling = point.value * (1 + 1e-12) if setup.is_monotone else UNSTABLE * setup.baseline
        point = objective.evaluate(descent.theta)
        steady &= point.value <= ceiling


class _ConvergenceTest:
    """It takes several passes, so after a failure it is not made again for a while."""

    def __init__(self, objective: Objective, stopping: StoppingRule) -> None:
        self._objective, self._stopping = objective, stopping
        self._due = 0.0

    def passes(self, point: Point, updates: int) -> bool:
        stopping, tol = self._stopping, self._stopping.tol
        aim = stopping.gradient_norm if updates < stopping.aim_until else math.inf
        if tol is None or updates < self._due or point.gradient_norm > min(tol, aim):
            return False
        self._due = 1.25 * updates
        return has_converged(self._objective, point, tol)


class _EarlyStopping:
    """Watches the loss on held-out rows."""

    def __init__(self, objective: Objective, stopping: StoppingRule) -> None:
        self._family, self._limit = objective.family, stopping.patience or math.inf
        self._rows = stopping.validation and objective.basis.apply(stopping.validation)
        self._lowest, self._waited = math.inf, 0

    @property
    def exhausted(self) -> bool:
        return self._waited >= self._limit

    def check(self, point: Point, counts: bool) -> float | None:
        if self._rows is None:
            return None
        loss, _ = held_out_loss(self._rows, self._family, point.theta)
        if loss < self._lowest:
            self._lowest, self._waited = loss, 0
        elif counts:
            self._waited += 1
        return loss
