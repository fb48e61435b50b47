"""The one loop that every first-order solver runs."""

from dataclasses import dataclass
from itertools import islice

from logitd.core.arrays import Flags, Floats
from logitd.core.objective.objective import Objective, Point
from logitd.core.problem import Controls
from logitd.core.solvers.first_order.batches import Batches
from logitd.core.solvers.first_order.coordinates import Coordinates
from logitd.core.solvers.first_order.penalty import Penalty
from logitd.core.solvers.first_order.rules import RULES, SCHEDULES, Memory

# A look costs a pass over the data, so looks thin out by this factor until they are a period apart.
THINNING = 1.25
LEAST_PERIOD = 50
# The schedule `cosine_svrg` lands during this share of its updates, with this many looks.
LANDING_SHARE, LANDING_LOOKS = 0.2, 10


@dataclass(frozen=True)
class Course:
    """What the runs of one solve share, whatever their learning rate."""

    objective: Objective
    controls: Controls
    coordinates: Coordinates
    penalty: Penalty
    batches: Batches | None
    """None when every update uses all rows."""
    start: Point
    baseline: float
    """The objective at the start or at zero, whichever is higher: what a run should beat."""

    @staticmethod
    def of(objective: Objective, controls: Controls, start: Floats) -> "Course":
        choose = Coordinates.standardized if controls.standardize else Coordinates.raw
        coordinates = choose(objective)
        batches = None
        if controls.solver != "gd" and controls.batch_size < objective.blocks.rows:
            batches = Batches(objective, coordinates, controls.batch_size)
        first = objective.evaluate(start)
        zero = objective.evaluate(objective.zeros())
        penalty = Penalty(objective, coordinates)
        baseline = max(first.value, zero.value)
        return Course(objective, controls, coordinates, penalty, batches, first, baseline)

    @property
    def updates_per_epoch(self) -> int:
        """Held-out rows count, so that a later run on all rows looks at the same updates."""
        held_out = self.controls.validation
        rows = self.objective.blocks.rows + (held_out.rows if held_out else 0)
        return rows // self.controls.batch_size if self.batches else 1

    @property
    def period(self) -> int:
        """The most updates between two looks at all rows."""
        return max(self.updates_per_epoch, LEAST_PERIOD) if self.batches else 1

    @property
    def is_monotone(self) -> bool:
        """At a rate that suits it, every update of `gd` lowers the objective."""
        return self.controls.solver == "gd"


@dataclass(frozen=True)
class Pace:
    rate: float
    schedule: str
    updates: int
    """The most that a run may make."""

    def is_landing(self, done: int) -> bool:
        """Whether each batch's gradient is now corrected by that batch's error at the last look.

        RMSProp needs that. It divides a gradient by its own size, which mutes rare and extreme
        rows, so under noise it settles beside the optimum at any rate.
        """
        return done >= self._landing

    def next_look(self, done: int, period: int) -> int:
        landing = self._landing
        if done >= landing:
            landing = done + max((self.updates - landing) // LANDING_LOOKS, 1)
        return min(int(done * THINNING) + 1, (done // period + 1) * period, landing, self.updates)

    @property
    def _landing(self) -> int:
        lands = self.schedule == "cosine_svrg"
        return int((1 - LANDING_SHARE) * self.updates) if lands else self.updates


class Descent:
    """One run, which its owner advances from one look at all rows to the next."""

    def __init__(self, course: Course, pace: Pace) -> None:
        self._course = course
        self._pace = pace
        self._rule = RULES[course.controls.solver]
        self._schedule = SCHEDULES[pace.schedule]
        self._batches = course.batches.shuffled(course.controls.seed) if course.batches else None
        free = course.objective.free
        self._free = None if free.all() else free.astype(float)
        self._weights = course.coordinates.weights(course.start.theta)
        self._memory = Memory()
        self.updates = 0
        self.batch_loss: float | None = None

    @property
    def theta(self) -> Floats:
        return self._course.coordinates.theta(self._weights)

    def advance(self, point: Point, count: int, stop_loss: float | None) -> None:
        """Make `count` updates from `point`, which is the present one, or stop at a batch whose
        loss is under `stop_loss`. Without batches the count is always one."""
        objective, penalty = self._course.objective, self._course.penalty
        coordinates, loss = self._course.coordinates, objective.loss
        full_gradient = coordinates.gradient(point.gradient)
        if self._batches is None:
            self._update(full_gradient - penalty.excess_gradient(self._weights), None)
            return
        # A batch's noise would push weights off zero, so all rows decide which ones rest there.
        resting = penalty.best_at_zero(self._weights, full_gradient)
        anchor = self._weights if self._pace.is_landing(self.updates) else None
        loss_gradient = coordinates.gradient(point.gradient - objective.l2 * point.theta)
        last = self.updates + count - 1
        for batch in islice(self._batches, count):
            scores = batch.scores(self._weights)
            if stop_loss is not None or self.updates == last:
                losses, _ = loss.losses_and_residuals(scores, batch.labels)
                mean_loss = losses @ batch.shares / batch.shares.sum()
                self.batch_loss = float(mean_loss) + penalty.value(self._weights)
                if stop_loss is not None and self.batch_loss < stop_loss:
                    return
            residuals, gradient = batch.residuals(scores, loss), penalty.gradient(self._weights)
            if anchor is not None:
                residuals -= batch.residuals(batch.scores(anchor), loss)
                gradient += loss_gradient
            gradient += batch.design.gradient(residuals * batch.shares)
            self._update(gradient, resting)

    def _update(self, gradient: Floats, resting: Flags | None) -> None:
        course, pace = self._course, self._pace
        self.updates += 1
        if self._free is not None:
            gradient *= self._free
        rate = pace.rate * self._schedule(self.updates, pace.updates)
        direction, gain, self._memory = self._rule(
            gradient, self._memory, self.updates, course.controls
        )
        self._weights = self._weights - rate * direction
        if course.penalty.is_proximal:
            self._weights = course.penalty.shrink(self._weights, rate * gain)
            if resting is not None:
                self._weights[resting] = 0.0
