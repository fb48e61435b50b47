"""The kinds of value that training's parameters take."""

from collections.abc import Callable
from typing import Annotated, Literal, get_args

from pydantic import BeforeValidator, Field, ValidationError, WrapValidator

from logitd.schemas.base import Request
from logitd.schemas.params.formula import MOST_FACTORS

ExactSolver = Literal["auto", "newton", "lbfgs"]
ScheduleName = Literal["constant", "cosine", "cosine_restarts", "cosine_svrg", "inverse_sqrt"]
FirstOrderSolver = Literal["gd", "sgd", "momentum", "nesterov", "rmsprop", "adam"]
FIRST_ORDER: tuple[str, ...] = get_args(FirstOrderSolver)
MODEL_ID_PREFIX = "mdl_"
DEFAULT_THRESHOLD = 0.5
# Solvers square such numbers and sum them over rows, which must stay finite.
LARGEST = 1e100


def _as_text(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float) else value


def _checked_name(given: object, check: Callable[[object], str]) -> str:
    try:
        name = check(given)
    except ValidationError:
        raise ValueError(
            "a name has up to 100 letters, digits, '_', '.' and '-', and no spaces. It cannot "
            "start with '.' or '-'"
        ) from None
    if name.startswith(MODEL_ID_PREFIX) or name == "import":
        raise ValueError(f"a name cannot be 'import' or start with '{MODEL_ID_PREFIX}'")
    return name


Label = Annotated[str, BeforeValidator(_as_text, json_schema_input_type=str | float | bool)]
Name = Annotated[str, Field(pattern=r"^\w[\w.-]*$", max_length=100), WrapValidator(_checked_name)]
Positive = Annotated[float, Field(gt=0)]
Share = Annotated[float, Field(ge=0, le=1)]
Decay = Annotated[float, Field(ge=0, lt=1)]
# Training knows which transforms there are, and what each takes.
TransformName = Annotated[str, Field(pattern=r"^[a-z]\w*$")]
TransformChoice = (
    TransformName | Annotated[dict[str, int | list[float]], Field(min_length=1, max_length=1)]
)
Interaction = Annotated[list[str], Field(min_length=2, max_length=MOST_FACTORS)]


class PrecisionRule(Request):
    precision: Share


class RecallRule(Request):
    recall: Share


class Costs(Request):
    fp: Positive
    fn: Positive


class CostRule(Request):
    cost: Costs


ThresholdRule = Literal["f1"] | PrecisionRule | RecallRule | CostRule


class PointScale(Request):
    points: float = Field(600, ge=-1e6, le=1e6)
    odds: Positive = 50
    double_every: float = Field(20, ge=1, le=1e6)
