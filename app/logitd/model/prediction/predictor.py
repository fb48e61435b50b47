"""Answers for rows of Python values. One row goes cell by cell, and many go column by column."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, reduce
from operator import iadd, itemgetter
from typing import Any, Literal

import msgspec
import numpy as np

from logitd.core.arrays import Flags, Floats, Integers
from logitd.errors import Refusal
from logitd.model.columns.reading import frame_of_cells
from logitd.model.drift.tally import ScoredRow, Tally
from logitd.model.features.base import Feature, RowWarnings, WarningCode
from logitd.model.features.categorical import Categorical
from logitd.model.model import Model
from logitd.model.prediction.answers import Answers, answer, decision_rule, why_no_interval
from logitd.model.prediction.links import decide_one
from logitd.model.prediction.notices import require_features, warning_notice, warning_texts
from logitd.model.prediction.reasons import strongest_words
from logitd.model.prediction.records import PredictionRecord, record_maker, record_type
from logitd.model.prediction.row import RowScorer
from logitd.model.terms.operations import ROW
from logitd.schemas.predictions import PredictOptions

# Up to here, going row by row costs less than setting up the columns.
FEW_ROWS = 48
# Every number of an answer is a Python object, of some 70 bytes with its place in a dictionary.
MAX_ANSWER_NUMBERS = 10_000_000
MAX_LITERALS = 1_000

_NO_OPTIONS = PredictOptions()


class Predictor:
    """Rows are added to any `tally` once all of them have an answer."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._names = [spec.name for spec in model.specs]
        # Given one name, itemgetter would return the cell and not a tuple.
        self._pick = itemgetter(*self._names, self._names[0])
        self._features = model.encoder.by_name
        self._notices: dict[tuple[WarningCode, str], dict[str, Any]] = {}
        self._score = RowScorer(model)
        self._probabilities = record_maker(model.classes)
        self._few_rows = FEW_ROWS // 4 if self._score.uses_arrays else FEW_ROWS

    @cached_property
    def row_types(self) -> tuple[Any, ...]:
        """Types for msgspec to decode a row into, to be tried in order before a dictionary.

        The first takes only training's own spellings of levels, and so makes no new strings.
        """
        usual = {name: _usual_cell(self._features.get(name)) for name in self._names}
        loose = dict.fromkeys(self._names, Any)
        return tuple(filter(None, map(record_type, [loose] if usual == loose else [usual, loose])))

    @cached_property
    def _required(self) -> set[str]:
        return set(self._names) - self._model.unused

    @cached_property
    def _contributions(self) -> Callable[..., Any]:
        return record_maker(self._names)

    def one(
        self,
        row: Mapping[str, Any],
        options: PredictOptions = _NO_OPTIONS,
        tally: Tally | None = None,
    ) -> dict[str, Any]:
        try:
            cells: Sequence[Any] = [row[name] for name in self._names]
        except KeyError:
            cells = self._cells(row)
        [prediction] = self._predict([cells], 1, options, tally)
        prediction.warnings = prediction.warnings or []
        members: dict[str, Any] = msgspec.to_builtins(prediction)
        return members

    def many(
        self, rows: Sequence[Any], options: PredictOptions = _NO_OPTIONS, tally: Tally | None = None
    ) -> list[PredictionRecord]:
        """For dictionaries, or for rows of one of `row_types`."""
        if rows and isinstance(rows[0], msgspec.Struct):
            return self._predict(map(msgspec.structs.astuple, rows), len(rows), options, tally)
        try:
            arrays = list(map(self._pick, rows))
        except KeyError:
            arrays = [self._cells(row, number) for number, row in enumerate(rows, 1)]
        return self._predict(arrays, len(rows), options, tally)

    def many_arrays(
        self,
        rows: Sequence[Sequence[Any]],
        options: PredictOptions = _NO_OPTIONS,
        tally: Tally | None = None,
    ) -> list[PredictionRecord]:
        """For rows that hold the features in order, and then any offset."""
        for number, row in enumerate(rows, 1):
            if len(row) != len(self._names):
                names = ", ".join(self._names[:10]) + (", ..." if len(self._names) > 10 else "")
                detail = (
                    f"Row {number} of `X` has {len(row)} values, and the model takes "
                    f"{len(self._names)}: {names}."
                )
                short = len(row) < len(self._names)
                raise Refusal("missing_feature" if short else "invalid_parameter", detail, number)
        return self._predict(rows, len(rows), options, tally)

    def by_column(
        self, columns: Mapping[str, Sequence[Any]], tally: Tally | None = None
    ) -> tuple[list[str], Floats, list[str], Integers | None]:
        """Labels, probabilities as [n, classes], each row's warnings as a text, and any points."""
        require_features(self._model, columns)
        absent = dict.fromkeys(self._model.unused, [None] * len(next(iter(columns.values()), ())))
        answers = self._answer({**absent, **columns}, _NO_OPTIONS, tally)
        warnings = [text or "" for text in warning_texts(answers).to_pylist()]
        return self._labels(answers), answers.probabilities.T, warnings, answers.points

    def _cells(self, row: Mapping[str, Any], number: int | None = None) -> tuple[Any, ...]:
        """An unused feature that the row lacks is missing."""
        if not row.keys() >= self._required:
            require_features(self._model, row, number)
        return tuple(map(row.get, self._names))

    def _predict(
        self,
        rows: Iterable[Sequence[Any]],
        count: int,
        options: PredictOptions,
        tally: Tally | None,
    ) -> list[PredictionRecord]:
        """The rows are of one length. Each starts with a cell for each of the model's specs."""
        tally = tally if options.monitor else None
        if count <= self._few_rows and not (options.by_feature or options.interval):
            rows, rule = list(rows), decision_rule(self._model, options)
            scored: list[ScoredRow] = []
            try:
                predictions = [self._predict_row(row, scored, *rule) for row in rows]
            except (Refusal, OverflowError):
                pass  # The columns meet the same fault, and word it with its place.
            else:
                if tally:
                    tally.add_rows(scored)
                return predictions
        if not count:
            return []
        # Twice as quick as zip(*rows), which makes an iterator for every row.
        cells: tuple[Any, ...] = tuple(reduce(iadd, rows, []))
        width = len(cells) // count
        columns = {name: cells[at::width] for at, name in enumerate(self._names)}
        return self._predictions(self._answer(columns, options, tally))

    def _predict_row(
        self,
        cells: Sequence[Any],
        scored: list[ScoredRow],
        threshold: float | None,
        shift: Floats | None,
    ) -> PredictionRecord:
        warnings: RowWarnings = []
        score, variables = self._score(cells, warnings)
        label, shares = decide_one(self._model.family, score, threshold, shift)
        scored.append((variables, warnings, label, shares[-1]))
        notices = [self._notice(w) for w in warnings if self._model.deserves(w)] if warnings else []
        prediction = PredictionRecord(
            self._model.classes[label], self._probabilities(*shares), notices or None
        )
        if card := self._model.scorecard:
            prediction.points = card.points(self._model.encoder, self._score.inputs(variables), ROW)
        return prediction

    def _answer(
        self, columns: Mapping[str, Sequence[Any]], options: PredictOptions, tally: Tally | None
    ) -> Answers:
        rows = len(columns[self._names[0]])
        numbers = rows * (len(self._model.classes) + options.by_feature * len(self._names))
        if numbers > MAX_ANSWER_NUMBERS:
            detail = (
                f"The answer would hold {numbers:,} numbers, and JSON is kept to "
                f"{MAX_ANSWER_NUMBERS:,}. Split the request, or send the rows as a file."
            )
            raise Refusal("too_large", detail)
        frame = frame_of_cells(columns, self._model.specs)
        answers = answer(self._model, frame, options)
        if tally:
            tally.add_frame(frame, answers.labels, answers.probabilities)
        return answers

    def _predictions(self, answers: Answers) -> list[PredictionRecord]:
        shares = map(self._probabilities, *answers.probabilities.tolist())
        predictions = list(map(PredictionRecord, self._labels(answers), shares))
        for warning, rows in answers.warnings.items():
            _warn(predictions, rows, self._notice(warning))
        if explained := answers.explanations:
            parts = map(
                self._contributions, *(c.tolist() for c in explained.contributions.values())
            )
            for row, base, part in zip(predictions, explained.base.tolist(), parts, strict=True):
                row.explanation = {"base": base, "contributions": part}
            for row, words in zip(predictions, strongest_words(explained.words), strict=False):
                row.explanation = (row.explanation or {}) | {"words": words}
        if answers.intervals is not None:
            for row, interval in zip(predictions, answers.intervals.T.tolist(), strict=True):
                row.interval = None if math.isnan(interval[0]) else interval
            notice = {"code": "no_interval", "columns": [], "detail": why_no_interval(self._model)}
            _warn(predictions, np.isnan(answers.intervals[0]), notice)
        if answers.points is not None:
            for row, points in zip(predictions, answers.points.tolist(), strict=True):
                row.points = points
        if answers.reasons:
            for row, reasons in zip(predictions, answers.reasons.lists(), strict=True):
                row.reasons = reasons
        return predictions

    def _labels(self, answers: Answers) -> list[str]:
        labels: list[str] = np.array(self._model.classes, object)[answers.labels].tolist()
        return labels

    def _notice(self, warning: tuple[WarningCode, str]) -> dict[str, Any]:
        if warning not in self._notices:
            self._notices[warning] = warning_notice(warning[0], self._features[warning[1]])
        return self._notices[warning]


def _usual_cell(feature: Feature | None) -> Any:
    if not isinstance(feature, Categorical) or len(feature.levels) > MAX_LITERALS:
        return Any
    return Literal[("", *feature.levels)] | bool | int | float | None


def _warn(predictions: list[PredictionRecord], rows: Flags, notice: dict[str, Any]) -> None:
    for row in np.flatnonzero(rows).tolist():
        predictions[row].warnings = [*(predictions[row].warnings or ()), notice]
