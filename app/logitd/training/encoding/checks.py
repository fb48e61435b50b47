"""What `monotone` and `smooth` cannot be combined with, checked before any row is read."""

from collections.abc import Sequence

from logitd.errors import Refusal
from logitd.model.columns.frame import ColumnSpec
from logitd.schemas.params import TrainParams
from logitd.schemas.params.formula import TermSpec
from logitd.tables.cells.cells import quoted

# Each holds a few square matrices, as wide as it has coefficients.
MOST_CURVES = 1_000
MOST_SURFACES = 100


def check_curves(terms: Sequence[TermSpec]) -> None:
    sizes = list(
        {term: len(term) for term in terms for each in term if each.transform == "smooth"}.values()
    )
    curves, surfaces = sizes.count(1), len(sizes) - sizes.count(1)
    if curves > MOST_CURVES or surfaces > MOST_SURFACES:
        detail = (
            f"`smooth` would make {curves:,} curves and {surfaces:,} surfaces, and the limits are "
            f"{MOST_CURVES:,} and {MOST_SURFACES:,}. Name fewer columns or interactions."
        )
        raise Refusal("limit_exceeded", detail)


def check_monotone(
    terms: Sequence[TermSpec], features: Sequence[ColumnSpec], params: TrainParams
) -> None:
    types = {spec.name: spec.type for spec in features}
    for name in params.monotone:
        own = [term for term in terms if any(each.column == name for each in term)]
        if reason := _why_not_monotone(name, types.get(name), own, params):
            detail = f"`monotone` cannot apply to {quoted(name)}: {reason}."
            raise Refusal("invalid_parameter", detail, column=name)


def _why_not_monotone(
    name: str, kind: str | None, terms: Sequence[TermSpec], params: TrainParams
) -> str | None:
    transforms = {term[0].transform for term in terms}
    if kind != "numeric":
        return "it is in no term" if kind is None else f"that needs numbers, and it is {kind}"
    if name == params.offset:
        return "it is the `offset` too, whose effect is fixed"
    if any(len(term) > 1 for term in terms):
        return "in an interaction, another feature could reverse its effect. Leave that out"
    if "spline" in transforms:
        return "a spline may turn back. Use `smooth`"
    if params.degree > 1 and transforms - {"smooth", "bins"}:
        return "the powers and products of `degree` may turn back. Use `smooth`"
    if transforms & {"smooth", "bins"} and not params.fit_intercept:
        return "as a curve or as bands, it needs an intercept"
    return None
