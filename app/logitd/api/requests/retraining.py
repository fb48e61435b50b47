"""A model's training request, with other fields laid over it."""

from typing import Any

from logitd.schemas.formula import Formula
from logitd.schemas.params import TrainParams

# A formula says these itself.
_IN_FORMULA = ("features", "transforms", "interactions", "fit_intercept")


def overridden(request: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    """Earlier fields go where the given ones leave them no use, as `penalty: none` does `alpha`."""
    unused = set(TrainParams.model_construct(**request | given).ignored())
    if "formula" in given:
        unused.update(_IN_FORMULA, ["target"] if Formula(given["formula"]).target else [])
    return {name: value for name, value in request.items() if name not in unused} | given
