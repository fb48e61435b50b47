"""The part of the SQL that reads a row's cells and adds up its scores."""

from collections.abc import Sequence

import msgspec

from logitd.core.arrays import Floats
from logitd.exports.dialects import Syntax, identifier, text_literal
from logitd.exports.translation import Positions
from logitd.model.columns.frame import Plan
from logitd.model.features.base import Caution
from logitd.model.features.categorical import Categorical
from logitd.model.features.date import Unit
from logitd.model.features.numeric import Measured
from logitd.tables.cells.cells import missing_numbers

SOURCE = "given"
SEPARATOR = "; "
# A CASE tries its branches in turn, so SQLite first halves a longer list of levels by comparisons.
# PostgreSQL gets JSON instead, since it may spend minutes compiling thousands of branches.
LONGEST_CASE = 32
_FROM_ZERO: dict[Unit, str] = {"month": "{0} - 1", "weekday": "({0} + 6) % 7", "hour": "{0}"}


class ScoreWriter:
    """Collects `cells`, the named expressions of the first step, and each score's `parts`.

    Each of `warnings` is the text that one feature adds to a row's, which may be empty.
    """

    def __init__(self, syntax: Syntax, intercept: Floats) -> None:
        self._syntax, self._literal = syntax, syntax.literal
        self._numbers: dict[str, str] = {}
        self.cells: dict[str, str] = {}
        self.parts = [[syntax.double.format(syntax.literal(value))] for value in intercept]
        self.warnings: list[str] = []

    def number(self, feature: Measured) -> str:
        plan, (low, high) = feature.plan, feature.bounds
        cell = self._numbers[plan.name] = self._read(plan, low >= 0 and high <= 1)
        value = self._syntax.filled.format(cell, self._literal(feature.mean))
        outside = f"{value} NOT BETWEEN {self._literal(low)} AND {self._literal(high)}"
        self._warn(feature, f"{cell} IS NULL", "out_of_range", outside)
        return value

    def offset(self, plan: Plan) -> str:
        return self._syntax.filled.format(self._read(plan), "NULL")

    def missing(self, plan: Plan) -> str:
        return f"CASE WHEN {self._numbers[plan.name]} IS NULL THEN 1 ELSE 0 END"

    def minus(self, value: str, origin: float) -> str:
        return f"({value} - ({self._literal(origin)}))"

    def product(self, values: Sequence[str]) -> str:
        return f"({' * '.join(values)})"

    def add_term(self, value: str, weights: Floats) -> None:
        for parts, weight in zip(self.parts, weights, strict=True):
            parts.append(f"{self._literal(weight)} * {value}")

    def add_levels(self, feature: Categorical, positions: Positions, table: Floats) -> None:
        syntax = self._syntax
        cell = self._cell(self._level_key(feature.plan, bool(positions.numbers)))
        # No database holds a NUL in its text.
        known: dict[str | float, int] = {
            t: at for t, at in positions.texts.items() if "\0" not in t
        }
        known |= {syntax.value_key(number): at for number, at in positions.numbers.items()}
        # SQLite sorts numbers before texts, and code points as their UTF-8 bytes.
        numbers = sorted(key for key in known if isinstance(key, float))
        texts = sorted(key for key in known if isinstance(key, str))
        keys = [(self._literal(key), known[key]) for key in numbers]
        keys += [(text_literal(key, syntax), known[key]) for key in texts]
        gaps, levels = (
            ", ".join(key for key, at in keys if (at == feature.missing_position) == missing)
            for missing in (True, False)
        )
        unseen = f"{cell} NOT IN ({levels})" if levels else "true"
        self._warn(feature, f"{cell} IN ({gaps})", "unseen_level", unseen)
        if not (syntax.from_json and len(known) > LONGEST_CASE):
            self._add_lookup(cell, keys, table)
            return
        for parts, scores in zip(self.parts, table.tolist(), strict=True):
            by_key = msgspec.json.encode({key: scores[at] for key, at in known.items()})
            found = syntax.from_json.format(text_literal(by_key.decode(), syntax), cell)
            parts.append(f"coalesce({found}, {self._literal(scores[-1])})")

    def add_calendar(self, plan: Plan, unit: Unit, table: Floats) -> None:
        seconds = self.cells[self._numbers[plan.name]]
        counted = f"CAST({self._syntax.calendar[unit].format(seconds)} AS integer)"
        index = self._cell(_FROM_ZERO[unit].format(counted))
        self._add_lookup(index, [(str(at), at) for at in range(table.shape[1] - 1)], table)

    def _level_key(self, plan: Plan, by_value: bool) -> str:
        syntax, cell = self._syntax, column(plan.name)
        text = syntax.trimmed.format(cell)
        spaced = syntax.single_spaced.format(syntax.normalized.format(text))
        key = f"coalesce({syntax.folded.format(spaced)}, '')"
        branches = []
        if markers := self._markers(plan):
            branches.append(f"WHEN {text} IN ({markers}) THEN ''")
        if by_value:
            branches.append(syntax.by_value.format(cell, text))
        return f"CASE {' '.join(branches)} ELSE {key} END" if branches else key

    def _add_lookup(self, cell: str, keys: list[tuple[str, int]], table: Floats) -> None:
        for parts, scores in zip(self.parts, table.tolist(), strict=True):
            branches = [(key, self._literal(scores[position])) for key, position in keys]
            otherwise = self._syntax.double.format(self._literal(scores[-1]))
            choose = _case if len(branches) <= LONGEST_CASE else _halved_case
            parts.append(choose(cell, branches, otherwise))

    def _read(self, plan: Plan, boolean: bool = False) -> str:
        """A number or a date, which is null where it is missing."""
        syntax, cell = self._syntax, column(plan.name)
        number = syntax.number_or_boolean if boolean else syntax.number
        value = (syntax.seconds if plan.type == "date" else number).format(cell)
        absent = []
        if markers := self._markers(plan):
            absent.append(f"{syntax.trimmed.format(cell)} IN ({markers})")
        if plan.type == "numeric" and (numbers := missing_numbers(plan.spelling.na_values)):
            absent.append(f"{value} IN ({', '.join(map(self._literal, sorted(numbers)))})")
        whens = "".join(f"WHEN {test} THEN NULL " for test in absent)
        return self._cell(f"CASE {whens}ELSE {value} END" if absent else value)

    def _warn(self, feature: Measured | Categorical, missing: str, code: Caution, new: str) -> None:
        """`new` tests for a value that training did not see."""
        imputed, other = (
            text_literal(f"{SEPARATOR}{each}: {feature.plan.name}", self._syntax)
            for each in ("imputed", code)
        )
        if_missing = "''" if feature.flagged else imputed
        self.warnings.append(
            f"CASE WHEN {missing} THEN {if_missing} WHEN {new} THEN {other} ELSE '' END"
        )

    def _markers(self, plan: Plan) -> str:
        markers = (marker for marker in plan.spelling.na_values if "\0" not in marker)
        return ", ".join(text_literal(marker, self._syntax) for marker in markers)

    def _cell(self, expression: str) -> str:
        name = f"x{len(self.cells)}"
        self.cells[name] = expression
        return name


def column(name: str) -> str:
    # SQLite would take a bare quoted name that matches no column for a string.
    return f"{SOURCE}.{identifier(name)}"


def _case(cell: str, branches: list[tuple[str, str]], otherwise: str) -> str:
    whens = " ".join(f"WHEN {key} THEN {value}" for key, value in branches)
    return f"CASE {cell} {whens} ELSE {otherwise} END"


def _halved_case(cell: str, branches: list[tuple[str, str]], otherwise: str) -> str:
    """`branches` are in rising order, and the cell is never null."""
    if len(branches) <= LONGEST_CASE:
        # SQLite checks each literal that it compares against all earlier ones, which takes time
        # by the square of their number. It spares a function's arguments that.
        whens = " ".join(f"WHEN nullif({cell}, {key}) IS NULL THEN {to}" for key, to in branches)
        return f"CASE {whens} ELSE {otherwise} END"
    middle = len(branches) // 2
    halves = branches[:middle], branches[middle:]
    low, high = (_halved_case(cell, half, otherwise) for half in halves)
    return f"CASE WHEN {cell} < {branches[middle][0]} THEN {low}\n      ELSE {high} END"
