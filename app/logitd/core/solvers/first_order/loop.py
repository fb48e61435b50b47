"""The one loop that every first-order solver runs."""

import numpy as np

from logitd.core.arrays import Flags, Floats
from logitd.core.objective.objective import Objective
from logitd.core.problem import Controls, Point
from logitd.core.solvers.first_order import RULES
from logitd.core.solvers.first_order.batches import MiniBatches
from logitd.core.solvers.first_order.coordinates import Coordinates
from logitd.core.solvers.first_order.rules import Memory
from logitd.core.solvers.first_order.schedules import Schedule
from logitd.core.solvers.first_order.splitting import SplitPenalty

LEAST_PERIOD = 50
# A checkpoint is a pass over all rows, which takes about as long as this share of an epoch.
CHECKPOINT_SHARE = 1 / 8


class Setup:
    """What the runs of one solve share, whatever their learning rate."""

    def __init__(self, objective: Objective, controls: Controls, start: Floats) -> None:
        self.objective, self.controls = objective, controls
        choose = Coordinates.standardized if controls.standardize else Coordinates.raw
        self.coordinates = choose(objective)
        self.penalty = SplitPenalty(objective, self.coordinates)
        self.batches: MiniBatches | None = None
        """None when every update uses all rows."""
        if controls.solver != "gd" and controls.batch_size < objective.blocks.rows:
            self.batches = MiniBatches(objective, self.coordinates, controls.batch_size)
        self.start = objective.evaluate(start)
        zeros = objective.zeros()
        at_zero = self.start if np.array_equal(start, zeros) else objective.evaluate(zeros)
        self.baseline = max(self.start.value, at_zero.value)
        """The objective at the start or at zero, whichever is higher: what a run should beat."""

    @property
    def updates_per_epoch(self) -> int:
        """Held-out rows count, so that a later run on all rows has the same checkpoints."""
        held_out = self.controls.validation
        rows = self.objective.blocks.rows + (held_out.rows if held_out else 0)
        return rows // self.controls.batch_size if self.batches else 1

    @property
    def period(self) -> int:
        """The most updates between two checkpoints."""
        return max(self.updates_per_epoch, LEAST_PERIOD) if self.batches else 1

    @property
    def is_monotone(self) -> bool:
        """At a rate that suits it, every update of `gd` lowers the objective."""
        return self.controls.solver == "gd"


class Descent:
    """One run, which its owner advances from one checkpoint to the next."""

    def __init__(self, setup: Setup, schedule: Schedule) -> None:
        self._setup = setup
        self._schedule = schedule
        self._rule = RULES[setup.controls.solver]
        self._batches = setup.batches.shuffled(setup.controls.seed) if setup.batches else None
        free = setup.objective.free
        self._free = None if free.all() else free.astype(float)
        self._weights = setup.coordinates.weights(setup.start.theta)
        self._memory = Memory()
        self.updates = 0
        self.batch_loss: float | None = None

    @property
    def theta(self) -> Floats:
        return self._setup.coordinates.theta(self._weights)

    def advance(self, point: Point, stop_loss: float | None) -> None:
        """Update from `point`, which is the present one, to the next checkpoint, or to a batch
        whose loss is under `stop_loss`. Without batches that is always one update."""
        setup, schedule = self._setup, self._schedule
        fewest = int(CHECKPOINT_SHARE * min(setup.updates_per_epoch, schedule.updates))
        end = schedule.next_checkpoint(self.updates, fewest, setup.period)
        rates = schedule.rates(self.updates, end - self.updates)
        objective, penalty = setup.objective, setup.penalty
        coordinates, family = setup.coordinates, objective.family
        full_gradient = coordinates.gradient(point.gradient)
        if self._batches is None:
            self._update(full_gradient - penalty.excess * self._weights, rates[0], None)
            return
        # A batch's noise would push weights off zero, so all rows decide which ones rest there.
        resting = penalty.best_at_zero(self._weights, full_gradient)
        anchor = self._weights if schedule.in_svrg_phase(self.updates) else None
        loss_gradient = coordinates.gradient(point.loss_gradient)
        for rate, batch in zip(rates, self._batches, strict=False):
            scores = batch.scores(self._weights)
            if stop_loss is not None or self.updates == end - 1:
                losses, _ = family.losses_and_residuals(scores, batch.labels)
                mean_loss = losses @ batch.shares / batch.shares.sum()
                self.batch_loss = float(mean_loss) + penalty.whole.value(self._weights)
                if stop_loss is not None and self.batch_loss < stop_loss:
                    return
            residuals = family.residuals(scores, batch.labels)
            gradient = penalty.gradient(self._weights)
            if anchor is not None:
                residuals -= family.residuals(batch.scores(anchor), batch.labels)
                gradient += loss_gradient
            gradient += batch.design.gradient(residuals * batch.shares)
            self._update(gradient, rate, resting)

    def _update(self, gradient: Floats, rate: float, resting: Flags | None) -> None:
        setup = self._setup
        self.updates += 1
        if self._free is not None:
            gradient *= self._free
        direction, gain, self._memory = self._rule(
            gradient, self._memory, self.updates, setup.controls
        )
        self._weights = self._weights - rate * direction
        if setup.penalty.is_proximal:
            self._weights = setup.penalty.proximal_step(self._weights, rate * gain)
            if resting is not None:
                self._weights[resting] = 0.0
