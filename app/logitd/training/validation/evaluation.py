"""A stored model's metrics on new labelled rows."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from logitd.core.arrays import Floats, Integers
from logitd.core.metrics.metrics import measure
from logitd.errors import Refusal
from logitd.model.columns.frame import Frame
from logitd.model.columns.levels import Levels, level_index
from logitd.model.features.base import WarningCode
from logitd.model.model import Model
from logitd.model.prediction.files import labelled_frames
from logitd.model.prediction.links import decide
from logitd.model.prediction.notices import warning_notice
from logitd.schemas.base import Notice
from logitd.schemas.datasets import ReadOptions
from logitd.schemas.limits import Limits
from logitd.schemas.statistics import Evaluation
from logitd.tables.cells.cells import quoted
from logitd.training.inputs.outcomes import check_weights, leave_out

MISSING, UNSEEN = -1, -2


@dataclass(frozen=True)
class _Scored:
    labels: Integers
    scores: Floats
    weights: Floats
    left_out: Counter[str]
    warnings: Counter[tuple[WarningCode, str]]


def evaluate(model: Model, source: Path, options: ReadOptions, limits: Limits) -> Evaluation:
    """Rows count by the model's column of weights, if the file has it."""
    parts = [_score(model, *each) for each in labelled_frames(model, source, options, limits)]
    labels = np.concatenate([part.labels for part in parts])
    if not len(labels):
        detail = f"No row has a value in {quoted(model.target.name)} to compare predictions with."
        raise Refusal("invalid_target", detail, column=model.target.name)
    scores = np.concatenate([part.scores for part in parts], axis=1)
    weights = np.concatenate([part.weights for part in parts]) if model.weights else None
    predicted = decide(model.family, scores, model.threshold, model.decision_shift)
    metrics, curves = measure(labels, scores, predicted, weights, model.classes)
    left_out = sum((part.left_out for part in parts), Counter[str]())
    warnings = _warnings(model, parts)
    return Evaluation(**dict(metrics), rows_left_out=left_out, warnings=warnings, curves=curves)


def _warnings(model: Model, parts: list[_Scored]) -> list[Notice]:
    """A few rows out of range are to be expected, and are scored as they are."""
    features = {feature.spec.name: feature for feature in model.encoder.features}
    counts = sum((part.warnings for part in parts), Counter[tuple[WarningCode, str]]())
    warnings = []
    for (code, name), count in counts.items():
        if code != "out_of_range":
            warnings.append(warning := Notice(**warning_notice(code, features[name])))
            warning.detail += f" That holds for {count:,} of the rows."
    return warnings


def _score(model: Model, frame: Frame, first_row: int) -> _Scored:
    labels = _labels(model, frame.columns[model.target.name], first_row)
    weights = np.ones(frame.rows)
    if model.weights and model.weights.name in frame.columns:
        weights = frame.columns[model.weights.name]
        check_weights(weights, labels != MISSING, model.weights.name, first_row)
    used, left_out = leave_out({"no_target": labels == MISSING, "zero_weight": weights == 0})
    scores, warnings = model.scores_with_warnings(frame, first_row)
    counts = Counter({warning: int(rows[used].sum()) for warning, rows in warnings.items()})
    return _Scored(labels[used], scores[:, used], weights[used], Counter(left_out), counts)


def _labels(model: Model, cells: Levels, first_row: int) -> Integers:
    labels = cells.recode(level_index(model.classes, model.target.spelling), MISSING, UNSEEN)
    if (unseen := labels == UNSEEN).any():
        index, column = int(unseen.argmax()), model.target.name
        detail = (
            f"Row {first_row + index + 1} has {quoted(cells.levels[cells.codes[index]])} in "
            f"{quoted(column)}, and the model's classes are {quoted(list(model.classes))}. "
            "Correct it, or leave it empty to skip the row."
        )
        raise Refusal("invalid_cell", detail, first_row + index + 1, column)
    return labels
