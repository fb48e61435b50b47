"""The functional ANOVA of a model's scores: main effects, and what interactions add to them.

A product's average over one of its variables belongs to the effect of the others. So no effect
depends on where a number has its zero, or on which level is the reference. The components and the
average score add up to the score.
"""

import math
from collections.abc import Container, Sequence
from functools import cached_property, reduce
from itertools import combinations
from operator import add
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from logitd.core.arrays import Floats
from logitd.model.effects.rows import EffectRows
from logitd.model.encoder import Encoder
from logitd.model.terms.factor import ONE, Entry, Inputs
from logitd.model.terms.operations import BATCH
from logitd.model.terms.plain import Indicators, Linear
from logitd.model.terms.term import Term


class EffectAxis(NamedTuple):
    """A variable, together with any that says whether it was missing."""

    column: str
    variable: int


class AxisFactors(NamedTuple):
    """A term's factors on one axis."""

    term: Term
    mean: Floats
    """Of the value at each position of their table."""


class Summand:
    """What one term gives to the component of some of its axes."""

    def __init__(
        self,
        term: Term,
        span: slice,
        parts: dict[EffectAxis, AxisFactors],
        kept: Sequence[EffectAxis],
        order: Any,
    ) -> None:
        self.span = span
        self._term, self._parts, self._order = term, parts, order
        self._kept = [parts[axis] for axis in kept]
        self.layout = tuple(map(id, self._kept))
        """Summands with the same layout have the same entries."""
        self._axes = kept

    def factors(self, axis: EffectAxis) -> Sequence[Any]:
        return self._parts[axis].term.factors

    def table(self, b: Floats) -> Floats:
        """With the other axes averaged. In an interaction, each axis gains a last position that
        takes its average away."""
        if all(type(factor) is Linear for factor in self._term.factors):
            return b[:, self.span] * self._monomial_table()
        table = self._term.table(b[:, self.span])
        if len(self._parts) == 1:
            return table
        table = table.reshape(len(b), *(f.positions for f in self._term.factors[::-1]))
        sizes = [len(part.mean) for part in self._parts.values()]
        table = table.transpose(self._order).reshape(len(b), *sizes[::-1])
        for axis, part in self._parts.items():  # Each in turn comes to lie along the last axis.
            average = table @ part.mean
            if axis not in self._axes:
                table = average
            elif len(self._axes) == 1:
                table = np.moveaxis(table, -1, 1)
            else:
                table = np.moveaxis(np.concatenate([table, -average[..., None]], -1), -1, 1)
        return table.reshape(len(b), -1)

    def _monomial_table(self) -> list[float]:
        """For a coefficient of 1. Arrays this small would add a quarter to a job with `degree`."""
        means = {axis: part.mean.item() for axis, part in self._parts.items()}
        table = [math.prod([mean for axis, mean in means.items() if axis not in self._axes])]
        for axis in self._axes if len(self._axes) > 1 else ():
            table += [-means[axis] * value for value in table]
        return table

    def entries(self, inputs: Inputs) -> list[Entry]:
        if len(self._kept) == 1:
            return self._kept[0].term.entries(inputs, BATCH)
        entries, stride = [(0, ONE)], 1
        for part in self._kept:
            own = [*part.term.entries(inputs, BATCH), (len(part.mean), ONE)]
            entries = [(at + place * stride, x * y) for place, y in own for at, x in entries]
            stride *= len(part.mean) + 1
        return entries

    def mean(self, rows: EffectRows) -> Floats:
        if len(self._kept) == 1:
            return self._kept[0].mean
        size = math.prod(len(part.mean) + 1 for part in self._kept)
        if not rows.is_training:
            return np.zeros(size)
        return _position_sums(self.entries(rows.inputs), rows.shares, size)


