"""Models, as callers see them."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from logitd.schemas.base import Notice
from logitd.schemas.datasets import ColumnType
from logitd.schemas.reports.curves import AlphaPath, LossCurve
from logitd.schemas.reports.effects import Effects, FeatureTests, Margins
from logitd.schemas.reports.statistics import CurveSets, Diagnostics, FitStatistics, MetricSets

MoveKind = Literal["promotion", "rollback"]


class FeatureInfo(BaseModel):
    name: str
    type: ColumnType
    typical: float | str | None = Field(None, description="The mean, or the commonest level.")
    min: float | str | None = None
    max: float | str | None = None
    levels: list[str] | None = Field(None, description="The commonest levels, at most 100.")


class ClusterUse(BaseModel):
    """What the whole job asked of a Dask cluster."""

    workers: int
    rounds: int
    bytes_moved: int = Field(description="To and from the workers, the table itself aside.")


class Fit(BaseModel):
    solver: str
    converged: bool
    stop_reason: str
    iterations: int
    objective: float | None
    gradient_norm: float | None
    log_likelihood: float | None
    rows: int
    seconds: float = Field(description="The final solve, on the encoded table.")
    rows_left_out: dict[str, int] = Field({}, description="Counts by reason.")
    cluster: ClusterUse | None = None


class ModelSummary(BaseModel):
    classes: list[str]
    positive_class: str | None
    threshold: float | None = Field(description="Null with more than two classes.")
    features: list[FeatureInfo]
    params: dict[str, Any] = Field(description="Every parameter as resolved; null where unused.")
    # A model that was exported without it gets the fields that would train it again.
    request: dict[str, Any] = Field(
        default_factory=lambda known: {k: v for k, v in known["params"].items() if v is not None},
        description="The training fields as they were sent.",
    )
    fit: Fit
    metrics: MetricSets
    statistics: FitStatistics
    warnings: list[Notice]


class Report(BaseModel):
    """All that training found out, beside the model itself."""

    summary: ModelSummary
    loss: LossCurve
    path: AlphaPath | None
    curves: CurveSets
    diagnostics: Diagnostics
    # A model that version 0.1.0 stored has none of these.
    effects: Effects | None = None
    tests: FeatureTests | None = None
    margins: Margins | None = None


class ModelInfo(ModelSummary):
    id: str
    name: str | None
    version: int | None
    aliases: list[str]
    job: str | None
    dataset: str | None = Field(description="Null if it was imported, or there are several.")
    datasets: list[str] = Field([], description="All that it was trained on.")
    created_at: datetime
    omitted: list[str] = Field(
        [], description="Parts that are left empty for their size. `full=true` has them."
    )

    @property
    def ref(self) -> str:
        """`name:version`, or the id of a model that has no name."""
        return f"{self.name}:{self.version}" if self.name else self.id


class CoefficientQuery(BaseModel, populate_by_name=True):
    limit: int | None = Field(
        None,
        ge=1,
        description="Of each class, only the intercept and this many terms, those with the largest "
        "`contrast` times `scale` first.",
    )
    class_: str | None = Field(None, alias="class", description="Only this class.")
    search: str = Field("", description="Only the terms that hold this text, and the intercept.")
    knots: bool = Field(True, description="With the heights at the knots of smooth curves.")


class Coefficient(BaseModel, populate_by_name=True, serialize_by_alias=True):
    class_: str = Field(alias="class")
    term: str
    reference: str | None = Field(description="The term that a level or a band is compared with.")
    estimate: float
    contrast: float | None = Field(description="The estimate with the references at zero.")
    std_error: float | None
    z: float | None
    p_value: float | None
    ci_low: float | None
    ci_high: float | None
    odds_ratio: float | None
    ratio: float | None = Field(description="`exp(contrast)`, with its interval in the next two.")
    ratio_low: float | None
    ratio_high: float | None
    scale: float | None = Field(description="The term's range in training; null for an intercept.")
    effect: float | None = Field(description="The estimate's size times `scale`.")
    reason: str | None = Field(description="Why this term has no inference.")


class Coefficients(BaseModel):
    items: list[Coefficient]
    total: int = Field(description="How many terms each class has, whatever the `limit`.")
    method: str | None = Field(description="How errors and intervals were computed.")
    reason: str | None = Field(description="Why no term has inference.")


class TypicalRow(BaseModel):
    row: dict[str, str | None]


class CardLine(BaseModel):
    feature: str
    band: str
    points: int
    share: float = Field(description="Of the training rows.")
    positive_rate: float | None
    woe: float | None = Field(description="The weight of evidence, which rises as points do.")


class Card(BaseModel):
    items: list[CardLine]


class AliasTarget(BaseModel):
    version: int
    model: str
    set_at: datetime


class EarlierTarget(AliasTarget):
    ended_by: MoveKind = Field(description="The kind of the move away from it.")


class Alias(AliasTarget):
    name: str
    alias: str
    history: list[EarlierTarget] = Field(description="Earlier targets, the latest first.")
    rollback_version: int | None = Field(description="Where a rollback would go.")
