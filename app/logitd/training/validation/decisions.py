"""How scores become labels, and the metrics that follow from that."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from logitd.core.arrays import Floats
from logitd.core.metrics.metrics import measure
from logitd.core.metrics.thresholds import tune_threshold
from logitd.model.prediction.links import decide
from logitd.schemas.base import Notice
from logitd.schemas.params import DEFAULT_THRESHOLD
from logitd.schemas.statistics import ClassCurves, CurveSets, Metrics, MetricSets
from logitd.training.fitting.design import Estimate
from logitd.training.inputs.data import Data
from logitd.training.validation.validation import HeldOut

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
    labels, weights = outcomes.labels[held_out.rows], held_out.weights
    threshold, unmet = tune_threshold(rule, labels, expit(held_out.weighted_scores[0]), weights)
    return Decision(threshold, shift, [unmet] if unmet else [])


def measure_sets(
    data: Data, decision: Decision, scores: Floats, held_out: HeldOut | None
) -> tuple[MetricSets, CurveSets]:
    """`scores` are the model's, over the rows used."""
    outcomes = data.outcomes
    labels, weights = outcomes.labels[outcomes.used], outcomes.everything.own_weights
    predicted = decide(scores, decision.threshold, decision.shift)
    train = measure(labels, scores, predicted, weights, outcomes.classes)
    validation: Measured | tuple[None, None] = (None, None)
    if held_out is not None:
        labels, weights = outcomes.labels[held_out.rows], held_out.weights
        predicted = decide(held_out.weighted_scores, decision.threshold)
        validation = measure(labels, held_out.scores, predicted, weights, outcomes.classes)
        validation[0].rows = int(np.count_nonzero(np.bincount(held_out.rows)))
    return (
        MetricSets(train=train[0], validation=validation[0]),
        CurveSets(train=train[1], validation=validation[1]),
    )
