"""A stored model's metrics on new labelled rows."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from logitd.core.arrays import Flags, Floats, Integers, Rows
from logitd.core.metrics.comparison import Observations
from logitd.core.metrics.metrics import measure
from logitd.errors import Refusal
from logitd.model.columns.frame import Frame
from logitd.model.columns.levels import Levels, level_index
from logitd.model.drift.report import drift_warnings
from logitd.model.drift.tally import Tally
from logitd.model.features.base import WarnedRows, WarningCode
from logitd.model.model import Model
from logitd.model.prediction.answers import decision_rule
from logitd.model.prediction.files import labelled_frames
from logitd.model.prediction.links import decide
from logitd.model.prediction.notices import warning_notice
from logitd.schemas.base import Notice
from logitd.schemas.bodies import EvaluateOptions
from logitd.schemas.datasets import CellFormat, ReadOptions
from logitd.schemas.limits import Limits
from logitd.schemas.predictions import PredictOptions
from logitd.schemas.reports.statistics import ClassCurves, Evaluation, Metrics
from logitd.tables.cells.cells import quoted
from logitd.training.inputs.outcomes import check_weights, leave_out
from logitd.training.inputs.spill import SCORES_SHARE, Spill, row_chunks, runs
from logitd.training.inputs.trials import Counts
from logitd.training.validation.against import Rival, class_order, compare
from logitd.training.validation.groups import Grouping, group_metrics

MISSING, UNSEEN = -1, -2
_NO_OPTIONS = EvaluateOptions()
_IN_MEMORY = Spill(Path())
_IDS = CellFormat(case_sensitive=True, verbatim=True)

_Batch = tuple[pa.RecordBatch, Frame, int]


@dataclass(frozen=True)
class _Scored:
    """A batch. The arrays after `used` hold only the rows that it marks."""

    counts: Floats | None
    """[2, n] for a model of trials: every row's target and trials."""
    used: Flags
    labels: Integers
    scores: Floats
    weights: Floats
    left_out: Counter[str]
    warnings: Counter[tuple[WarningCode, str]]


