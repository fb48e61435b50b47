"""Choose the probability from which a row is labelled positive."""

import numpy as np

from logitd.core.arrays import Floats, Integers
from logitd.core.metrics.ranking import Ranking, precision
from logitd.schemas.base import Notice
from logitd.schemas.params.values import (
    DEFAULT_THRESHOLD,
    CostRule,
    PrecisionRule,
    RecallRule,
    ThresholdRule,
)

# Sums of weights round, and 9 of 10 must still meet a goal of 0.9.
_SLACK = 1e-12
FEWEST_HITS = 10


def tune_threshold(
    rule: ThresholdRule, labels: Integers, probabilities: Floats, weights: Floats | None
) -> tuple[float, Notice | None]:
    """The best threshold by `rule` on held-out rows, with a warning if the rule cannot be met."""
    ranking = Ranking.of(labels == 1, probabilities, weights)
    if not (ranking.positives.total and ranking.negatives.total):
        return DEFAULT_THRESHOLD, _unmet(
            f"The held-out rows lack one of the classes, so the threshold stays at "
            f"{DEFAULT_THRESHOLD}. Add rows, or give `threshold` as a number."
        )
    # Lowering a threshold helps only when it takes in another positive row.
    candidates = np.unique(ranking.positives.probabilities)
    true, false = ranking.counts(candidates)
    missed = ranking.positives.total - true
    precisions, recalls = precision(true, false), true / ranking.positives.total
    notice = None
    match rule:
        case PrecisionRule(precision=goal) if precisions.max() < goal - _SLACK:
            merit = precisions
            notice = _unmet(
                f"No threshold reaches precision {goal:g} on held-out rows. The one chosen comes "
                f"closest, with precision {precisions.max():.3g} at recall "
                f"{recalls[precisions.argmax()]:.3g}. Ask for less, or add better features."
            )
        case PrecisionRule(precision=goal):
            merit = np.where(precisions >= goal - _SLACK, recalls, -1.0)
            notice = _met_by_few(ranking, float(candidates[merit.argmax()]), goal)
        case RecallRule(recall=goal):
            merit = np.where(recalls >= goal - _SLACK, precisions, -1.0)
        case CostRule(cost=cost):
            # As shares of the larger cost, which cannot overflow.
            fp, fn = np.array([cost.fp, cost.fn]) / max(cost.fp, cost.fn)
            merit = -(fp * false + fn * missed)
            if fn * ranking.positives.total < -merit.max():
                return 1.0, _unmet(
                    "At these costs it is cheapest to label no row positive, so the threshold "
                    "is 1. Check the costs, or add better features."
                )
        case "f1":
            merit = 2 * true / (2 * true + false + missed)
    return _halfway_down(ranking, float(candidates[merit.argmax()])), notice


def _met_by_few(ranking: Ranking, threshold: float, goal: float) -> Notice | None:
    """The very top of any ranking is all positive now and then."""
    positives = ranking.positives
    taken = positives.probabilities >= threshold
    rows, weight = int(taken.sum()), float(positives.at_least(np.array([threshold]))[0])
    if max(rows, weight) >= FEWEST_HITS or weight >= positives.total / 2:
        return None
    return _unmet(
        f"Precision {goal:g} is reached only at recall {weight / positives.total:.3g}, on {rows} "
        "of the held-out rows, which may well be chance. Ask for less, or add better features."
    )


def _halfway_down(ranking: Ranking, threshold: float) -> float:
    """Move halfway to the next lower probability: the same labels, and a margin for new rows."""
    lower = max(
        float(side.probabilities[side.probabilities < threshold].max(initial=0.0))
        for side in (ranking.positives, ranking.negatives)
    )
    middle = (lower + threshold) / 2
    return middle if middle > lower else threshold


def _unmet(detail: str) -> Notice:
    return Notice(code="threshold_unmet", detail=detail)
