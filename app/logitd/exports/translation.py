"""A model's features as a sum of terms and look-ups, which each format writes in its own way."""

import string
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Literal, Protocol, TypeVar

import numpy as np

from logitd.core.arrays import Floats
from logitd.errors import Refusal
from logitd.model.features.categorical import Categorical
from logitd.model.features.date import YEAR, Date, Unit
from logitd.model.features.numeric import Measured, Numeric
from logitd.model.frame import Plan
from logitd.model.model import Model
from logitd.tables.cells import FALSE_WORDS, TRUE_WORDS, level_key, missing_numbers, quoted

Value = TypeVar("Value")

# Databases write a number with as many decimals as its column has.
DECIMALS = range(1, 7)
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_CASES = str.lower, str.upper, str.title, str.capitalize, str.casefold
_NORMAL_FORMS: tuple[Literal["NFC", "NFD", "NFKC"], ...] = "NFC", "NFD", "NFKC"


class Writer(Protocol[Value]):
    """A value is one number a row. Weights are [k], and tables are [k, positions]."""

    def number(self, plan: Plan, fill: float | None) -> Value:
        """A number, or a date in seconds. With no `fill`, a missing one leaves no prediction."""

    def missing(self, plan: Plan) -> Value:
        """1 where the number or date is missing, else 0."""

    def minus(self, value: Value, origin: float) -> Value: ...

    def product(self, values: Sequence[Value]) -> Value: ...

    def add_term(self, value: Value, weights: Floats) -> None: ...

    def add_levels(self, plan: Plan, positions: dict[str, int], table: Floats) -> None:
        """Look the cell up, single-spaced and folded. A missing one is "", an unseen one last."""

    def add_calendar(self, plan: Plan, unit: Unit, table: Floats) -> None:
        """Look up the date's month, weekday or hour, from 0. A missing date is last."""


def translate(model: Model, writer: Writer[Value]) -> None:
    """Add everything but the intercept."""
    encoder, numbers = model.encoder, {}
    for index, (feature, span) in enumerate(zip(encoder.features, encoder.spans, strict=True)):
        plan, b = feature.plan, model.coefficients[:, span]
        if isinstance(feature, Categorical):
            writer.add_levels(plan, _positions(feature), feature.indicators.table(b))
        elif isinstance(feature, Numeric):
            numbers[index] = writer.number(plan, feature.mean)
            writer.add_term(numbers[index], b[:, 0])
        elif isinstance(feature, Date):
            elapsed = writer.minus(writer.number(plan, feature.mean), feature.mean)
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
        writer.add_term(writer.number(model.offset, None), np.ones(1))


def folded(text: str) -> str:
    """In lower case as far as every database and runtime agrees on that, which is A to Z."""
    return text.translate(_ASCII_LOWER)


def not_exportable(reason: str, column: str | None = None) -> Refusal:
    return Refusal("not_exportable", f"{reason}, or export the model as JSON.", column=column)


def _positions(feature: Categorical) -> dict[str, int]:
    """The likely ways to write each level. The model's own rule says what each of them means."""
    spelling = feature.plan.spelling
    written = [*feature.levels, *map(repr, missing_numbers(spelling.na_values))]
    if spelling.boolean:
        written += TRUE_WORDS | FALSE_WORDS
    positions = {}
    for variant in sorted({variant for text in written for variant in _variants(text)}):
        key = level_key(variant, spelling)
        position = feature.missing_position if key is None else feature.index.get(key)
        if position is not None:
            positions[folded(variant)] = position
    shown = {folded(level): position for position, level in enumerate(feature.levels)}
    return positions | shown | {"": feature.missing_position}


def _variants(text: str) -> Iterator[str]:
    spaced = " ".join(text.split())
    forms = {text, spaced}
    if (bare := spaced.removesuffix("."))[-2:].isalpha():
        forms |= {bare, f"{bare}."}
    if not text.isascii():
        forms |= {case(form) for form in forms for case in _CASES}
        forms |= {unicodedata.normalize(kind, form) for form in forms for kind in _NORMAL_FORMS}
    yield from forms
    try:
        number = float(text)
    except ValueError:
        return
    yield from (f"{number:.{decimals}f}" for decimals in DECIMALS)
