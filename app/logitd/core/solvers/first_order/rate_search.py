"""`learning_rate: auto`: short runs at neighbouring rates of ... 0.1, 0.3, 1 ... and the best."""

from logitd.core.curve import Curve
from logitd.core.solvers.first_order.loop import Setup
from logitd.core.solvers.first_order.run import RunResult, StoppingRule, run
from logitd.core.solvers.first_order.schedules import Schedule

# Rate 0 is 1. The lowest ones are for raw columns in large units, and for heavy penalties.
GRID = range(-66, 7)
# The search starts at 1, or at 0.1 for the rules that amplify a gradient.
FIRST, FIRST_AMPLIFIED = 0, -2
TRIAL_POINTS = 40
TRIAL_THINNING = 3.0
FULL_UPDATES = 100
# A trial with batches sees this many rows, within these bounds on its updates.
TRIAL_ROWS, FEWEST_UPDATES, MOST_UPDATES = 32_000, 250, 1000


def best_rate(setup: Setup, limits: Schedule, tol: float, curve: Curve) -> float | None:
    """Of the rates under that of `limits`; None if all diverge. The trials are added to `curve`."""
    batches = min(max(TRIAL_ROWS // setup.controls.batch_size, FEWEST_UPDATES), MOST_UPDATES)
    updates = min(limits.updates, batches if setup.batches else FULL_UPDATES)
    # Trials with batches are compared at their ends, where the noise has died down.
    stopping = StoppingRule(None if setup.batches else tol, tol / 10)
    # A trial is one cycle, and SVRG would hide how noisy a rate is.
    name = "cosine" if limits.name.startswith("cosine") else limits.name
    results: dict[int, RunResult] = {}

    def attempt(index: int) -> int:
        trial = Curve(TRIAL_POINTS)
        schedule = Schedule(_rate(index), name, updates, TRIAL_THINNING)
        results[index] = run(setup, schedule, stopping, trial)
        curve.add_trial(_rate(index), results[index].reason == "diverged", trial)
        return min(results, key=lambda tried: _rank(results[tried]))

    top = max((index for index in GRID if _rate(index) < limits.rate), default=GRID.start)
    first = FIRST if setup.controls.solver in ("gd", "sgd") else FIRST_AMPLIFIED
    for index in range(min(top, first), top + 1):
        if (best := attempt(index)) != index or not results[best].steady:
            break
    while (lowest := min(results)) - 1 in GRID and (best == lowest or not results[best].steady):
        best = attempt(lowest - 1)
    return None if results[best].reason == "diverged" else _rate(best)


def _rate(index: int) -> float:
    return float(f"{3 if index % 2 else 1}e{index // 2}")


def _rank(result: RunResult) -> tuple[bool, bool, int, float]:
    """Lower is better. Only a run that converges makes fewer updates than the rest."""
    if result.reason == "diverged":
        return True, True, 0, 0.0
    return False, not result.steady, result.updates, result.point.value
