"""SQL expressions, and the steps of the query that give some of them names."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import msgspec

from logitd.exports.dialects import Syntax, text_literal

# A CASE tries its branches in turn, so SQLite first halves a longer list of levels by comparisons.
# PostgreSQL gets JSON instead, since it may spend minutes compiling thousands of branches.
LONGEST_CASE = 32

Step = dict[str, str]
"""The columns of one step, by name."""


@dataclass(frozen=True)
class Expression:
    text: str
    step: int
    """The first in which all that it names is known. Step 0 reads the table."""


@dataclass(frozen=True)
class Lookup:
    """A number for each value of a named column. It stays a table, so that two become one CASE."""

    column: Expression
    found: dict[Any, float]
    """In the order in which SQLite sorts the keys."""
    otherwise: float

    def then(self, function: Callable[[Any], float]) -> "Lookup":
        found = {key: function(value) for key, value in self.found.items()}
        return replace(self, found=found, otherwise=function(self.otherwise))


class Steps:
    def __init__(self, syntax: Syntax) -> None:
        self._syntax = syntax
        self._names: dict[str, Expression] = {}
        self.steps: list[Step] = []

    def named(self, value: Expression) -> Expression:
        """As a column of its step, so that it is written and worked out once."""
        if value.text.isidentifier():
            return value
        if value.text not in self._names:
            name = f"x{len(self._names)}"
            self._names[value.text] = Expression(name, value.step + 1)
            if value.step == len(self.steps):
                self.steps.append({})
            self.steps[value.step][name] = value.text
        return self._names[value.text]

    def literal(self, value: str | float) -> str:
        if isinstance(value, str):
            return text_literal(value, self._syntax)
        return str(value) if isinstance(value, int) else self._syntax.literal(value)

    def written(self, lookup: Lookup) -> Expression:
        syntax, cell, found = self._syntax, lookup.column.text, lookup.found
        otherwise = self.literal(lookup.otherwise)
        if isinstance(lookup.otherwise, float):
            otherwise = syntax.double.format(otherwise)
        if syntax.from_json and len(found) > LONGEST_CASE:
            by_key = self.literal(msgspec.json.encode(found).decode())
            text = f"coalesce({syntax.from_json.format(by_key, cell)}, {otherwise})"
        else:
            branches = [(self.literal(key), self.literal(value)) for key, value in found.items()]
            text = (_case if len(found) <= LONGEST_CASE else _halved_case)(
                cell, branches, otherwise
            )
        return Expression(text, lookup.column.step)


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
