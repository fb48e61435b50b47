"""A model's features as a sum of terms and look-ups, which each format writes in its own way."""

import string
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

import numpy as np

from logitd.core.arrays import Floats
from logitd.errors import Refusal
from logitd.exports.spellings import likely_cells
from logitd.model.columns.frame import Plan
from logitd.model.features.categorical import Categorical
from logitd.model.features.date import YEAR, Date, Unit
from logitd.model.features.numeric import Measured, Numeric
from logitd.model.model import Model
from logitd.tables.cells.cells import CODE, level_key, quoted

Value = TypeVar("Value")
Cell = TypeVar("Cell", str, float)

# A cell that matches the first in full, and not the second, is looked up by its value. The bounds
# keep a cast from overflowing.
NUMBER = r"[+-]?(?:[0-9]+[.]?[0-9]*|[.][0-9]+)(?:[eE][+-]?[0-9]{1,2})?"
NO_NUMBER = f"{CODE}|.{{100,}}"
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


@dataclass(frozen=True)
class Positions:
    """Where a cell's score is in its feature's table. An unseen cell's is last."""

    texts: dict[str, int]
    """By the cell, single-spaced and folded. A missing one is ""."""
    numbers: dict[float, int]
    """By value. If there are any, a cell that is a number is looked up here alone."""


class Writer(Protocol[Value]):
    """A value is one number a row. Weights are [k], and tables are [k, positions]."""

    def number(self, feature: Measured) -> Value:
        """A number, or a date in seconds. A missing one is the training mean."""

    def offset(self, plan: Plan) -> Value:
        """A missing one leaves no prediction."""

    def missing(self, plan: Plan) -> Value:
        """1 where the number or date is missing, else 0."""

    def minus(self, value: Value, origin: float) -> Value: ...

    def product(self, values: Sequence[Value]) -> Value: ...

    def add_term(self, value: Value, weights: Floats) -> None: ...

    def add_levels(self, feature: Categorical, positions: Positions, table: Floats) -> None: ...

    def add_calendar(self, plan: Plan, unit: Unit, table: Floats) -> None:
        """Look up the date's month, weekday or hour, from 0. A missing date is last."""


def translate(model: Model, writer: Writer[Value]) -> None:
    """Add everything but the intercept."""
    encoder, numbers = model.encoder, {}
    for index, (feature, span) in enumerate(zip(encoder.features, encoder.spans, strict=True)):
        plan, b = feature.plan, model.coefficients[:, span]
        if isinstance(feature, Categorical):
            writer.add_levels(feature, _positions(feature), feature.indicators.table(b))
        elif isinstance(feature, Numeric):
            numbers[index] = writer.number(feature)
            writer.add_term(numbers[index], b[:, 0])
        elif isinstance(feature, Date):
            elapsed = writer.minus(writer.number(feature), feature.mean)
            writer.add_term(elapsed, b[:, 0] / YEAR)
            for cycle, terms in zip(feature.cycles, feature.cycle_spans, strict=True):
                writer.add_calendar(plan, cycle.unit, cycle.table(b[:, terms], feature.flagged))
        else:
            raise not_exportable(
                f"{quoted(plan.name)} is a {plan.type} feature, which neither SQL nor ONNX can "
                "read as logitd does. Train with it in `exclude`",
                plan.name,
            )
        if isinstance(feature, Measured) and feature.flagged:
            writer.add_term(writer.missing(plan), b[:, 1])

    if encoder.polynomial:
        columns = model.coefficients[:, encoder.polynomial_span].T
        for factors, weights in zip(encoder.polynomial.products, columns, strict=True):
            writer.add_term(writer.product([numbers[factor] for factor in factors]), weights)
    if model.offset:
        writer.add_term(writer.offset(model.offset), np.ones(1))


def folded(text: str) -> str:
    """In lower case as far as every database and runtime agrees on that, which is A to Z."""
    return text.lower() if text.isascii() else text.translate(_ASCII_LOWER)


def not_exportable(reason: str, column: str | None = None) -> Refusal:
    return Refusal("not_exportable", f"{reason}, or export the model as JSON.", column=column)


def _positions(feature: Categorical) -> Positions:
    """The model's own rule says what each way of writing a level means."""
    spelling = feature.plan.spelling

    def found(cells: Iterable[Cell]) -> Iterator[tuple[Cell, int]]:
        for cell in cells:
            key = level_key(cell, spelling)
            position = feature.missing_position if key is None else feature.index.get(key)
            if position is not None:
                yield cell, position

    texts, numbers = likely_cells(feature.levels, spelling)
    by_text = {folded(text): at for text, at in found(sorted(texts.difference(feature.levels)))}
    by_text |= {folded(level): at for at, level in enumerate(feature.levels)}
    return Positions(by_text | {"": feature.missing_position}, dict(found(sorted(numbers))))
