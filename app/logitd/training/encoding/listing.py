"""The terms that a request asks for, checked against its columns before any row is read."""

from collections.abc import Mapping, Sequence
from typing import Any

from logitd.errors import Refusal
from logitd.model.columns.frame import ColumnSpec
from logitd.model.terms.transforms import TRANSFORMS
from logitd.schemas.base import suggestion
from logitd.schemas.params import TrainParams
from logitd.schemas.params.formula import FactorSpec, TermSpec, unique_terms
from logitd.tables.cells.cells import quoted

# A transform for all features passes over those with fewer, such as columns of 0 and 1.
FEWEST_VALUES = 3

Distinct = Mapping[str, int | None]
"""How many distinct values each column has. None is too many to count."""


def list_terms(
    features: Sequence[ColumnSpec], params: TrainParams, distinct: Distinct
) -> list[TermSpec]:
    """Each feature by itself, then `interactions`. A formula lists its own."""
    factors = {spec.name: FactorSpec(spec.name) for spec in features}
    interactions = params.named_interactions
    for name in params.term_columns():
        if name not in factors:
            detail = f"{quoted(name)} has a transform, an interaction or a direction, "
            detail += "so list it in `features`."
            raise Refusal("invalid_parameter", detail, column=name)
    if shared := params.shared_transform:
        transform, argument = _transform(shared)
        fewest = max(_fewest_values(transform, argument), FEWEST_VALUES)
        for spec in features:
            if spec.type == "numeric" and _has(distinct[spec.name], fewest):
                factors[spec.name] = FactorSpec(spec.name, transform, argument)
    for name, given in params.column_transforms.items():
        factors[name] = FactorSpec(name, *_transform(given))
    products = (tuple(factors[name] for name in group) for group in sorted(interactions, key=len))
    return list(unique_terms([*zip(factors.values()), *products]).values())


def check_terms(
    terms: Sequence[TermSpec], features: Sequence[ColumnSpec], distinct: Distinct
) -> None:
    types = {spec.name: spec.type for spec in features}
    for term in terms:
        if len(term) == 1 and term[0].transform is None:
            continue
        _check_sides(term)
        for name, transform, argument in term:
            if len(term) > 1 and types[name] == "text":
                detail = (
                    f"{quoted(name)} is text, which cannot be in an interaction. If it holds "
                    "levels, make it categorical in `types`."
                )
                raise Refusal("invalid_parameter", detail, column=name)
            if transform is None:
                continue
            fewest = _fewest_values(transform, argument, name)
            if types[name] != "numeric":
                detail = f"`{transform}` needs numbers, and {quoted(name)} is {types[name]}."
                raise Refusal("invalid_parameter", detail, column=name)
            if not _has(distinct[name], fewest):
                detail = (
                    f"That `{transform}` needs {fewest} distinct values, and {quoted(name)} has "
                    f"{distinct[name]}. Ask for fewer knots, or make it categorical in `types`."
                )
                raise Refusal("invalid_parameter", detail, column=name)


def multiplied(terms: Sequence[TermSpec], features: Sequence[ColumnSpec]) -> list[FactorSpec]:
    """The factors that `degree` multiplies: the terms that are one number of a numeric feature."""
    numeric = {spec.name for spec in features if spec.type == "numeric"}
    alone = [term[0] for term in terms if len(term) == 1 and term[0].column in numeric]
    return [each for each in alone if not each.transform or TRANSFORMS[each.transform].is_number]


def _check_sides(term: TermSpec) -> None:
    """In a surface every number is a curve, so two factors of one column would be the same."""
    names = [factor.column for factor in term]
    if len(set(names)) < len(names) and any(factor.transform == "smooth" for factor in term):
        name = max(names, key=names.count)
        detail = f"A product with a curve in it has {quoted(name)} twice. Leave that term out."
        raise Refusal("invalid_parameter", detail, column=name)


def _transform(given: str | Mapping[str, Any]) -> tuple[str, Any]:
    if isinstance(given, str):
        return given, None
    [(name, argument)] = given.items()
    return name, tuple(argument) if isinstance(argument, list) else argument


def _fewest_values(transform: str, argument: Any, column: str | None = None) -> int:
    """Refuses a transform that does not exist, or an argument that it does not take."""
    if transform not in TRANSFORMS:
        detail = (
            f"There is no transform {quoted(transform)}.{suggestion(transform, TRANSFORMS)} "
            f"There are {', '.join(TRANSFORMS)}."
        )
        raise Refusal("invalid_parameter", detail, column=column)
    if not TRANSFORMS[transform].accepts(argument):
        place = "" if column is None else f" of {quoted(column)}"
        detail = f"The transform{place} must be as in {TRANSFORMS[transform].usage}."
        raise Refusal("invalid_parameter", detail, column=column)
    return TRANSFORMS[transform].fewest_values(argument)


def _has(distinct: int | None, fewest: int) -> bool:
    return distinct is None or distinct >= fewest
