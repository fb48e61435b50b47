"""One row's score, without the cost of setting up columns.

It adds up in the order that `Model.scores` does, so the two agree to the last bit. A row that they
cannot score raises here without its place; `Model.scores` words the refusal.
"""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from logitd.core.design.columns import spans
from logitd.model.encoder import Encoder
from logitd.model.features.base import CellReader, RowWarnings
from logitd.model.features.text import Text
from logitd.model.model import LARGEST_SCORE, Model
from logitd.model.terms.factor import Inputs, Score, as_scores
from logitd.model.terms.monomials import Monomials
from logitd.model.terms.plain import plain_factor
from logitd.tables.cells.cells import missing_numbers, read_number

# From this many coefficients, a row of plain numbers is quicker as an array than cell by cell.
MANY_COEFFICIENTS = 64


def variable_places(encoder: Encoder) -> dict[str, slice]:
    """Where each feature's variables lie in a row's list of them all."""
    widths = (len(encoder.variables[f.spec.name]) + isinstance(f, Text) for f in encoder.features)
    return dict(zip(encoder.variables, spans(tuple(widths)), strict=True))


class RowScorer:
    def __init__(self, model: Model) -> None:
        self._model, encoder = model, model.encoder
        [self._intercept] = as_scores(model.intercept[:, None])
        self._numbers = _Numbers(model) if _Numbers.suits(model) else None
        grouped = any(isinstance(summand, Monomials) for summand, _ in encoder.summands)
        self.uses_arrays = bool(len(model.classes) > 2 or grouped or self._numbers)

    def __call__(self, cells: Sequence[Any], warnings: RowWarnings) -> tuple[Score, Any]:
        """The score, and the row as it was read: a list of its variables, or an array of its cells.

        `cells` starts with one for each of the model's specs.
        """
        if self.uses_arrays:
            with np.errstate(over="ignore", invalid="ignore"):
                score, variables = self._score(cells, warnings)
            size = np.abs(score).max()
        else:
            score, variables = self._score(cells, warnings)
            size = abs(score)
        if not size < LARGEST_SCORE:
            raise OverflowError
        return score, variables

    def inputs(self, variables: list[Any]) -> Inputs:
        return self._summands.inputs(variables)

    def _score(self, cells: Sequence[Any], warnings: RowWarnings) -> tuple[Score, Any]:
        if self._numbers and (scored := self._numbers.score(cells, warnings)):
            score, variables = scored
        else:
            variables = []
            for read, cell in zip(self._readers, cells, strict=False):
                variables += read(cell, warnings)
            score = self._summands.add_to(self._intercept, variables)
        if offset := self._model.offset:
            number = read_number(cells[self._offset_at], offset.spelling)
            score = score + (math.nan if number is None else number)
        return score, variables

    @cached_property
    def _offset_at(self) -> int:
        assert self._model.offset
        return [spec.name for spec in self._model.specs].index(self._model.offset.name)

    @cached_property
    def _readers(self) -> list[CellReader]:
        return [feature.cell_reader() for feature in self._model.encoder.features]

    @cached_property
    def _summands(self) -> "_Summands":
        return _Summands(self._model, 0)


class _Summands:
    """Those of the encoder, from the `first` on."""

    def __init__(self, model: Model, first: int) -> None:
        self._places = variable_places(model.encoder)
        self._scorers: list[tuple[int | None, Callable[[Any], Score]]] = []
        for summand, span in model.encoder.summands[first:]:
            column, variable, scorer = summand.scorer(model.coefficients[:, span])
            at = None if column is None else self._places[column].start + variable
            self._scorers.append((at, scorer))
        self._take_inputs = any(at is None for at, _ in self._scorers)

    def inputs(self, variables: list[Any]) -> Inputs:
        return {name: variables[place] for name, place in self._places.items()}

    def add_to(self, score: Score, variables: list[Any]) -> Score:
        inputs = self.inputs(variables) if self._take_inputs else None
        for at, scorer in self._scorers:
            score = score + scorer(inputs if at is None else variables[at])
        return score


class _Numbers:
    """All the features at once, for a wide model whose first terms are plain numbers alone."""

    def __init__(self, model: Model) -> None:
        variables = model.encoder.variables
        self._names, widths = list(variables), [len(own) for own in variables.values()]
        self._width, self._firsts = sum(widths), np.cumsum(widths) - widths
        self._theta = np.column_stack([model.intercept, model.coefficients[:, self._firsts]])
        self._low, self._high = np.array([(x.low, x.high) for x, *_ in variables.values()]).T.copy()
        has_products = len(model.encoder.summands) > self._width
        self._products = _Summands(model, self._width) if has_products else None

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
            variables = np.zeros(self._width)
            variables[self._firsts] = values[1:]
            score = self._products.add_to(score, variables.tolist())
        return score, values[1:]
