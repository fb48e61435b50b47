"""What a new model takes from the one that `from` names, and the fields laid over that."""

from typing import Any

from logitd.errors import Refusal
from logitd.schemas.params import TrainParams
from logitd.schemas.params.formula import Formula
from logitd.store import datasets
from logitd.store.models import Origin
from logitd.store.store import Store
from logitd.tables.cells.cells import quoted

# A formula says these itself.
_IN_FORMULA = ("target", "features", "transforms", "interactions", "fit_intercept")
# These say what a cell means. The other options suit one file, and perhaps not the next.
_CELL_OPTIONS = ("na_values", "case_sensitive")


def overridden(origin: Origin, given: dict[str, Any]) -> dict[str, Any]:
    """Earlier fields go where the given ones leave them no use, as `penalty: none` does `alpha`."""
    request = origin.request
    # In new data the other class may be the rarer, which would reverse a threshold or a scorecard.
    if origin.guessed_class is not None and _keeps_classes(origin.target, given):
        request = request | {"positive_class": origin.guessed_class}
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


def datasets_of(store: Store, origin: Origin, ref: str) -> list[str]:
    if origin.datasets and datasets.are_stored(store, origin.datasets):
        return origin.datasets
    reason = "a dataset of it has been deleted" if origin.datasets else "it was imported"
    detail = f"The data of {quoted(ref)} is not here: {reason}. Send a table or a `dataset`."
    raise Refusal("not_found", detail)


def cell_options(store: Store, origin: Origin) -> dict[str, Any]:
    """Those of the model's last dataset, which a new file is read by unless it has its own."""
    last = origin.datasets[-1:]
    if not (last and datasets.are_stored(store, last)):
        return {}
    options = datasets.get(store, last[0]).options
    return {name: options[name] for name in _CELL_OPTIONS if name in options}


def _keeps_classes(target: str | None, given: dict[str, Any]) -> bool:
    if any(given.get(name) for name in ("reference_class", "ordinal", "trials")):
        return False
    in_formula = Formula(given["formula"]).target if "formula" in given else None
    return (in_formula or given.get("target", target)) == target


def _still_used(features: list[str], formula: str) -> list[str]:
    """Without them, `.` would bring in the columns that the earlier model was kept from."""
    try:
        terms = Formula(formula, features).terms
    except ValueError as error:
        raise Refusal("invalid_parameter", str(error)) from None
    used = {factor.column for term in terms for factor in term}
    return [name for name in features if name in used]
