"""A model's terms as arithmetic and look-ups, which each format writes in its own way.

A term is translated by stating its entries for symbols instead of numbers.
"""

import string
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partialmethod
from typing import Any, Protocol, TypeVar

import numpy as np

from logitd.core.arrays import Floats
from logitd.errors import Refusal
from logitd.exports.spellings import likely_cells
from logitd.model.columns.frame import ColumnSpec
from logitd.model.features.base import Feature
from logitd.model.features.categorical import Categorical
from logitd.model.features.date import Date, Unit
from logitd.model.features.numeric import Measured
from logitd.model.model import Model
from logitd.model.terms.operations import Operations
from logitd.schemas.datasets import ColumnType
from logitd.tables.cells.cells import CODE, level_key, quoted

Cell = TypeVar("Cell", str, float)

# A cell that matches the first in full, and not the second, is looked up by its value. The bounds
# keep a cast from overflowing.
NUMBER = r"[+-]?(?:[0-9]+[.]?[0-9]*|[.][0-9]+)(?:[eE][+-]?[0-9]{1,2})?"
NO_NUMBER = f"{CODE}|.{{100,}}"
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


@dataclass(frozen=True)
class Positions:
    """Where a cell is among its feature's levels."""

    texts: dict[str, int]
    """By the cell, single-spaced, and folded unless its case counts. A missing one is ""."""
    numbers: dict[float, int]
    """By value. If there are any, a cell that is a number is looked up here alone."""


@dataclass(frozen=True)
class Symbol:
    """One number a row, or one position. `code` is how its writer refers to it."""

    writer: "ScoreWriter"
    code: Any

    def _apply(self, operator: str, reflected: bool, other: "Symbol | float") -> "Symbol":
        return self.writer.arithmetic(operator, *((other, self) if reflected else (self, other)))

    __add__, __radd__ = partialmethod(_apply, "+", False), partialmethod(_apply, "+", True)
    __sub__, __rsub__ = partialmethod(_apply, "-", False), partialmethod(_apply, "-", True)
    __mul__, __rmul__ = partialmethod(_apply, "*", False), partialmethod(_apply, "*", True)
    __truediv__, __rtruediv__ = partialmethod(_apply, "/", False), partialmethod(_apply, "/", True)


Link = TypeVar("Link")


class ScoreWriter(Operations, Protocol):
    def number(self, feature: Measured) -> Symbol:
        """A number, or a date in seconds. A missing one is the training mean."""

    def offset(self, spec: ColumnSpec) -> Symbol:
        """A missing one leaves no prediction."""

    def missing(self, spec: ColumnSpec) -> Symbol:
        """1 where the number or date is missing, else 0."""

    def level(self, feature: Categorical, positions: Positions) -> Symbol: ...

    def calendar(self, spec: ColumnSpec, unit: Unit) -> Symbol:
        """The date's month, weekday or hour, from 0. A missing date is -1."""

    def arithmetic(self, operator: str, left: Symbol | float, right: Symbol | float) -> Symbol: ...

    def add(self, table: Floats, position: Symbol | int, value: Symbol | float) -> None:
        """Add to the scores the value times the column of [k, positions] at the position."""


def read_features(model: Model) -> Sequence[Feature]:
    """Those with an effect. If none has any, the first still tells how many rows there are."""
    features = model.encoder.features
    return [each for each in features if each.spec.name not in model.unused] or features[:1]


def constants(model: Model) -> Floats:
    """Where each sum starts: those of the scores, and after them that of a scorecard's points."""
    intercept = model.intercept[: model.family.coefficient_rows]
    if model.scorecard is None:
        return intercept
    read = {feature.spec.name for feature in read_features(model)}
    cards = zip(model.encoder.terms, model.scorecard.cards, strict=True)
    unread = [card.points[0] for term, card in cards if term.factors[0].column not in read]
    return np.append(intercept, sum(unread))


def translate(model: Model, writer: ScoreWriter) -> None:
    """Add everything but the `constants`."""
    encoder, inputs = model.encoder, {}
    for feature in read_features(model):
        name, kind = feature.spec.name, feature.spec.type
        if kind not in _VARIABLES:
            raise not_exportable(
                f"{quoted(name)} is a {kind} feature, which neither SQL nor ONNX can read as "
                "logitd does. Train with it in `exclude`",
                name,
            )
        inputs[name] = _VARIABLES[kind](feature, writer)
    for at, (term, span) in enumerate(zip(encoder.terms, encoder.spans, strict=True)):
        if any(factor.column not in inputs for factor in term.factors):
            continue
        table = term.table(model.coefficients[: model.family.coefficient_rows, span])
        if model.scorecard:
            table = np.vstack([table, model.scorecard.cards[at].points])
        for position, value in term.entries(inputs, writer):
            writer.add(table, position, value)
    if model.offset:
        writer.add(np.ones((1, 1)), 0, writer.offset(model.offset))


def _number(feature: Measured, writer: ScoreWriter) -> list[Symbol]:
    number = writer.number(feature)
    return [number, writer.missing(feature.spec)] if feature.flagged else [number]


def _date(feature: Date, writer: ScoreWriter) -> list[Symbol]:
    seconds, *flag = _number(feature, writer)
    cycles = [
        writer.take(at, writer.calendar(feature.spec, unit)) for unit, at in feature.positions
    ]
    return [feature.years(seconds), *flag, *cycles]


_VARIABLES: dict[ColumnType, Callable[[Any, ScoreWriter], list[Symbol]]] = {
    "numeric": _number,
    "categorical": lambda feature, writer: [writer.level(feature, _positions(feature))],
    "date": _date,
}


def folded(text: str) -> str:
    """In lower case as far as every database and runtime agrees on that, which is A to Z."""
    return text.lower() if text.isascii() else text.translate(_ASCII_LOWER)


def link_for(model: Model, links: dict[str, Link]) -> Link:
    """Of a format's ways from scores to probabilities, the one for the model's family."""
    if model.family_name not in links:
        raise not_exportable(f"This format lacks the family '{model.family_name}'. Train another")
    return links[model.family_name]


def not_exportable(reason: str, column: str | None = None) -> Refusal:
    return Refusal("not_exportable", f"{reason}, or export the model as JSON.", column=column)


def _positions(feature: Categorical) -> Positions:
    """The model's own rule says what each way of writing a level means."""
    spelling = feature.spec.spelling

    def found(cells: Iterable[Cell]) -> Iterator[tuple[Cell, int]]:
        for cell in cells:
            key = level_key(cell, spelling)
            position = feature.missing_position if key is None else feature.index.get(key)
            if position is not None:
                yield cell, position

    texts, numbers = likely_cells(feature.levels, spelling)
    fold = str if spelling.case_sensitive else folded
    by_text = {fold(text): at for text, at in found(sorted(texts.difference(feature.levels)))}
    by_text |= {fold(level): at for at, level in enumerate(feature.levels)}
    return Positions(by_text | {"": feature.missing_position}, dict(found(sorted(numbers))))
