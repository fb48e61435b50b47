"""From the terms that a request lists to fitted ones."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import combinations
from typing import Any

import numpy as np

from logitd.core.arrays import Floats, Integers
from logitd.model.columns.frame import ColumnSpec
from logitd.model.features.base import Feature
from logitd.model.features.numeric import Numeric
from logitd.model.terms.factor import Factor
from logitd.model.terms.plain import Linear, plain_factor
from logitd.model.terms.term import Term
from logitd.model.terms.transforms import TRANSFORMS
from logitd.model.terms.transforms.smooth import MOST_KNOTS, Smooth
from logitd.model.terms.transforms.transform import TrainingColumn
from logitd.schemas.params import TrainParams
from logitd.schemas.params.formula import FactorSpec, TermSpec
from logitd.training.encoding.bands import choose_edges
from logitd.training.encoding.surfaces import surface

ColumnReader = Callable[[ColumnSpec], tuple[Floats, Floats]]
"""As `TrainingColumn.read`. Only a transform calls it, for one column at a time."""


def fit_terms(
    listed: Sequence[TermSpec],
    features: dict[str, Any],
    params: TrainParams,
    read: ColumnReader,
    labels: Integers,
) -> list[Term]:
    """`labels` are over the whole table, like what `read` gives."""
    variables = cache(lambda name: features[name].variables())
    directions, copies = params.directions, 2 if params.trials else 1

    @cache
    def edges(name: str) -> tuple[float, ...]:
        values, weights = read(features[name].spec)
        observations = params.observations(weights[weights > 0])
        return choose_edges(values, weights, labels, observations, directions.get(name, 0))

    @cache
    def fit(spec: FactorSpec, drops_reference: bool) -> Factor:
        name, transform, argument = spec
        if transform is None:
            return plain_factor(name, 0, variables(name)[0], drops_reference)
        own, direction = partial(read, features[name].spec), directions.get(name, 0)
        column = TrainingColumn(
            features[name], drops_reference, own, params.observations, direction, copies
        )
        return TRANSFORMS[transform].fit(column, edges(name) if chooses_bands(spec) else argument)

    def side(factor: Factor) -> Factor:
        """Of a surface, in which every number is a curve."""
        variable = variables(factor.column)[0]
        if factor.storage != "dense":
            return factor
        if variable.kind == "number":
            return fit(FactorSpec(factor.column, "smooth"), False)
        evenly = np.linspace(variable.low, variable.high, MOST_KNOTS)
        return Smooth.of(factor.column, 0, evenly, np.ones(len(evenly)), MOST_KNOTS)

    terms, completed, surfaces = [], set(), set()
    lacks_intercept = not params.fit_intercept
    for term, margins in _with_margins(listed):
        name, transform, _ = term[0]
        if len(term) == 1 and not transform and _is_one_number(features[name]):
            terms.append(Term((Linear(name, 0),)))  # As most terms of a wide table are.
            continue
        factors = []
        for spec, has_margin in zip(term, margins, strict=True):
            factor = fit(spec, has_margin and not params.penalized)
            if lacks_intercept and factor.storage == "codes":
                # The first category's levels stand in for the intercept, as they do in R.
                factor, lacks_intercept = fit(spec, False), False
            factors.append(factor)
        # A category of one level may have no coefficient, and then neither has its product.
        empty = [factor for factor in factors if not factor.width]
        if len(term) > 1 and any(spec.transform == "smooth" for spec in term):
            # `s(a):b` and `s(a):s(b)` are one surface.
            if (sides := frozenset(map(side, factors))) not in surfaces:
                surfaces.add(sides)
                terms.append(surface([side(factor) for factor in factors]))
        else:
            terms.append(Term(tuple(empty[:1] or factors)))
        # A feature's other variables, such as a date's month, follow the first term that has it.
        for name, transform, _ in term:
            if name not in completed and not (transform and TRANSFORMS[transform].codes_missing):
                completed.add(name)
                terms += [
                    Term((plain_factor(name, index, variable, not params.penalized),))
                    for index, variable in enumerate(variables(name))
                    if index and (len(term) == 1 or variable.kind == "missing")
                ]
    return terms


def _is_one_number(feature: Feature) -> bool:
    return type(feature) is Numeric and not feature.flagged


def chooses_bands(spec: FactorSpec) -> bool:
    return spec.transform == "bins" and spec.argument is None


def _with_margins(terms: Sequence[TermSpec]) -> Iterator[tuple[TermSpec, list[bool]]]:
    """For each factor, whether an earlier term holds the rest of its term.

    Only then does a category's reference level repeat what the model has. This is R's rule.
    """
    seen: set[frozenset[FactorSpec]] = set()
    for term in terms:
        if len(term) == 1:  # Most are, and the rest of such a term is the intercept.
            seen.add(frozenset(term))
            yield term, [True]
            continue
        whole = frozenset(term)
        yield term, [whole - {factor} in seen for factor in term]
        for size in range(len(term)):
            seen.update(map(frozenset, combinations(term, size + 1)))
