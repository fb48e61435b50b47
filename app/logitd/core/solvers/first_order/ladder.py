"""`learning_rate: auto`: a short run at each of 0.001, 0.003, 0.01 ... and the best of them."""

from logitd.core.curve import Curve
from logitd.core.solvers.first_order.descent import Course, Pace
from logitd.core.solvers.first_order.run import Goal, Outcome, run

# Rung 0 is 0.001. The lower ones are for raw columns in large units, and for heavy penalties.
RUNGS = range(-60, 13)
# The climb ends after this many rungs in a row that are no better.
SETBACKS = 2
TRIAL_POINTS = 40
BATCH_UPDATES, FULL_UPDATES = 1000, 100


def best_rate(course: Course, limits: Pace, tol: float, curve: Curve) -> float | None:
    """Of the rates under that of `limits`; None if all diverge. The trials are added to `curve`."""
    updates = min(limits.updates, BATCH_UPDATES if course.batches else FULL_UPDATES)
    # Trials with batches are compared at their ends, where the noise has died down.
    goal = Goal(None if course.batches else tol, tol / 10)
    # The correction would hide how noisy a rate is.
    schedule = limits.schedule.removesuffix("_svrg")
    outcomes: dict[int, Outcome] = {}

    def attempt(rung: int) -> int:
        trial = Curve(TRIAL_POINTS)
        outcomes[rung] = run(course, Pace(_rate(rung), schedule, updates), goal, trial)
        curve.add_trial(_rate(rung), outcomes[rung].reason == "diverged", trial)
        return min(outcomes, key=lambda tried: _rank(outcomes[tried]))

    top = max((rung for rung in RUNGS if _rate(rung) < limits.rate), default=RUNGS.start)
    for rung in range(min(top, 0), top + 1):
        best = attempt(rung)
        if rung - best >= SETBACKS:
            break
    while (lowest := min(outcomes)) - 1 in RUNGS and (best == lowest or not outcomes[best].steady):
        best = attempt(lowest - 1)
    return None if outcomes[best].reason == "diverged" else _rate(best)


def _rate(rung: int) -> float:
    return float(f"{3 if rung % 2 else 1}e{rung // 2 - 3}")


def _rank(outcome: Outcome) -> tuple[bool, bool, int, float]:
    """Lower is better. Only a run that converges makes fewer updates than the rest."""
    if outcome.reason == "diverged":
        return True, True, 0, 0.0
    return False, not outcome.steady, outcome.updates, outcome.point.value
