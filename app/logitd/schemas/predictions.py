"""Predictions: what to ask and what comes back."""

from typing import Any, Self

from pydantic import BaseModel, Field

from logitd.schemas.base import Notice, Request
from logitd.schemas.params.values import Share


class PredictOptions(Request):
    threshold: Share | None = Field(None, description="Overrides the model's threshold.")
    explain: bool = Field(False, description="Add each feature's share of the score.")
    interval: bool = Field(False, description="Add a 95% interval for the probability.")
    reasons: int | None = Field(
        None, ge=1, le=20, description="Add up to so many features that most raised the odds."
    )
    monitor: bool = Field(True, description="Count these rows towards the model's drift.")

    @property
    def by_feature(self) -> bool:
        """Whether the answer takes a number for each feature of each row."""
        return self.explain or self.reasons is not None


class PredictRequest(PredictOptions):
    model: str | None = Field(None, description="A model reference, unless the path has one.")
    rows: list[dict[str, Any]] | None = None
    X: list[list[Any]] | None = Field(None, description="Rows as arrays, in feature order.")


class Explanation(BaseModel):
    base: float
    contributions: dict[str, float]
    words: dict[str, dict[str, float]] | None = Field(
        None,
        description="For each text feature, the largest parts of its contribution, by word.",
        exclude_if=lambda value: value is None,
    )


class Prediction(BaseModel):
    label: str
    probabilities: dict[str, float]
    # A plain default would be deep-copied for each row that a client reads.
    warnings: list[Notice] = Field(default_factory=list)
    explanation: Explanation | None = None
    interval: tuple[float, float] | None = None
    points: int | None = Field(None, description="If the model has a scorecard.")
    reasons: list[str] | None = Field(None, description="Features, the strongest first.")


class ModelIdentity(BaseModel):
    model: str = Field(description="The id of the model that answered.")
    name: str | None
    version: int | None


class Predictions(ModelIdentity):
    predictions: list[Prediction]


class OnePrediction(Prediction, ModelIdentity):
    @classmethod
    def of(cls, predictions: Predictions) -> Self:
        answer = dict(predictions)
        [prediction] = answer.pop("predictions")
        return cls(**answer, **dict(prediction))
