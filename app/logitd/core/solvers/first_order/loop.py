"""The one loop that every first-order solver runs."""

from dataclasses import dataclass
from itertools import islice

from logitd.core.arrays import Flags, Floats
from logitd.core.objective.objective import Objective
from logitd.core.problem import Controls, Point
from logitd.core.solvers.first_order import RULES
from logitd.core.solvers.first_order.batches import MiniBatches
from logitd.core.solvers.first_order.coordinates import Coordinates
from logitd.core.solvers.first_order.rules import SCHEDULES, Memory
from logitd.core.solvers.first_order.splitting import SplitPenalty

# A checkpoint is a pass over all rows, so they thin out by this factor until a period apart.
THINNING = 1.25
LEAST_PERIOD = 50
# The schedule `cosine_svrg` is SVRG for the last share of its updates, with this many checkpoints.
SVRG_SHARE, SVRG_CHECKPOINTS = 0.2, 10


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
        self.baseline = max(self.start.value, objective.evaluate(objective.zeros()).value)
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


@dataclass(frozen=True)
class Schedule:
    rate: float
    name: str
    updates: int
    """The most that a run may make."""

    def in_svrg_phase(self, done: int) -> bool:
        """Whether a batch's gradient is now corrected by its error at the last checkpoint.

        RMSProp needs that. It divides a gradient by its own size, which mutes rare and extreme
        rows, so under noise it settles beside the optimum at any rate.
        """
        return done >= self._svrg_start

    def next_checkpoint(self, done: int, period: int) -> int:
        svrg = self._svrg_start
        if done >= svrg:
            svrg = done + max((self.updates - svrg) // SVRG_CHECKPOINTS, 1)
        periodic = (done // period + 1) * period
        return min(int(done * THINNING) + 1, periodic, svrg, self.updates)

    @property
    def _svrg_start(self) -> int:
        has_phase = self.name == "cosine_svrg"
        return int((1 - SVRG_SHARE) * self.updates) if has_phase else self.updates


class Descent:
    """One run, which its owner advances from one checkpoint to the next."""

    def __init__(self, setup: Setup, schedule: Schedule) -> None:
        self._setup = setup
        self._schedule = schedule
        self._rule = RULES[setup.controls.solver]
        self._decay = SCHEDULES[schedule.name]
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

    def advance(self, point: Point, count: int, stop_loss: float | None) -> None:
        """Make `count` updates from `point`, which is the present one, or stop at a batch whose
        loss is under `stop_loss`. Without batches the count is always one."""
        objective, penalty = self._setup.objective, self._setup.penalty
        coordinates, family = self._setup.coordinates, objective.family
        full_gradient = coordinates.gradient(point.gradient)
        if self._batches is None:
            self._update(full_gradient - penalty.excess * self._weights, None)
            return
        # A batch's noise would push weights off zero, so all rows decide which ones rest there.
        resting = penalty.best_at_zero(self._weights, full_gradient)
        anchor = self._weights if self._schedule.in_svrg_phase(self.updates) else None
        loss_gradient = coordinates.gradient(point.loss_gradient)
        last = self.updates + count - 1
        for batch in islice(self._batches, count):
            scores = batch.scores(self._weights)
            if stop_loss is not None or self.updates == last:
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
            self._update(gradient, resting)

    def _update(self, gradient: Floats, resting: Flags | None) -> None:
        setup, schedule = self._setup, self._schedule
        self.updates += 1
        if self._free is not None:
            gradient *= self._free
        rate = schedule.rate * self._decay(self.updates, schedule.updates)
        direction, gain, self._memory = self._rule(
            gradient, self._memory, self.updates, setup.controls
        )
        self._weights = self._weights - rate * direction
        if setup.penalty.is_proximal:
            self._weights = setup.penalty.proximal_step(self._weights, rate * gain)
            if resting is not None:
                self._weights[resting] = 0.0
