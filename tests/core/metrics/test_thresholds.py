import numpy as np
import pytest

from logitd.core.metrics.thresholds import tune_threshold
from logitd.schemas.params.values import CostRule, Costs, PrecisionRule, RecallRule

RANDOM = np.random.default_rng(0)
PROBABILITIES = RANDOM.random(400).round(2) * 0.9
LABELS = (RANDOM.random(400) < PROBABILITIES).astype(int)
WEIGHTS = RANDOM.integers(0, 4, 400).astype(float)


def merit(rule, threshold):
    called = threshold <= PROBABILITIES
    true, false = WEIGHTS @ (called & (LABELS == 1)), WEIGHTS @ (called & (LABELS == 0))
    missed = WEIGHTS @ LABELS - true
    precision, recall = true / max(true + false, 1), true / (true + missed)
    match rule:
        case PrecisionRule():
            return recall if precision >= rule.precision else -1
        case RecallRule():
            return precision if recall >= rule.recall else -1
        case CostRule():
            return -rule.cost.fp * false - rule.cost.fn * missed
    return 2 * true / (2 * true + false + missed)


@pytest.mark.parametrize(
    "rule",
    [
        "f1",
        PrecisionRule(precision=0.7),
        RecallRule(recall=0.9),
        RecallRule(recall=1),
        CostRule(cost=Costs(fp=1, fn=5)),
    ],
)
def test_no_threshold_beats_the_tuned_one(rule):
    threshold, notice = tune_threshold(rule, LABELS, PROBABILITIES, WEIGHTS)
    assert notice is None
    assert merit(rule, threshold) == max(merit(rule, other) for other in set(PROBABILITIES))


def test_the_threshold_lies_midway_between_separated_classes():
    found = tune_threshold("f1", np.array([0, 0, 1, 1]), np.array([0, 0.25, 0.75, 1]), None)
    assert found == (0.5, None)


@pytest.mark.parametrize(
    ("rule", "labels", "expected", "words"),
    [
        (PrecisionRule(precision=0.9), [0, 1, 1, 0], 0.3, "precision 0.667"),
        (CostRule(cost=Costs(fp=1e308, fn=1)), [0, 1, 1, 0], 1, "no row positive"),
        ("f1", [0, 0, 0, 0], 0.5, "lack one of the classes"),
    ],
)
def test_a_rule_that_cannot_be_met_says_so(rule, labels, expected, words):
    threshold, notice = tune_threshold(rule, np.array(labels), np.array([0.2, 0.4, 0.6, 0.8]), None)
    assert threshold == pytest.approx(expected)
    assert notice.code == "threshold_unmet"
    assert words in notice.detail


@pytest.mark.parametrize(("top", "warned"), [(2, True), (12, False)])
def test_a_precision_that_only_a_few_rows_reach_gets_a_warning(top, warned):
    labels = np.array([1, 0] * 100 + [1] * top)
    probabilities = np.linspace(0.1, 0.9, len(labels))
    threshold, notice = tune_threshold(PrecisionRule(precision=1), labels, probabilities, None)
    assert np.count_nonzero(probabilities >= threshold) == top
    assert (notice is not None) == warned
