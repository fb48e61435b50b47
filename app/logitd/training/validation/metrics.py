"""The threshold from which a row is labelled positive, and the metrics that follow from it."""

import numpy as np
from scipy.special import expit

from logitd.core.arrays import Floats
from logitd.core.metrics.metrics import measure
from logitd.core.metrics.thresholds import tune_threshold
from logitd.model.model import Model
from logitd.model.prediction.links import decide
from logitd.schemas.base import Notice
from logitd.schemas.params import DEFAULT_THRESHOLD
from logitd.schemas.statistics import CurveSets, MetricSets
from logitd.training.fitting.fit import Fitted
from logitd.training.validation.held_out import HeldOut


def choose_threshold(final: Fitted, held_out: HeldOut | None) -> tuple[float | None, list[Notice]]:
    rule = final.params.threshold
    if isinstance(rule, float):
        return rule if len(final.classes) == 2 else None, []
    if held_out is None:
        detail = (
            f"No rows could be held out to tune the threshold on, so it stays at "
            f"{DEFAULT_THRESHOLD}. Add rows, or give `threshold` as a number."
        )
        return DEFAULT_THRESHOLD, [Notice(code="threshold_unmet", detail=detail)]
    probabilities = expit(held_out.weighted_scores[0])
    threshold, unmet = tune_threshold(rule, held_out.labels, probabilities, held_out.weights)
    return threshold, [unmet] if unmet else []


def measure_sets(
    model: Model, final: Fitted, scores: Floats, held_out: HeldOut | None
) -> tuple[MetricSets, CurveSets]:
    """`scores` are the model's, over the rows that it was fitted to."""
    predicted = decide(scores, model.threshold, model.decision_shift)
    train, train_curves = measure(final.labels, scores, predicted, final.weights, model.classes)
    validation = curves = None
    if held_out is not None:
        predicted = decide(held_out.weighted_scores, model.threshold)
        validation, curves = measure(
            held_out.labels, held_out.scores, predicted, held_out.weights, model.classes
        )
        validation.rows = int(np.count_nonzero(np.bincount(held_out.rows)))
    return (
        MetricSets(train=train, validation=validation),
        CurveSets(train=train_curves, validation=curves),
    )
