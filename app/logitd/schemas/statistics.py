"""Metrics, their curves, figures of fit and diagnostics. What is undefined is null."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from logitd.schemas.base import Notice


class ClassMetrics(BaseModel):
    support: float
    precision: float | None
    recall: float | None
    f1: float | None
    roc_auc: float | None
    average_precision: float | None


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


class ClassCurves(BaseModel):
    roc: list[RocPoint]
    precision_recall: list[PrecisionRecallPoint]
    calibration: list[CalibrationBin]


class CurveSets(BaseModel):
    """By class: the positive one alone when there are two."""

    train: dict[str, ClassCurves]
    validation: dict[str, ClassCurves] | None


class Evaluation(Metrics):
    rows_left_out: dict[str, int]
    warnings: list[Notice] = Field(description="Cells that the model could only take as average.")
    curves: dict[str, ClassCurves]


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
        "separation", "multicollinearity", "linearity", "sample_size", "independence", "leakage"
    ]
    status: Literal["passed", "failed", "skipped"]
    columns: list[str] = []
    detail: str
    figures: dict[str, Any] = {}


class Diagnostics(BaseModel):
    items: list[Check]
