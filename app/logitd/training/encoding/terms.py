"""From the terms that a request lists to fitted ones."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import combinations
from typing import Any

from logitd.core.arrays import Floats
from logitd.model.columns.frame import ColumnSpec
from logitd.model.terms.factor import Factor
from logitd.model.terms.plain import plain_factor
from logitd.model.terms.term import Term
from logitd.model.terms.transforms import TRANSFORMS
from logitd.model.terms.transforms.transform import TrainingColumn
from logitd.schemas.formula import FactorSpec, TermSpec
from logitd.schemas.params import TrainParams

ColumnReader = Callable[[ColumnSpec], tuple[Floats, Floats]]
"""As `TrainingColumn.read`. Only a transform calls it, for one column at a time."""


def fit_terms(
    listed: Sequence[TermSpec], features: dict[str, Any], params: TrainParams, read: ColumnReader
) -> list[Term]:
    variables = {name: feature.variables() for name, feature in features.items()}

    @cache
    def fit(spec: FactorSpec, drops_reference: bool) -> Factor:
        if spec.transform is None:
            return plain_factor(spec.column, 0, variables[spec.column][0], drops_reference)
        feature = features[spec.column]
        column = TrainingColumn(feature, drops_reference, partial(read, feature.spec))
        return TRANSFORMS[spec.transform].fit(column, spec.argument)

    terms, completed = [], set()
    lacks_intercept = not params.fit_intercept
    for term, margins in _with_margins(listed):
        factors = []
        for spec, has_margin in zip(term, margins, strict=True):
            factor = fit(spec, has_margin and not params.penalized)
            if lacks_intercept and factor.storage == "codes":
                # The first category's levels stand in for the intercept, as they do in R.
                factor, lacks_intercept = fit(spec, False), False
            factors.append(factor)
        # A category of one level may have no coefficient, and then neither has its product.
        empty = [factor for factor in factors if not factor.width]
        terms.append(Term(tuple(empty[:1] or factors)))
        # A feature's other variables, such as a date's month, follow the first term that has it.
        for name, transform, _ in term:
            if name not in completed and not (transform and TRANSFORMS[transform].codes_missing):
                completed.add(name)
                terms += [
                    Term((plain_factor(name, index, variable, not params.penalized),))
                    for index, variable in enumerate(variables[name])
                    if index and (len(term) == 1 or variable.kind == "missing")
                ]
    return terms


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
