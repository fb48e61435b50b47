"""Each parameter of training: one definition for JSON, forms, OpenAPI, the CLI and the docs."""

from typing import Annotated, Any, Literal

from pydantic import Field

from logitd.schemas.base import Request
from logitd.schemas.datasets import ColumnType
from logitd.schemas.params.formula import Formula
from logitd.schemas.params.values import (
    DEFAULT_THRESHOLD,
    LARGEST,
    Decay,
    ExactSolver,
    FirstOrderSolver,
    Interaction,
    Label,
    Name,
    PointScale,
    Positive,
    ScheduleName,
    Share,
    ThresholdRule,
    TransformChoice,
)


class ParamFields(Request):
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
