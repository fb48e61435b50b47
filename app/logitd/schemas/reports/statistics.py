"""Metrics, their curves, figures of fit and diagnostics. What is undefined is null."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from logitd.schemas.base import Notice

_IF_ORDERED: dict[str, Any] = {
    "description": "Only for an ordinal model.",
    "exclude_if": lambda value: value is None,
}


class ClassMetrics(BaseModel):
    support: float
    precision: float | None
    recall: float | None
    f1: float | None
    roc_auc: float | None
    average_precision: float | None
    ks: float | None = None
    gini: float | None = None


class Metrics(BaseModel):
    rows: int
    log_loss: float | None
    base_log_loss: float | None = Field(description="Of always answering the base rate.")
    accuracy: float | None
    precision: float | None
    recall: float | None
    f1: float | None
    roc_auc: float | None
    average_precision: float | None
    brier: float | None
    ks: float | None = Field(None, description="The Kolmogorov-Smirnov statistic.")
    gini: float | None = Field(None, description="Twice `roc_auc`, less 1.")
    calibration_slope: float | None = Field(
        None, description="For two classes. Below 1, the probabilities are too extreme."
    )
    ranked_probability_score: float | None = Field(None, **_IF_ORDERED)
    quadratic_kappa: float | None = Field(None, **_IF_ORDERED)
    confusion_matrix: list[list[float]] = Field(
        description="True classes down, predicted across, in the order of `classes`."
    )
    per_class: dict[str, ClassMetrics]


class MetricSets(BaseModel):
    train: Metrics
    validation: Metrics | None


class RocPoint(BaseModel):
    threshold: float | None
    fpr: float
    tpr: float


class PrecisionRecallPoint(BaseModel):
    threshold: float
    precision: float
    recall: float


class CalibrationBin(BaseModel):
    predicted: float
    observed: float
    weight: float


class GainsPoint(BaseModel):
    share: float = Field(description="Of the rows, from the highest probability down.")
    captured: float = Field(description="The share of the class that is among those rows.")
    lift: float = Field(description="`captured` over `share`.")


CurveKind = Literal["roc", "precision_recall", "calibration", "gains"]


class ClassCurves(BaseModel):
    roc: list[RocPoint]
    precision_recall: list[PrecisionRecallPoint]
    calibration: list[CalibrationBin]
    gains: list[GainsPoint] = []


class CurveSets(BaseModel):
    """By class: the positive one alone when there are two."""

    train: dict[str, ClassCurves]
    validation: dict[str, ClassCurves] | None


class GroupMetrics(Metrics):
    value: str | None = Field(description="Null for the rows that have none.")
    positive_rate: float | None = Field(description="The share that is of the positive class.")
    flagged_rate: float | None = Field(description="The share that is labelled positive.")


class Difference(BaseModel):
    difference: float = Field(description="This model's figure less the other's.")
    ci_low: float | None = Field(description="With `ci_high`, a paired 95% interval.")
    ci_high: float | None


class Comparison(BaseModel):
    model: str = Field(description="The other model's id.")
    log_loss: Difference
    roc_auc: Difference | None
    better: bool | None = Field(description="By log loss. Null if its interval holds zero.")


class Evaluation(Metrics):
    threshold: float | None = Field(None, description="The one that labelled the rows.")
    rows_left_out: dict[str, int]
    warnings: list[Notice] = Field(description="Cells that the model could only take as average.")
    curves: dict[str, ClassCurves]
    groups: list[GroupMetrics] | None = None
    against: Comparison | None = None


class FitStatistics(BaseModel):
    deviance: float | None = None
    null_deviance: float | None = None
    aic: float | None = None
    bic: float | None = None
    mcfadden_r2: float | None = None
    lr_statistic: float | None = None
    lr_df: int | None = None
    lr_p_value: float | None = None
    reason: str | None = Field(None, description="Why some of these are null.")


class Check(BaseModel):
    name: Literal[
        "separation",
        "multicollinearity",
        "linearity",
        "additivity",
        "sample_size",
        "independence",
        "leakage",
        "proportional_odds",
        "overdispersion",
    ]
    status: Literal["passed", "failed", "skipped"]
    columns: list[str] = []
    detail: str
    figures: dict[str, Any] = {}


class Diagnostics(BaseModel):
    items: list[Check]
