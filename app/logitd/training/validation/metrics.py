"""A new model's metrics, on the rows that it was fitted to and on held-out rows."""

import numpy as np

from logitd.core.arrays import Floats, Integers
from logitd.core.metrics.metrics import measure
from logitd.model.model import Model
from logitd.model.prediction.links import decide
from logitd.schemas.base import Notice
from logitd.schemas.reports.statistics import CurveSets, Metrics, MetricSets
from logitd.training.fitting.fit import Fitted
from logitd.training.inputs.spill import row_chunks
from logitd.training.validation.held_out import HeldOut
from logitd.training.validation.thresholds import split_thresholds


def measure_sets(
    model: Model, final: Fitted, scores: Floats, held_out: HeldOut | None
) -> tuple[MetricSets, CurveSets]:
    """`scores` are the model's, over the rows that it was fitted to."""
    predicted: Integers | float | None = model.threshold
    if predicted is None or model.decision_shift is not None:
        predicted = _decide(model, scores, model.threshold, model.decision_shift)
    # The solver knows the loss, unless it fitted only some of the rows, or by other weights.
    is_known = final.class_weights is None and final.params.patience is None
    loss = -final.solution.log_likelihood if is_known else None
    train, train_curves = measure(
        final.labels, scores, predicted, final.weights, model.classes, model.family, loss
    )
    outcomes, validation, curves = final.data.outcomes, None, None
    train.rows = outcomes.rows_of_table(final.selection.rows)
    if held_out is not None:
        splits = zip(
            held_out.spans, split_thresholds(final, held_out), held_out.shifts, strict=True
        )
        predicted = np.concatenate(
            [_decide(model, held_out.scores[:, span], cut, -shift) for span, cut, shift in splits]
        )
        validation, curves = measure(
            held_out.labels,
            held_out.scores,
            predicted,
            held_out.weights,
            model.classes,
            model.family,
        )
        validation.rows = outcomes.rows_of_table(
            np.any([s.test.rows for s in final.data.splits], axis=0)
        )
    return (
        MetricSets(train=train, validation=validation),
        CurveSets(train=train_curves, validation=curves),
    )


def _decide(
    model: Model, scores: Floats, threshold: float | None, shift: Floats | None
) -> Integers:
    chunks = (decide(model.family, scores[:, at], threshold, shift) for at in row_chunks(scores))
    return np.concatenate([labels.astype(np.int32) for labels in chunks])


def no_skill(validation: Metrics | None) -> list[Notice]:
    loss, base = (validation.log_loss, validation.base_log_loss) if validation else (None, None)
    # Rows of one class alone have a base loss of zero, which nothing could beat.
    if loss is None or not base or loss <= base:
        return []
    detail = (
        f"On held-out rows the log loss is {loss:.4g}, and always answering the base rate gives "
        f"{base:.4g}, so the model predicts no better than that. Add rows or better features, or "
        "let `alpha: cv` choose a penalty."
    )
    return [Notice(code="no_skill", detail=detail)]
