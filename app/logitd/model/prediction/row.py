"""One row's score, without the cost of setting up columns.

It adds up in the order that `Model.scores` does, so the two agree to the last bit. A row that they
cannot score raises here without its place; `Model.scores` words the refusal.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from logitd.model.features.base import CellReader, RowWarnings
from logitd.model.model import LARGEST_SCORE, Model
from logitd.model.terms.factor import Inputs, Score, Scorer, as_scores
from logitd.model.terms.monomials import Monomials
from logitd.model.terms.plain import plain_factor
from logitd.tables.cells.cells import missing_numbers, read_number

# From this many coefficients, a row of plain numbers is quicker as an array than cell by cell.
MANY_COEFFICIENTS = 64


class RowScorer:
    def __init__(self, model: Model) -> None:
        self._model, encoder = model, model.encoder
        [self._intercept] = as_scores(model.intercept[:, None])
        self._numbers = _Numbers(model) if _Numbers.suits(model) else None
        grouped = any(isinstance(summand, Monomials) for summand, _ in encoder.summands)
        self.uses_arrays = bool(len(model.classes) > 2 or grouped or self._numbers)

    def __call__(self, cells: Sequence[Any], warnings: RowWarnings) -> tuple[Score, Any]:
        """The score, and the features as they were read: variables by name, or plain numbers.

        `cells` starts with one for each of the model's specs.
        """
        if self.uses_arrays:
            with np.errstate(over="ignore", invalid="ignore"):
                score, features = self._score(cells, warnings)
            size = np.abs(score).max()
        else:
            score, features = self._score(cells, warnings)
            size = abs(score)
        if not size < LARGEST_SCORE:
            raise OverflowError
        return score, features

    def _score(self, cells: Sequence[Any], warnings: RowWarnings) -> tuple[Score, Any]:
        if self._numbers and (scored := self._numbers.score(cells, warnings)):
            score, inputs = scored
        else:
            inputs = {}
            for at, name, read in self._readers:
                inputs[name] = read(cells[at], warnings)
            score = _sum(self._intercept, self._scorers, inputs)
        if offset := self._model.offset:
            number = read_number(cells[self._offset_at], offset.spelling)
            score = score + (math.nan if number is None else number)
        return score, inputs

    @cached_property
    def _offset_at(self) -> int:
        assert self._model.offset
        return [spec.name for spec in self._model.specs].index(self._model.offset.name)

    @cached_property
    def _readers(self) -> list[tuple[int, str, CellReader]]:
        features = enumerate(self._model.encoder.features)
        return [(at, feature.spec.name, feature.cell_reader()) for at, feature in features]

    @cached_property
    def _scorers(self) -> list[Scorer]:
        return _scorers(self._model, 0)


class _Numbers:
    """All the features at once, for a wide model whose first terms are plain numbers alone."""

    def __init__(self, model: Model) -> None:
        variables = model.encoder.variables
        self._names, widths = list(variables), [len(own) for own in variables.values()]
        slopes = model.coefficients[:, np.cumsum(widths) - widths]
        self._theta = np.column_stack([model.intercept, slopes])
        self._low, self._high = np.array([(x.low, x.high) for x, *_ in variables.values()]).T.copy()
        self._products = _scorers(model, sum(widths))

    @staticmethod
    def suits(model: Model) -> bool:
        encoder = model.encoder
        if model.coefficients.size < MANY_COEFFICIENTS or any(
            spec.type != "numeric" or missing_numbers(spec.spelling.na_values)
            for spec in encoder.specs
        ):
            return False
        plain = [
            (plain_factor(name, index, variable, False),)
            for name, own in encoder.variables.items()
            for index, variable in enumerate(own)
        ]
        return [term.factors for term in encoder.terms[: len(plain)]] == plain

    def score(self, cells: Sequence[Any], warnings: RowWarnings) -> tuple[Score, Any] | None:
        """None unless every cell is a number already."""
        cells = cells[: len(self._names)]
        if not set(map(type, cells)) <= {float, int}:
            return None
        values = np.fromiter((1, *cells), float, 1 + len(cells))
        outside = np.flatnonzero((values[1:] < self._low) | (values[1:] > self._high))
        warnings.extend(("out_of_range", self._names[at]) for at in outside.tolist())
        [score] = as_scores((self._theta * values).cumsum(axis=1)[:, -1:])
        if self._products:
            inputs = {name: (float(x), 0.0) for name, x in zip(self._names, cells, strict=True)}
            score = _sum(score, self._products, inputs)
        return score, values[1:]


def _scorers(model: Model, first: int) -> list[Scorer]:
    summands = model.encoder.summands[first:]
    return [summand.scorer(model.coefficients[:, span]) for summand, span in summands]


def _sum(score: Score, scorers: list[Scorer], inputs: Inputs) -> Score:
    for column, variable, scorer in scorers:
        score = score + scorer(inputs if column is None else inputs[column][variable])
    return score
