"""How scores become labels, and the metrics that follow from that."""

from dataclasses import dataclass

from scipy.special import expit

from logitd.core.arrays import Flags, Floats, Integers
from logitd.core.metrics import measure
from logitd.core.thresholds import tune_threshold
from logitd.model.links import decide
from logitd.schemas.base import Notice
from logitd.schemas.params import DEFAULT_THRESHOLD
from logitd.schemas.statistics import ClassCurves, CurveSets, Metrics, MetricSets
from logitd.training.data import Data, selected
from logitd.training.design import Estimate
from logitd.training.validation import HeldOut

Measured = tuple[Metrics, dict[str, ClassCurves]]


@dataclass(frozen=True)
class Decision:
    threshold: float | None
    shift: Floats | None
    """Added to the scores first, so that labels are those of the fit with class weights."""
    warnings: list[Notice]


def choose_decision(data: Data, estimate: Estimate, held_out: HeldOut | None) -> Decision:
    rule, outcomes = data.params.threshold, data.outcomes
    shift = None if data.params.class_weight is None else -estimate.shift
    if isinstance(rule, float):
        return Decision(rule if len(outcomes.classes) == 2 else None, shift, [])
    if held_out is None:
        detail = (
            f"No rows could be held out to tune the threshold on, so it stays at "
            f"{DEFAULT_THRESHOLD}. Add rows, or give `threshold` as a number."
        )
        return Decision(DEFAULT_THRESHOLD, shift, [Notice(code="threshold_unmet", detail=detail)])
    labels, weights = outcomes.labels[held_out.rows], selected(outcomes.weights, held_out.rows)
    threshold, unmet = tune_threshold(rule, labels, expit(held_out.scores[0]), weights)
    return Decision(threshold, None, [unmet] if unmet else [])


def measure_sets(
    data: Data, decision: Decision, scores: Floats, held_out: HeldOut | None
) -> tuple[MetricSets, CurveSets]:
    """`scores` are the model's, over the rows used."""
    outcomes = data.outcomes

    def measured(rows: Flags | Integers, reported: Floats, labelled: Floats) -> Measured:
        predicted = decide(labelled, decision.threshold)
        weights = selected(outcomes.weights, rows)
        return measure(outcomes.labels[rows], reported, predicted, weights, outcomes.classes)

    shift = decision.shift
    train = measured(outcomes.used, scores, scores if shift is None else scores + shift[:, None])
    validation: Measured | tuple[None, None] = (None, None)
    if held_out is not None:
        labelled = held_out.scores if shift is None else held_out.weighted_scores
        validation = measured(held_out.rows, held_out.scores, labelled)
    return (
        MetricSets(train=train[0], validation=validation[0]),
        CurveSets(train=train[1], validation=validation[1]),
    )
