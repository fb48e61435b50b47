"""What each average marginal effect changes: a number by a little, or a level for another."""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from logitd.model.encoder import Encoder
from logitd.model.features.base import Feature, Variable
from logitd.model.terms.plain import Linear
from logitd.model.terms.term import Term
from logitd.model.terms.transforms.bins import Bins


class Change(NamedTuple):
    column: str
    variable: int
    names: list[str]
    """One for each effect."""
    terms: list[tuple[Term, slice]]
    """Those that read the variable."""
    settings: dict[int, Any] | None
    """The values that variables take: at the reference, and then for each name. None for a
    derivative."""
    is_line: bool = False
    """The scores have the same slope in every row."""


def changes_of(encoder: Encoder, binary: Collection[str]) -> Iterator[Change]:
    """`binary` are the numeric columns that hold only 0 and 1. Words have no margins."""
    readers: dict[tuple[str, int], list[tuple[Term, slice]]] = {}
    for term, span in zip(encoder.terms, encoder.spans, strict=True):
        if span.stop > span.start:
            for key in {(factor.column, factor.variable) for factor in term.factors}:
                readers.setdefault(key, []).append((term, span))
    for feature in encoder.features:
        column = feature.spec.name
        for index, variable in enumerate(encoder.variables[column]):
            if variable.kind == "word" or not (terms := readers.get((column, index))):
                continue
            only, *more = terms[0][0].factors
            is_linear = type(only) is Linear and not more and len(terms) == 1
            if is_linear and variable.kind != "missing" and column not in binary:
                yield Change(column, index, [variable.name], terms, None, is_line=True)
                continue
            factors = [f for term, _ in terms for f in term.factors if f.column == column]
            names, settings = [variable.name], None
            if variable.shares:
                names, settings = _levels(variable, index)
            elif all(isinstance(factor, Bins) for factor in factors):
                names, settings = _bands(feature, variable, factors[0])
            elif variable.kind == "missing" or column in binary:
                settings = {index: np.array([0.0, 1.0])}
            if names:
                yield Change(column, index, names, terms, settings)


def _levels(variable: Variable, index: int) -> tuple[list[str], dict[int, Any]]:
    others = [level for level in range(len(variable.levels)) if level != variable.reference]
    names = [f"{variable.name}={variable.levels[level]}" for level in others]
    return names, {index: np.array([variable.reference, *others])}


def _bands(feature: Feature, variable: Variable, bins: Any) -> tuple[list[str], dict[int, Any]]:
    """Against the lowest."""
    names = replace(bins, drops_reference=False).names(variable)
    values = np.array([variable.low, *bins.edges, *feature.average()[0]])[: len(names)]
    missing = np.arange(len(names)) > len(bins.edges)
    return names[1:], {0: values, 1: missing} if bins.flagged else {0: values}
