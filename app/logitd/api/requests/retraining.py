"""A model's training request, with other fields laid over it."""

from typing import Any

from logitd.errors import Refusal
from logitd.schemas.formula import Formula
from logitd.schemas.params import TrainParams

# A formula says these itself.
_IN_FORMULA = ("target", "features", "transforms", "interactions", "fit_intercept")


def overridden(request: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    """Earlier fields go where the given ones leave them no use, as `penalty: none` does `alpha`."""
    merged = request | given
    unused = set(TrainParams.model_construct(**merged).ignored())
    if "features" in given:
        unused.add("exclude")
    if "formula" in given:
        unused.update(_IN_FORMULA)
    kept = {name: value for name, value in request.items() if name not in unused}
    if "formula" in given and "features" in request and Formula(given["formula"]).has_dot:
        earlier = [name for name in request["features"] if name not in merged.get("exclude", ())]
        kept["features"] = _still_used(earlier, given["formula"])
    return kept | given


def _still_used(features: list[str], formula: str) -> list[str]:
    """Without them, `.` would bring in the columns that the earlier model was kept from."""
    try:
        terms = Formula(formula, features).terms
    except ValueError as error:
        raise Refusal("invalid_parameter", str(error)) from None
    used = {factor.column for term in terms for factor in term}
    return [name for name in features if name in used]
