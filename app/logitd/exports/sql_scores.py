"""The part of the SQL that reads a row's cells and adds up its scores."""

from collections.abc import Sequence
from operator import add, mul, sub, truediv
from typing import Any

import numpy as np

from logitd.core.arrays import Floats
from logitd.exports.dialects import Syntax, identifier, text_literal
from logitd.exports.sql_expressions import Expression, Lookup, Steps
from logitd.exports.translation import Positions, Symbol
from logitd.model.columns.frame import ColumnSpec
from logitd.model.features.base import WarningCode
from logitd.model.features.categorical import Categorical
from logitd.model.features.date import Unit
from logitd.model.features.numeric import Measured
from logitd.model.terms.factor import ONE
from logitd.tables.cells.cells import missing_numbers

SOURCE = "given"
SEPARATOR = "; "
_OPERATORS = {"+": add, "-": sub, "*": mul, "/": truediv}
# A longer value gets a name, rather than being written out again for each class.
LONGEST_REPEATED = 200
_FROM_ZERO: dict[Unit, str] = {"month": "{0} - 1", "weekday": "({0} + 6) % 7", "hour": "{0}"}


class SqlWriter(Steps):
    """Collects the steps that read the cells, and each score's `parts`.

    Each of `warnings` is the text that one feature adds to a row's, which may be empty.
    """

    def __init__(self, syntax: Syntax, intercept: Floats) -> None:
        super().__init__(syntax)
        self._numbers: dict[str, str] = {}
        self.parts = [[syntax.double.format(syntax.literal(value))] for value in intercept]
        self.warnings: list[str] = []

    def number(self, feature: Measured) -> Symbol:
        spec, (low, high) = feature.spec, feature.bounds
        cell = self._numbers[spec.name] = self._read(spec, low >= 0 and high <= 1)
        value = self._syntax.filled.format(cell, self.literal(feature.mean))
        outside = f"{value} NOT BETWEEN {self.literal(low)} AND {self.literal(high)}"
        self._warn(feature, f"{cell} IS NULL", "out_of_range", outside)
        return self._symbol(value)

    def offset(self, spec: ColumnSpec) -> Symbol:
        return self._symbol(self._syntax.filled.format(self._read(spec), "NULL"))

    def missing(self, spec: ColumnSpec) -> Symbol:
        return self._symbol(f"CASE WHEN {self._numbers[spec.name]} IS NULL THEN 1 ELSE 0 END")

    def level(self, feature: Categorical, positions: Positions) -> Symbol:
        cell = self._cell(self._level_key(feature.spec, bool(positions.numbers)))
        # No database holds a NUL in its text.
        known: dict[Any, float] = {t: at for t, at in positions.texts.items() if "\0" not in t}
        known |= {self._syntax.value_key(number): at for number, at in positions.numbers.items()}
        # SQLite sorts numbers before texts, and code points as their UTF-8 bytes.
        known = {key: known[key] for key in sorted(known, key=lambda k: (isinstance(k, str), k))}
        gaps = [key for key, at in known.items() if at == feature.missing_position]
        levels = ", ".join(self.literal(key) for key in known if key not in gaps)
        unseen = f"{cell} NOT IN ({levels})" if levels else "true"
        missing = f"{cell} IN ({', '.join(map(self.literal, gaps))})"
        self._warn(feature, missing, "unseen_level", unseen)
        return Symbol(self, Lookup(Expression(cell, 1), known, len(feature.shares)))

    def calendar(self, spec: ColumnSpec, unit: Unit) -> Symbol:
        seconds = self.steps[0][self._numbers[spec.name]]
        counted = f"CAST({self._syntax.calendar[unit].format(seconds)} AS integer)"
        return self._symbol(self._cell(_FROM_ZERO[unit].format(counted)))

    def arithmetic(self, operator: str, left: Symbol | float, right: Symbol | float) -> Symbol:
        if isinstance(left, Symbol) and isinstance(left.code, Lookup) and type(right) is int:
            return Symbol(self, left.code.then(lambda found: _OPERATORS[operator](found, right)))
        first, second = self._expression(left), self._expression(right)
        return self._symbol(f"({first.text} {operator} {second.text})", first, second)

    def log(self, value: Symbol) -> Symbol:
        x = self._expression(value)
        text = f"ln(CASE WHEN {x.text} > 0 THEN {x.text} END)"
        return Symbol(self, self.named(Expression(text, x.step)))

    def bin(self, value: Symbol, edges: Sequence[float]) -> Symbol:
        x = self._expression(value)
        whens = "".join(
            f"WHEN {x.text} < {self.literal(e)} THEN {at} " for at, e in enumerate(edges)
        )
        position = self.named(
            Expression(f"CASE {whens}ELSE {len(edges)} END" if edges else "0", x.step)
        )
        for parts in self.parts:  # A cell that could not be read is null, and so is its score.
            parts.append(f"0 * {x.text}")
        return Symbol(self, Lookup(position, {at: at for at in range(len(edges) + 1)}, 0))

    def take(self, values: Any, position: Symbol) -> Symbol:
        listed = np.asarray(values).tolist()
        if isinstance(position.code, Lookup):
            return Symbol(self, position.code.then(listed.__getitem__))
        found = dict(enumerate(listed[:-1]))
        return Symbol(self, Lookup(self.named(position.code), found, listed[-1]))

    def add(self, table: Floats, position: Symbol | int, value: Symbol | float) -> None:
        factor = self._expression(value)
        if len(table) > 1 and len(factor.text) > LONGEST_REPEATED:
            factor = self.named(factor)
        times = "" if value is ONE else f" * {factor.text}"
        for parts, row in zip(self.parts, table, strict=True):
            found = row[position] if isinstance(position, int) else self.take(row, position)
            parts.append(self._expression(found).text + times)

    def _expression(self, value: Symbol | float) -> Expression:
        if not isinstance(value, Symbol):
            return Expression(self.literal(value), 0)
        return self.written(value.code) if isinstance(value.code, Lookup) else value.code

    def _symbol(self, text: str, *operands: Expression) -> Symbol:
        return Symbol(self, Expression(text, max((each.step for each in operands), default=1)))

    def _level_key(self, spec: ColumnSpec, by_value: bool) -> str:
        syntax, cell = self._syntax, column(spec.name)
        text = syntax.trimmed.format(cell)
        spaced = syntax.single_spaced.format(syntax.normalized.format(text))
        cased = spaced if spec.spelling.case_sensitive else syntax.folded.format(spaced)
        key = f"coalesce({cased}, '')"
        branches = []
        if markers := self._markers(spec):
            branches.append(f"WHEN {text} IN ({markers}) THEN ''")
        if by_value:
            branches.append(syntax.by_value.format(cell, text))
        return f"CASE {' '.join(branches)} ELSE {key} END" if branches else key

    def _read(self, spec: ColumnSpec, boolean: bool = False) -> str:
        """A number or a date, which is null where it is missing."""
        syntax, cell = self._syntax, column(spec.name)
        number = syntax.number_or_boolean if boolean else syntax.number
        value = (syntax.seconds if spec.type == "date" else number).format(cell)
        absent = []
        if markers := self._markers(spec):
            absent.append(f"{syntax.trimmed.format(cell)} IN ({markers})")
        if spec.type == "numeric" and (numbers := missing_numbers(spec.spelling.na_values)):
            absent.append(f"{value} IN ({', '.join(map(self.literal, sorted(numbers)))})")
        whens = "".join(f"WHEN {test} THEN NULL " for test in absent)
        return self._cell(f"CASE {whens}ELSE {value} END" if absent else value)

    def _warn(
        self, feature: Measured | Categorical, missing: str, code: WarningCode, new: str
    ) -> None:
        """`new` tests for a value that training did not see."""
        imputed, other = (
            text_literal(f"{SEPARATOR}{each}: {feature.spec.name}", self._syntax)
            for each in ("imputed", code)
        )
        if_missing = "''" if feature.flagged else imputed
        self.warnings.append(
            f"CASE WHEN {missing} THEN {if_missing} WHEN {new} THEN {other} ELSE '' END"
        )

    def _markers(self, spec: ColumnSpec) -> str:
        markers = (marker for marker in spec.spelling.na_values if "\0" not in marker)
        return ", ".join(text_literal(marker, self._syntax) for marker in markers)

    def _cell(self, text: str) -> str:
        return self.named(Expression(text, 0)).text


def column(name: str) -> str:
    # SQLite would take a bare quoted name that matches no column for a string.
    return f"{SOURCE}.{identifier(name)}"
