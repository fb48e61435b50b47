"""Model formulas, such as `low ~ ns(age, 3) + smoke * ui`. They are parsed and never evaluated."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from logitd.schemas.base import suggestion

MOST_FACTORS = 3
MOST_PRODUCTS = 100_000
MOST_NESTED = 20
# Each function's transform. `factor` has none: it makes its column categorical.
FUNCTIONS = {"log": "log", "log1p": "log1p", "ns": "spline", "s": "smooth", "factor": None}

_TOKEN = re.compile(r"`(?:[^`]|``)+`|[\w.]+|\S")
_NAME = re.compile(r"`.+`|(?!\d+$|\.$)[\w.]+", re.DOTALL)


class FactorSpec(NamedTuple):
    """A factor as a request asks for it, before anything is learned from the rows."""

    column: str
    transform: str | None = None
    argument: int | tuple[float, ...] | None = None


TermSpec = tuple[FactorSpec, ...]
_Terms = dict[frozenset[FactorSpec], TermSpec]
"""`a:b` and `b:a` are one term."""


class Formula:
    """`others` are the columns that `.` stands for. Raises ValueError for what it cannot read."""

    def __init__(self, text: str, others: Sequence[str] = ()) -> None:
        self._tokens: list[str] = _TOKEN.findall(text)[::-1]
        self._others, self._products = others, 0
        self.columns: list[str] = []
        """Those that it names after the `~`."""
        self.categorical: list[str] = []
        self.has_dot = self.smooths = False
        self.intercept: bool | None = None
        self.target = self._name()
        self._expect("~")
        self.terms = sorted(self._sum(0).values(), key=len)
        if self._tokens:
            raise self._unexpected("one of + - * :")

    def _sum(self, depth: int) -> _Terms:
        if depth > MOST_NESTED:
            raise ValueError(f"`formula` nests more than {MOST_NESTED} parentheses.")
        terms: _Terms = {}
        sign = self._take("-") or "+"
        while sign:
            if not depth and (number := self._take("0", "1")):
                self.intercept = (number == "1") == (sign == "+")
            else:
                for key, term in self._crossed(depth).items():
                    if sign == "+":
                        terms.setdefault(key, term)
                    else:
                        terms.pop(key, None)
            sign = self._take("+", "-")
        return terms

    def _crossed(self, depth: int) -> _Terms:
        terms = self._interaction(depth)
        while self._take("*"):
            right = self._interaction(depth)
            terms = unique_terms([*terms.values(), *right.values(), *self._times(terms, right)])
        return terms

    def _interaction(self, depth: int) -> _Terms:
        terms = self._operand(depth)
        while self._take(":"):
            terms = unique_terms(self._times(terms, self._operand(depth)))
        return terms

    def _operand(self, depth: int) -> _Terms:
        if self._take("("):
            terms = self._sum(depth + 1)
            self._expect(")")
            return terms
        if self._take("."):
            self.has_dot = True
            self._count(len(self._others))
            return unique_terms((FactorSpec(name),) for name in self._others)
        name = self._name()
        factor = self._call(name) if self._take("(") else FactorSpec(name)
        self.columns.append(factor.column)
        return unique_terms([(factor,)])

    def _call(self, function: str) -> FactorSpec:
        if function not in FUNCTIONS:
            raise ValueError(
                f"`formula` has no function '{function[:100]}'.{suggestion(function, FUNCTIONS)} "
                f"It takes {', '.join(FUNCTIONS)}."
            )
        column, df = self._name(), None
        self.smooths |= function == "s"
        if function == "factor":
            self.categorical.append(column)
        if function == "ns":
            self._expect(",")
            if self._take("df"):
                self._expect("=")
            if not (self._tokens and re.fullmatch("[0-9]{1,9}", self._tokens[-1])):
                raise self._unexpected("the spline's degrees of freedom, a whole number,")
            df = int(self._tokens.pop())
        self._expect(")")
        return FactorSpec(column, FUNCTIONS[function], df)

    def _times(self, left: _Terms, right: _Terms) -> list[TermSpec]:
        self._count(len(left) * len(right))
        products = [tuple(dict.fromkeys(a + b)) for a in left.values() for b in right.values()]
        if any(len(product) > MOST_FACTORS for product in products):
            raise ValueError(f"`formula` multiplies more than {MOST_FACTORS} features in one term.")
        return products

    def _count(self, terms: int) -> None:
        self._products += terms
        if self._products > MOST_PRODUCTS:
            raise ValueError(f"`formula` expands to more than {MOST_PRODUCTS:,} terms.")

    def _name(self) -> str:
        if not (self._tokens and _NAME.fullmatch(self._tokens[-1])):
            raise self._unexpected("a column")
        name = self._tokens.pop()
        return name[1:-1].replace("``", "`") if name.startswith("`") else name

    def _take(self, *tokens: str) -> str:
        return self._tokens.pop() if self._tokens and self._tokens[-1] in tokens else ""

    def _expect(self, token: str) -> None:
        if not self._take(token):
            raise self._unexpected(f"'{token}'")

    def _unexpected(self, wanted: str) -> ValueError:
        found = f"has '{self._tokens[-1][:100]}'" if self._tokens else "ends"
        return ValueError(
            f"`formula` {found} where {wanted} should come. Write it as y ~ log(a) + b * c, with "
            "backticks around a name that holds spaces or signs."
        )


def unique_terms(terms: Iterable[TermSpec]) -> _Terms:
    found: _Terms = {}
    for term in terms:
        found.setdefault(frozenset(term), term)
    return found
