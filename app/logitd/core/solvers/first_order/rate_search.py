"""`learning_rate: auto`: a short run at each of 0.001, 0.003, 0.01 ... and the best of them."""

from logitd.core.curve import Curve
from logitd.core.solvers.first_order.loop import Schedule, Setup
from logitd.core.solvers.first_order.run import RunResult, StoppingRule, run

# Rate 0 is 0.001. The lower ones are for raw columns in large units, and for heavy penalties.
GRID = range(-60, 13)
# The search upwards ends after this many rates in a row that are no better.
MOST_WORSE = 2
TRIAL_POINTS = 40
BATCH_UPDATES, FULL_UPDATES = 1000, 100


def best_rate(setup: Setup, limits: Schedule, tol: float, curve: Curve) -> float | None:
    """Of the rates under that of `limits`; None if all diverge. The trials are added to `curve`."""
    updates = min(limits.updates, BATCH_UPDATES if setup.batches else FULL_UPDATES)
    # Trials with batches are compared at their ends, where the noise has died down.
    stopping = StoppingRule(None if setup.batches else tol, tol / 10)
    # The correction would hide how noisy a rate is.
    name = limits.name.removesuffix("_svrg")
    results: dict[int, RunResult] = {}

    def attempt(index: int) -> int:
        trial = Curve(TRIAL_POINTS)
        results[index] = run(setup, Schedule(_rate(index), name, updates), stopping, trial)
        curve.add_trial(_rate(index), results[index].reason == "diverged", trial)
        return min(results, key=lambda tried: _rank(results[tried]))

    top = max((index for index in GRID if _rate(index) < limits.rate), default=GRID.start)
    for index in range(min(top, 0), top + 1):
        best = attempt(index)
        if index - best >= MOST_WORSE:
            break
    while (lowest := min(results)) - 1 in GRID and (best == lowest or not results[best].steady):
        best = attempt(lowest - 1)
    return None if results[best].reason == "diverged" else _rate(best)


def _rate(index: int) -> float:
    return float(f"{3 if index % 2 else 1}e{index // 2 - 3}")


def _rank(result: RunResult) -> tuple[bool, bool, int, float]:
    """Lower is better. Only a run that converges makes fewer updates than the rest."""
    if result.reason == "diverged":
        return True, True, 0, 0.0
    return False, not result.steady, result.updates, result.point.value
