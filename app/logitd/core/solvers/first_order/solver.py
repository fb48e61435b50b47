"""The first-order solvers as `solve` calls them: defaults, the rate, and the verdict."""

import math

import numpy as np

from logitd.core.arrays import Floats
from logitd.core.curve import Curve
from logitd.core.objective.objective import Objective
from logitd.core.problem import Controls, Run
from logitd.core.solvers.first_order.descent import Course, Pace
from logitd.core.solvers.first_order.ladder import best_rate
from logitd.core.solvers.first_order.optimality import is_optimal
from logitd.core.solvers.first_order.run import Goal, run
from logitd.errors import Refusal

DEFAULT_TOL = 3e-3
DEFAULT_UPDATES = 20_000
# The default `tol` allows for the noise of batches. A run that can do better goes on to this.
DEFAULT_AIM = 1e-4
# But not for more updates than this if each is a pass over all rows.
AIMED_PASSES = 1000
# With fewer rows in a batch, a falling rate alone leaves the gradient above the default `tol`.
SMALL_BATCH = 32
_REMEDY = "Leave `standardize` on, or use solver 'auto', which needs no learning rate."


# An overflow shows in the objective, where it is reported as divergence.
@np.errstate(over="ignore", invalid="ignore")
def first_order(objective: Objective, controls: Controls, start: Floats, curve: Curve) -> Run:
    course = Course.of(objective, controls, start)
    max_iter = controls.max_iter or _default_updates(course)
    tol = DEFAULT_TOL if controls.tol is None else controls.tol
    rate = None if isinstance(controls.learning_rate, str) else controls.learning_rate
    schedule = controls.schedule or (_tuned_schedule(course) if rate is None else "constant")
    rate = rate or best_rate(course, Pace(math.inf, schedule, max_iter), tol, curve)
    if rate is None:
        raise Refusal("diverged", f"Solver '{controls.solver}' diverged at every rate. {_REMEDY}")

    # Told by its value, so that the parameters which a model echoes give that model again.
    is_default = tol == DEFAULT_TOL
    stays_noisy = course.batches is not None and not schedule.startswith("cosine")
    goal = Goal(
        None if is_default and controls.stop_loss is not None else tol,
        DEFAULT_AIM if is_default and not stays_noisy else math.inf,
        math.inf if course.batches else AIMED_PASSES,
        controls.stop_loss,
        controls.patience,
        controls.validation,
    )
    pace = Pace(rate, schedule, max_iter)
    outcome = run(course, pace, goal, curve)
    if outcome.reason == "diverged":
        working = best_rate(course, pace, tol, curve)
        advice = f"A `learning_rate` of {working:g} works in a trial run." if working else _REMEDY
        raise Refusal(
            "diverged",
            f"Solver '{controls.solver}' diverged at a learning rate of {rate:g}: the objective "
            f"went from {course.start.value:.3g} to {outcome.point.value:.3g} in "
            f"{outcome.updates} updates. {advice}",
        )
    converged = outcome.reason == "converged" or is_optimal(objective, outcome.point, tol)
    return Run(
        controls.solver,
        outcome.point.theta,
        converged,
        "converged" if converged and outcome.reason == "max_iter" else outcome.reason,
        outcome.updates,
        max_iter,
        tol,
        learning_rate=rate,
        schedule=schedule,
    )


def _tuned_schedule(course: Course) -> str:
    """The plain rule, wherever that can reach the optimum."""
    controls = course.controls
    # A cosine spans `max_iter`, which a run with patience is not meant to reach.
    if course.is_monotone or controls.patience is not None:
        return "constant"
    noisy = controls.solver == "rmsprop" or controls.batch_size < SMALL_BATCH
    return "cosine_svrg" if course.batches and noisy else "cosine"


def _default_updates(course: Course) -> int:
    """More for small batches, which are noisier, and enough to see a long table a few times."""
    epoch = course.updates_per_epoch
    return max(DEFAULT_UPDATES, min(30 * epoch, 5 * DEFAULT_UPDATES), 3 * epoch)
