"""The parameters of training: one definition for JSON, forms, OpenAPI, the CLI and the docs."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    BeforeValidator,
    Field,
    ValidationError,
    ValidationInfo,
    WrapValidator,
    field_validator,
    model_validator,
)

from logitd.schemas.base import Request
from logitd.schemas.datasets import ColumnType
from logitd.schemas.formula import MOST_FACTORS, Formula

ExactSolver = Literal["auto", "newton", "lbfgs"]
ScheduleName = Literal["constant", "cosine", "cosine_restarts", "cosine_svrg", "inverse_sqrt"]
FirstOrderSolver = Literal["gd", "sgd", "momentum", "nesterov", "rmsprop", "adam"]
FIRST_ORDER: tuple[str, ...] = get_args(FirstOrderSolver)
MODEL_ID_PREFIX = "mdl_"
DEFAULT_THRESHOLD = 0.5
# Solvers square such numbers and sum them over rows, which must stay finite.
LARGEST = 1e100

# The solvers that read each control. Any other solver refuses it.
SOLVER_CONTROLS: dict[str, tuple[str, ...]] = {
    "learning_rate": FIRST_ORDER,
    "schedule": FIRST_ORDER,
    "stop_loss": FIRST_ORDER,
    "patience": FIRST_ORDER,
    "batch_size": tuple(solver for solver in FIRST_ORDER if solver != "gd"),
    "momentum": ("momentum", "nesterov"),
    "decay": ("rmsprop",),
    "beta1": ("adam",),
    "beta2": ("adam",),
    "epsilon": ("rmsprop", "adam"),
}


def _as_text(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float) else value


def _numbers(value: object) -> list[float]:
    if isinstance(value, list | dict):
        items = value.values() if isinstance(value, dict) else value
        return [number for item in items for number in _numbers(item)]
    return [value] if isinstance(value, float) else []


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
# An example says more about these than their schemas do.
_SHAPES = {
    "transforms": 'one transform, or one for each column, as in {"a": "log", "b": {"spline": 3}}',
    "interactions": 'lists of two or three features, as in [["a", "b"]], or "auto"',
}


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


class TrainParams(Request):
    """A null is the same as leaving the parameter out."""

    target: str | None = Field(
        None, description="The column to predict. Required unless `y` or `formula` is."
    )
    name: Name | None = Field(None, description="Each success under a name is its next version.")

    features: list[str] | None = Field(
        None, min_length=1, description="The columns to use. Default: every usable one."
    )
    exclude: list[str] = Field([], description="Columns to leave out.")
    types: dict[str, ColumnType] = Field({}, description="Types to use instead of inferred ones.")
    missing: Literal["impute", "drop", "error"] | None = Field(
        None,
        description="What to do with a row that has a missing feature. "
        "Default: `impute`, but `drop` with no penalty or `firth`.",
    )
    degree: int = Field(1, ge=1, le=4, description="Degree of polynomial terms of numeric columns.")
    transforms: dict[str, TransformChoice] | TransformChoice | None = Field(
        None,
        description='Per column: `smooth`, `bins`, `log`, `log1p`, `{"spline": 3}` or '
        '`{"bins": [6, 12]}`. Or one of these, for every numeric feature with enough distinct '
        "values.",
    )
    interactions: list[Interaction] | Literal["auto"] | None = Field(
        None,
        description="Lists of two or three features to multiply, of any type but text. Or `auto`, "
        "which picks the pairs that help.",
    )
    monotone: dict[str, Literal["increasing", "decreasing"]] = Field(
        {},
        description="Per column, the only way that it may move the positive class's probability.",
    )
    scorecard: PointScale | None = Field(
        None,
        description="Give predictions `points`: this many at these `odds` against the positive "
        "class, and `double_every` more for each doubling. `{}` is 600, 50 and 20.",
    )
    formula: str | None = Field(
        None,
        max_length=100_000,
        description="The target and the terms, as in `low ~ ns(age, 3) + log(lwt) + smoke * ui`.",
    )
    positive_class: Label | None = Field(
        None, description="Default: the label that reads as yes, else the rarer one."
    )
    ordinal: bool | Annotated[list[Label], Field(min_length=1)] = Field(
        False,
        description="Fit ordered classes by proportional odds: `true` for a numeric target, or "
        "the classes from lowest to highest.",
    )
    trials: str | None = Field(
        None, description="A column of trials. The target is their number, or share, of successes."
    )
    reference_levels: dict[str, Label] = Field(
        {}, description="Per column, the level that others are compared with. Default: the first."
    )
    reference_class: Label | None = Field(
        None,
        description="The class that others are compared with. Default: the first.",
    )

    penalty: Literal["none", "l1", "l2", "elasticnet", "firth"] = Field(
        "l2", description="`none` and `firth` give standard errors and p-values."
    )
    alpha: Annotated[float, Field(ge=0, le=LARGEST)] | Literal["cv"] | None = Field(
        None,
        description="The penalty's strength, or `cv` to choose it by log loss. "
        "Default: 1 / rows, 5 / rows for a `scorecard`, or `cv` with a text column. "
        "A weight counts as that many rows, "
        "unless `weight_kind` is `sampling`.",
    )
    l1_ratio: Share = Field(0.5, description="The share of L1 in `elasticnet`.")
    standardize: bool = Field(True, description="Penalize numeric columns as if standardized.")
    fit_intercept: bool = Field(True, description="Fit an intercept. It is never penalized.")

    weights: str | None = Field(None, description="A column of row weights.")
    weight_kind: Literal["frequency", "sampling"] | None = Field(
        None, description="What the weights mean. Inference with weights needs it."
    )
    offset: str | None = Field(None, description="A column that is added to the log-odds.")
    class_weight: Literal["balanced"] | dict[str, Positive] | None = Field(
        None, description="Moves the fit and the labels; probabilities keep the true base rate."
    )

    solver: Literal[ExactSolver, FirstOrderSolver] = Field(
        "auto", description="`auto`, `newton` and `lbfgs` are exact; the others are first-order."
    )
    max_iter: int | None = Field(
        None, ge=1, le=10**9, description="The most updates. Default: per solver."
    )
    tol: float | None = Field(
        None,
        ge=0,
        le=1e6,
        description="Bound on the full-data optimality measure. Default: per solver.",
    )
    initial_weights: list[float] | list[list[float]] | str | None = Field(
        None, description="Starting coefficients, intercept first, or a model reference."
    )
    learning_rate: Positive | Literal["auto"] = Field(
        "auto", description="The step on the mean gradient. `auto` tries ... 0.1, 0.3, 1, 3 ..."
    )
    schedule: ScheduleName | None = Field(
        None,
        description="How the rate falls. `cosine_svrg` also corrects the last batches for noise. "
        "Default: `constant`, but `cosine_restarts` for an `auto` rate on mini-batches, or "
        "`cosine_svrg` if those are under 32 rows or the solver is `rmsprop`.",
    )
    batch_size: int = Field(128, ge=1, le=10**9, description="Rows in each update.")
    momentum: Decay = Field(0.9, description="Memory of `momentum` and `nesterov`.")
    decay: Decay = Field(0.9, description="Memory of `rmsprop`.")
    beta1: Decay = Field(0.9, description="Memory of `adam`'s first moment.")
    beta2: Decay = Field(0.999, description="Memory of `adam`'s second moment.")
    epsilon: Positive = Field(1e-8, description="Added to the divisor of `rmsprop` and `adam`.")
    stop_loss: Positive | None = Field(None, description="Stop once the batch loss is below this.")
    patience: int | None = Field(
        None, ge=1, description="Stop after this many checks with no better validation loss."
    )

    validation: Literal["kfold", "holdout", "none"] | None = Field(
        None,
        description="Default: `kfold` under 5,000 rows or with `folds`, else `holdout` of 20%.",
    )
    folds: int = Field(5, ge=2, le=100, description="Folds of `kfold` and of `alpha: cv`.")
    group_by: str | None = Field(None, description="A column whose groups are never split.")
    order_by: str | None = Field(None, description="A column by which the latest rows validate.")
    threshold: Share | ThresholdRule = Field(
        DEFAULT_THRESHOLD,
        description="The probability from which the label is positive, or a rule to tune it.",
    )
    seed: int = Field(0, ge=0, lt=2**63, description="Seeds the folds, samples and shuffles.")

    @property
    def penalized(self) -> bool:
        return self.penalty not in ("none", "firth") and self.alpha != 0

    @property
    def missing_rule(self) -> str:
        # Imputing a confounder biases the other estimates, which matters where they are tested.
        return self.missing or ("impute" if self.penalized else "drop")

    @property
    def column_transforms(self) -> dict[str, Any]:
        """Empty if `transforms` is one for all columns. No transform's argument is a transform."""
        given = self.transforms if isinstance(self.transforms, dict) else {}
        return {name: each for name, each in given.items() if isinstance(each, str | dict)}

    @property
    def shared_transform(self) -> str | dict[str, Any] | None:
        return None if self.column_transforms else self.transforms or None

    @property
    def smooths(self) -> bool:
        """Whether the model has curves, so that each term learns its own penalty."""
        if self.formula is not None:
            return Formula(self.formula).smooths
        return "smooth" in (self.transforms, *self.column_transforms.values())

    @property
    def named_interactions(self) -> list[list[str]]:
        return self.interactions if isinstance(self.interactions, list) else []

    @property
    def directions(self) -> dict[str, int]:
        return {name: 1 if way == "increasing" else -1 for name, way in self.monotone.items()}

    def observations(self, weights: Any, factors: Any = 1.0) -> float:
        """How many independent rows there are in rows of these weights, by Kish's formula. Only a
        frequency weight counts as several rows. `factors` are the rows' class weights."""
        if not len(weights):
            return 0.0
        whole = weights * factors
        relative = factors if self.weight_kind == "frequency" else whole / whole.max()
        total = (whole if self.weight_kind == "frequency" else relative).sum()
        return float(total / ((whole / whole.sum()) * relative).sum())

    def term_columns(self) -> list[str]:
        """Those that `transforms`, `interactions`, `monotone` and the terms of `formula` name."""
        multiplied = [name for names in self.named_interactions for name in names]
        in_formula = [] if self.formula is None else Formula(self.formula).columns
        return [*self.column_transforms, *multiplied, *self.monotone, *in_formula]

    def ignored(self) -> dict[str, str]:
        """The parameters that the other choices leave unused, each with the reason."""
        reasons = {
            control: f"solver '{self.solver}' does not use it; it is for {', '.join(solvers)}"
            for control, solvers in SOLVER_CONTROLS.items()
            if self.solver not in solvers
        }
        if self.penalty != "elasticnet":
            reasons["l1_ratio"] = "only penalty 'elasticnet' uses it"
        if self.penalty in ("none", "firth"):
            reasons["alpha"] = f"penalty '{self.penalty}' has no strength"
        if self.smooths:
            learned = "with `smooth`, each term's penalty and start are learned"
            reasons |= dict.fromkeys(("alpha", "standardize", "initial_weights"), learned)
        if self.weights is None:
            reasons["weight_kind"] = "it needs `weights`"
        if self.ordinal:
            reasons["reference_class"] = "`ordinal` compares the classes above and below each cut"
        return reasons

    @field_validator("initial_weights", "class_weight")
    @classmethod
    def _check_sizes(cls, given: Any) -> Any:
        if any(abs(number) > LARGEST for number in _numbers(given)):
            raise ValueError(f"no number's size may be over {LARGEST:g}")
        return given

    @model_validator(mode="before")
    @classmethod
    def _drop_nulls(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {k: v for k, v in given.items() if v is not None or k not in cls.model_fields}

    @field_validator(*_SHAPES, mode="wrap")
    @classmethod
    def _check_shape(cls, given: Any, check: Callable[[Any], Any], info: ValidationInfo) -> Any:
        try:
            return check(given)
        except ValidationError:
            raise ValueError(f"it takes {_SHAPES[str(info.field_name)]}") from None

    @field_validator("interactions")
    @classmethod
    def _check_interactions(cls, given: Any) -> Any:
        if isinstance(given, list) and any(len(set(names)) < len(names) for names in given):
            raise ValueError("one names a feature twice. For powers, use `degree` or a spline")
        return given

    @model_validator(mode="after")
    def _apply_formula(self) -> Self:
        """Its target, types and intercept become those fields, which still count as not sent."""
        if self.formula is None:
            return self
        if self.transforms or self.named_interactions:
            raise ValueError("With a `formula`, write transforms and interactions in it.")
        formula = Formula(self.formula)
        stated = {"target": formula.target, "fit_intercept": formula.intercept}
        for name, value in stated.items():
            if value is not None:
                if name in self.model_fields_set and getattr(self, name) != value:
                    raise ValueError(f"`{name}` contradicts `formula`. Leave it out.")
                object.__setattr__(self, name, value)
        categorical = dict.fromkeys(formula.categorical, "categorical")
        object.__setattr__(self, "types", self.types | categorical)
        return self

    @model_validator(mode="after")
    def _check_target_kind(self) -> Self:
        with_ordinal = {
            "`trials`, which has two outcomes": self.trials is not None,
            "`class_weight`, since its classes share their coefficients": self.class_weight,
            "a fit with no intercept, since its cut points are intercepts": not self.fit_intercept,
            "numbers in `initial_weights`, but only a model": type(self.initial_weights) is list,
            f"solver '{self.solver}', whose steps can cross cut points": self.solver in FIRST_ORDER,
        }
        if self.ordinal and (other := next(filter(with_ordinal.get, with_ordinal), None)):
            raise ValueError(f"`ordinal` cannot take {other}. Leave one of the two out.")
        if self.trials is not None and self.weights is not None:
            raise ValueError("`trials` already says how much each row counts. Leave `weights` out.")
        named = self.positive_class or "success", self.reference_class or "failure"
        if self.trials is not None and named != ("success", "failure"):
            raise ValueError("With `trials`, the positive class is 'success'. Name no class.")
        return self

    @model_validator(mode="after")
    def _check_combinations(self) -> Self:
        for name, reason in self.ignored().items():
            if name in self.model_fields_set:
                raise ValueError(f"`{name}` would be ignored: {reason}. Leave it out.")
        if self.penalty == "firth" and self.solver not in ("auto", "newton"):
            raise ValueError("Penalty 'firth' needs solver 'auto' or 'newton'.")
        if self.penalty in ("l1", "elasticnet") and self.solver == "lbfgs":
            raise ValueError(f"Solver 'lbfgs' cannot fit '{self.penalty}'. Use 'auto' or 'newton'.")
        if self.smooths and self.penalty != "l2":
            raise ValueError(
                f"Penalty '{self.penalty}' cannot fit `smooth`, which has a penalty of its own. "
                'Leave `penalty` out, or use a spline, as in {"spline": 3}.'
            )
        if self.smooths and self.solver in FIRST_ORDER:
            raise ValueError(f"Solver '{self.solver}' cannot fit `smooth`. Use 'auto'.")
        if self.monotone and self.penalty == "firth":
            raise ValueError("Penalty 'firth' cannot keep to `monotone`. Use another.")
        if self.monotone and self.solver not in ("auto", "newton"):
            raise ValueError(f"Solver '{self.solver}' cannot keep to `monotone`. Use 'auto'.")
        for name in ("offset", "interactions", "ordinal") if self.scorecard else ():
            if getattr(self, name):
                raise ValueError(f"A `scorecard` has no place for `{name}`. Leave one out.")
        if self.validation == "none" and not isinstance(self.threshold, float):
            raise ValueError("A `threshold` rule is tuned on held-out rows. Turn `validation` on.")
        if self.validation == "none" and self.patience is not None:
            raise ValueError("`patience` watches the loss on held-out rows. Turn `validation` on.")
        return self
