"""The first-order solvers as `solve` calls them: defaults, the rate, and the verdict."""

import math
from dataclasses import replace

from logitd.core.arrays import Floats
from logitd.core.curve import Curve
from logitd.core.objective.objective import Objective
from logitd.core.problem import Controls, Solution
from logitd.core.solvers.first_order.convergence import has_converged
from logitd.core.solvers.first_order.loop import Setup
from logitd.core.solvers.first_order.rate_search import best_rate
from logitd.core.solvers.first_order.run import StoppingRule, run
from logitd.core.solvers.first_order.schedules import Schedule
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


def first_order(objective: Objective, controls: Controls, start: Floats, curve: Curve) -> Solution:
    setup = Setup(objective, controls, start)
    max_iter = controls.max_iter or _default_updates(setup)
    tol = DEFAULT_TOL if controls.tol is None else controls.tol
    rate = None if isinstance(controls.learning_rate, str) else controls.learning_rate
    name = controls.schedule or (_tuned_schedule(setup) if rate is None else "constant")
    rate = rate or best_rate(setup, Schedule(math.inf, name, max_iter), tol, curve)
    if rate is None:
        raise Refusal("diverged", f"Solver '{controls.solver}' diverged at every rate. {_REMEDY}")

    # Told by its value, so that the parameters which a model echoes give that model again.
    is_default = tol == DEFAULT_TOL
    stays_noisy = setup.batches is not None and not name.startswith("cosine")
    stopping = StoppingRule(
        None if is_default and controls.stop_loss is not None else tol,
        DEFAULT_AIM if is_default and not stays_noisy else math.inf,
        math.inf if setup.batches else AIMED_PASSES,
        controls.stop_loss,
        controls.patience,
        controls.validation,
    )
    schedule = Schedule(rate, name, max_iter)
    result = run(setup, schedule, stopping, curve)
    if result.reason == "diverged":
        working = best_rate(setup, schedule, tol, curve)
        advice = f"A `learning_rate` of {working:g} works in a trial run." if working else _REMEDY
        raise Refusal(
            "diverged",
            f"Solver '{controls.solver}' diverged at a learning rate of {rate:g}: the objective "
            f"went from {setup.start.value:.3g} to {result.point.value:.3g} in "
            f"{result.updates} updates. {advice}",
        )
    converged = result.reason == "converged" or has_converged(objective, result.point, tol)
    reason = "converged" if converged and result.reason == "max_iter" else result.reason
    found = objective.solution(result.point, controls.solver, reason, result.updates, max_iter, tol)
    return replace(found, converged=converged, learning_rate=rate, schedule=name)


def _tuned_schedule(setup: Setup) -> str:
    """The plain rule, wherever that can reach the optimum."""
    controls = setup.controls
    # A cosine spans `max_iter`, which a run with patience is not meant to reach.
    if setup.is_monotone or controls.patience is not None:
        return "constant"
    noisy = controls.solver == "rmsprop" or controls.batch_size < SMALL_BATCH
    return "cosine" if not setup.batches else "cosine_svrg" if noisy else "cosine_restarts"


def _default_updates(setup: Setup) -> int:
    """More for small batches, which are noisier, and enough to see a long table a few times."""
    epoch = setup.updates_per_epoch
    return max(DEFAULT_UPDATES, min(30 * epoch, 5 * DEFAULT_UPDATES), 3 * epoch)