def evaluate(
    model: Model,
    source: Path,
    read: ReadOptions,
    limits: Limits,
    options: EvaluateOptions = _NO_OPTIONS,
    rival: Rival | None = None,
    spill: Spill = _IN_MEMORY,
) -> Evaluation:
    """Rows count by the model's column of weights, if the file has it.

    `rival` is the model that `options.against` refers to.
    """
    rule = decision_rule(model, PredictOptions(threshold=options.threshold))
    order = class_order(model, rival.model) if rival else []
    by = None if options.by is None else Grouping(options.by, _spelling(model, options.by, read))
    clusters = Grouping(rival.group_by, _IDS) if rival and rival.group_by else None
    parts, tally, room = [], Tally(model), SCORES_SHARE
    for batch, frame, first_row in _in_runs(labelled_frames(model, source, read, limits), model):
        part = _score(model, frame, first_row, tally)
        room -= part.scores.nbytes / spill.memory
        parts.append(part if room > 0 else spill.keep(part, 0))
        if by:
            by.read(batch, part.used, first_row)
            by.check_few()
        if clusters and clusters.column in batch.schema.names:
            clusters.read(batch, part.used, first_row)
    labels = np.concatenate([part.labels for part in parts])
    if not len(labels):
        detail = f"No row has a value in {quoted(model.target.name)} to compare predictions with."
        raise Refusal("invalid_target", detail, column=model.target.name)
    scores = _joined(spill, (part.scores for part in parts), model.family.score_count, len(labels))
    weights = np.concatenate([part.weights for part in parts])
    used, copies = np.concatenate([part.used for part in parts]), 1
    if model.trials:
        target, trials = np.hstack([part.counts for part in parts if part.counts is not None])
        names, copies = (model.target.name, model.trials.column.name), 2
        counts = Counts.of(target, trials, names, model.trials.as_shares)
        labels, weights = (each[np.tile(used, copies)] for each in counts.as_weighted_rows())
        scores = np.tile(scores, copies)
    chunks = [scores[:, at] for at in row_chunks(scores)]
    predicted = np.concatenate([decide(model.family, chunk, *rule) for chunk in chunks])

    def measured(rows: Rows) -> tuple[Metrics, dict[str, ClassCurves]]:
        if model.trials:
            rows = np.arange(len(labels)).reshape(copies, -1)[:, rows].ravel()
        own = weights[rows] if model.weights or model.trials else None
        chosen = scores
        if not isinstance(rows, slice):
            chosen = spill.empty_scores(len(scores), len(rows))
            scores.take(rows, axis=1, out=chosen, mode="clip")  # Other modes work on a copy.
        metrics, curves = measure(
            labels[rows], chosen, predicted[rows], own, model.classes, model.family
        )
        metrics.rows //= copies
        return metrics, curves

    metrics, curves = measured(slice(None))
    result = Evaluation(
        **dict(metrics),
        threshold=model.shown_threshold if options.threshold is None else options.threshold,
        rows_left_out=sum((part.left_out for part in parts), Counter[str]()),
        warnings=_warnings(model, parts) + drift_warnings(model, tally.counts()),
        curves=curves,
    )
    if by:
        result.groups = [group_metrics(value, measured(rows)[0]) for value, rows in by.groups()]
    if rival:
        frames = _in_runs(labelled_frames(rival.model, source, read, limits, model), model)
        others = (_score_used(rival.model, f, used[at : at + f.rows], at)[1] for _, f, at in frames)
        shares = (rival.model.family.probabilities(each)[order] for each in others)
        theirs = _joined(spill, shares, len(order), len(labels) // copies)
        theirs = np.tile(theirs, copies) if model.trials else theirs
        ours = _joined(spill, map(model.family.probabilities, chunks), len(order), len(labels))
        units = clusters.units() if clusters else None
        units = None if units is None else np.tile(units, copies)
        sample = Observations(labels, weights, rival.frequencies or model.trials is not None, units)
        result.against = compare(rival, sample, ours, theirs)
    return result


def _in_runs(batches: Iterable[_Batch], model: Model) -> Iterator[_Batch]:
    """With many classes, the scores of a batch are far larger than the batch."""
    for batch, frame, first_row in batches:
        for at in runs(len(model.classes), max(frame.rows, 1)):
            yield batch[at], frame.take(at), first_row + at.start


def _joined(spill: Spill, chunks: Iterable[Floats], classes: int, rows: int) -> Floats:
    """[classes, rows], from runs of the rows that need never be in memory together."""
    joined, start = spill.empty_scores(classes, rows), 0
    for chunk in chunks:
        joined[:, start : start + chunk.shape[1]] = chunk
        start += chunk.shape[1]
    return joined


def _spelling(model: Model, column: str, read: ReadOptions) -> CellFormat:
    """A column of levels that the model knows is grouped as the model reads it."""
    for spec in (*model.specs, model.target):
        if spec.name == column and spec.type == "categorical":
            return spec.spelling
    return CellFormat(
        na_values=tuple(read.na_values or ()), case_sensitive=bool(read.case_sensitive)
    )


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


def _score(model: Model, frame: Frame, first_row: int, tally: Tally) -> _Scored:
    target, weights, counts = frame.columns[model.target.name], np.ones(frame.rows), None
    if model.trials:  # Whether its target holds shares or counts is decided over all the batches.
        counts = np.array([target, frame.columns[model.trials.column.name]])
        labels = np.where(np.isnan(target), MISSING, 0)
    else:
        labels = target.recode(level_index(model.classes, model.target.spelling), MISSING, UNSEEN)
    if model.weights and model.weights.name in frame.columns:
        weights = frame.columns[model.weights.name]
        check_weights(weights, labels != MISSING, model.weights.name, first_row)
    reasons = {"no_target": labels == MISSING, "zero_weight": weights == 0}
    used, left_out = leave_out(reasons | ({} if counts is None else {"no_trials": counts[1] == 0}))
    _refuse_unseen(model, target, (labels == UNSEEN) & used, first_row)
    kept, scores, warnings = _score_used(model, frame, used, first_row)
    tally.add_scores(kept, scores)
    warned = Counter({warning: int(rows.sum()) for warning, rows in warnings.items()})
    return _Scored(counts, used, labels[used], scores, weights[used], Counter(left_out), warned)


def _score_used(
    model: Model, frame: Frame, used: Flags, first_row: int
) -> tuple[Frame, Floats, WarnedRows]:
    """A row that is left out need not have a score, as in training."""
    places = np.flatnonzero(used)
    kept = frame if used.all() else frame.take(places)
    try:
        return kept, *model.scores_with_warnings(kept)
    except Refusal as refusal:
        # Alone and in its place, the row is refused under its number in the file.
        at = int(places[(refusal.row or 1) - 1])
        model.scores(frame.take(slice(at, at + 1)), first_row + at)
        raise


def _refuse_unseen(model: Model, cells: Levels, unseen: Flags, first_row: int) -> None:
    if unseen.any():
        index, column = int(unseen.argmax()), model.target.name
        detail = (
            f"Row {first_row + index + 1} has {quoted(cells.levels[cells.codes[index]])} in "
            f"{quoted(column)}, and the model's classes are {quoted(list(model.classes))}. "
            "Correct it, or leave it empty to skip the row."
        )
        raise Refusal("invalid_cell", detail, first_row + index + 1, column)