class Component:
    def __init__(self, axes: tuple[EffectAxis, ...], rows: EffectRows) -> None:
        self.axes, self._rows = axes, rows
        self.summands: list[Summand] = []

    def at(self, inputs: Inputs, b: Floats) -> Floats:
        """[len(b), n], from the training average. It is linear in each row of coefficients."""
        total: Any = 0.0
        for alike, mean in self._layouts:
            table = reduce(add, (summand.table(b) for summand in alike))
            total = total - table @ mean[:, None] + _entry_scores(alike[0].entries(inputs), table)
        return np.asarray(total)

    def factors(self, axis: EffectAxis) -> list[Any]:
        """Those of the axis's own variable."""
        factors = (factor for summand in self.summands for factor in summand.factors(axis))
        return [factor for factor in factors if factor.variable == axis.variable]

    @cached_property
    def _layouts(self) -> list[tuple[list[Summand], Floats]]:
        """The summands of each, whose tables add up, with the mean of their entries."""
        layouts: dict[tuple[int, ...], list[Summand]] = {}
        for summand in self.summands:
            layouts.setdefault(summand.layout, []).append(summand)
        return [(alike, alike[0].mean(self._rows)) for alike in layouts.values()]


def components_of(encoder: Encoder, rows: EffectRows, without: Container[int]) -> list[Component]:
    """`without` has the places of terms to leave out."""
    places = {name: place for place, name in enumerate(encoder.by_name)}
    known: dict[tuple[Any, ...], AxisFactors] = {}

    def part_of(term: Term) -> AxisFactors:
        return AxisFactors(term, _mean(term, encoder.by_name[term.factors[0].column], rows))

    components: dict[tuple[EffectAxis, ...], Component] = {}
    for place, (term, span) in enumerate(zip(encoder.terms, encoder.spans, strict=True)):
        if place in without or span.start == span.stop:
            continue
        axes = [_axis(encoder, factor.column, factor.variable) for factor in term.factors]
        parts: dict[EffectAxis, AxisFactors] = {}
        order: list[int] = []
        if len(axes) == 1:  # Most are, and hashing a factor of many levels takes long.
            parts[axes[0]] = part_of(term)
        else:
            for axis in sorted(set(axes), key=lambda axis: (places[axis.column], axis.variable)):
                own = [at for at, other in enumerate(axes) if other == axis]
                factors = tuple(term.factors[at] for at in own)
                if factors not in known:
                    known[factors] = part_of(Term(factors))
                parts[axis] = known[factors]
                order += [len(axes) - at for at in own]
        for size in range(len(parts)):
            for kept in combinations(parts, size + 1):
                if kept not in components:
                    components[kept] = Component(kept, rows)
                components[kept].summands.append(
                    Summand(term, span, parts, kept, [0, *order[::-1]])
                )
    return list(components.values())


def _entry_scores(entries: Any, table: Floats) -> Floats:
    """[len(table), n]. A text's entries are a sparse matrix."""
    if sparse.issparse(entries):
        return np.asarray((entries @ table.T).T)
    scores = (table.take(at, axis=1).reshape(len(table), -1) * x for at, x in entries)
    total: Floats = reduce(add, scores)
    return total


def _position_sums(entries: Any, weights: Floats, size: int) -> Floats:
    """[size]: the weighted sum of the rows' values at each position."""
    if sparse.issparse(entries):
        return np.asarray(weights @ entries)
    sums = np.zeros(size)
    for at, x in entries:
        if np.ndim(at):
            sums += np.bincount(at, weights * x, size)
        else:
            sums[at] += (weights * x).sum()
    return sums


def _axis(encoder: Encoder, column: str, variable: int) -> EffectAxis:
    return EffectAxis(column, variable - (encoder.variables[column][variable].kind == "missing"))


def _mean(term: Term, feature: Any, rows: EffectRows) -> Floats:
    """The model knows it for all training rows where it can, which is better than a sample."""
    first = term.factors[0]
    if len(term.factors) == 1 and isinstance(first, Indicators):
        return np.append(first.shares, 0.0)
    if len(term.factors) == 1 and isinstance(first, Linear):
        return np.asarray(feature.average()[first.variable])
    size = math.prod(factor.positions for factor in term.factors)
    if rows.is_training:
        return _position_sums(term.entries(rows.inputs, BATCH), rows.shares, size)
    return _position_sums(term.entries({first.column: feature.average()}, BATCH), np.ones(1), size)
