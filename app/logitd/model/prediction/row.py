"""One row's score, without the cost of setting up columns.

It adds up in the order that `Model.scores` does, so the two agree to the last bit. A row that they
cannot score raises here without its place; `Model.scores` words the refusal.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from logitd.model.features.base import CellScorer, Score, WarningCode, as_scores
from logitd.model.features.numeric import Numeric
from logitd.model.model import LARGEST_SCORE, Model
from logitd.tables.cells.cells import missing_numbers, read_number

RowWarnings = list[tuple[WarningCode, str]]

# From this many coefficients, a row of plain numbers is quicker as an array than cell by cell.
MANY_COEFFICIENTS = 64


class RowScorer:
    def __init__(self, model: Model) -> None:
        self._model = model
        [self._intercept] = as_scores(model.intercept[:, None])
        self._numbers = _Numbers(model) if _Numbers.suits(model) else None
        self.uses_arrays = bool(len(model.classes) > 2 or model.encoder.polynomial or self._numbers)

    def __call__(self, cells: Sequence[Any], warnings: RowWarnings) -> Score:
        """`cells` starts with one for each of the model's specs."""
        if self.uses_arrays:
            with np.errstate(over="ignore", invalid="ignore"):
                score = self._score(cells, warnings)
            size = np.abs(score).max()
        else:
            size = abs(score := self._score(cells, warnings))
        if not size < LARGEST_SCORE:
            raise OverflowError
        return score

    def _score(self, cells: Sequence[Any], warnings: RowWarnings) -> Score:
        model = self._model
        score = self._numbers.score(cells, warnings) if self._numbers else None
        if score is None:
            score = self._intercept
            for scorer, cell in zip(self._scorers, cells, strict=False):
                score = score + scorer(cell, warnings)
        if polynomial := model.encoder.polynomial:
            numbers = [
                [self._number(cells, at, factor.mean)]
                for at, factor in zip(polynomial.inputs, model.encoder.factors, strict=True)
            ]
            b = model.coefficients[:, model.encoder.polynomial_span]
            score = score + as_scores(polynomial.scores(np.array(numbers), b))[0]
        if model.offset:
            score = score + self._number(cells, self._offset_at, math.nan)
        return score

    def _number(self, cells: Sequence[Any], at: int, if_missing: float) -> float:
        number = read_number(cells[at], self._model.specs[at].spelling)
        return if_missing if number is None else number

    @cached_property
    def _offset_at(self) -> int:
        assert self._model.offset
        return [spec.name for spec in self._model.specs].index(self._model.offset.name)

    @cached_property
    def _scorers(self) -> list[CellScorer]:
        encoder, coefficients = self._model.encoder, self._model.coefficients
        located = zip(encoder.features, encoder.spans, strict=True)
        return [feature.scorer(coefficients[:, span]) for feature, span in located]


class _Numbers:
    """All the features at once, for a wide model of numbers alone."""

    def __init__(self, model: Model) -> None:
        encoder = model.encoder
        self._names = [spec.name for spec in encoder.specs]
        slopes = model.coefficients[:, [span.start for span in encoder.spans]]
        self._theta = np.column_stack([model.intercept, slopes])
        bounds = [feature.bounds for feature in encoder.features if isinstance(feature, Numeric)]
        self._low, self._high = np.array(bounds).T.copy()

    @staticmethod
    def suits(model: Model) -> bool:
        return model.coefficients.size >= MANY_COEFFICIENTS and all(
            spec.type == "numeric" and not missing_numbers(spec.spelling.na_values)
            for spec in model.encoder.specs
        )

    def score(self, cells: Sequence[Any], warnings: RowWarnings) -> Score | None:
        """None unless every cell is a number already."""
        cells = cells[: len(self._names)]
        if not set(map(type, cells)) <= {float, int}:
            return None
        values = np.fromiter((1, *cells), float, 1 + len(cells))
        outside = np.flatnonzero((values[1:] < self._low) | (values[1:] > self._high))
        warnings.extend(("out_of_range", self._names[at]) for at in outside.tolist())
        return as_scores((self._theta * values).cumsum(axis=1)[:, -1:])[0]
