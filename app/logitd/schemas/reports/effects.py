"""A model read feature by feature: effects, tests and average marginal effects."""

from typing import Literal

from pydantic import BaseModel, Field

DEFAULT_EFFECTS = 100
MOST_EFFECTS = 2_000

AxisKind = Literal["number", "band", "date", "level", "word"]


class EffectPoint(BaseModel):
    values: list[float | str | None] = Field(description="One for each column; null is missing.")
    effect: float = Field(description="In log-odds, from the training average.")
    low: float | None = Field(description="With `high`, a 95% interval, where one is valid.")
    high: float | None
    share: float | None = Field(description="Of the training rows: those nearest to this point.")


class Effect(BaseModel, populate_by_name=True, serialize_by_alias=True):
    name: str = Field(description="Such as `age`, `age*sex` or `opened:month`.")
    columns: list[str]
    kinds: list[AxisKind] = Field(description="One for each column. A band's value is its start.")
    class_: str = Field(alias="class")
    importance: float | None = Field(
        description="The mean size of its share of the training rows' log-odds."
    )
    points: list[EffectPoint] = Field(
        description="A grid, in which the last column varies fastest. A very large model has none "
        "for its least important effects."
    )


class Effects(BaseModel):
    items: list[Effect] = Field(description="The most important first.")
    total: int = Field(description="How many effects the model has, listed or not.")
    rows: int | None = Field(
        description="The training rows that were measured: all, or a random sample. Null for a "
        "model that was stored without its effects."
    )


class FeatureTest(BaseModel):
    columns: list[str]
    df: int
    statistic: float | None = Field(description="Chi-squared, with `df` degrees of freedom.")
    p_value: float | None
    reason: str | None = Field(description="Why this one has no test.")


class FeatureTests(BaseModel):
    items: list[FeatureTest] = []
    method: str | None = None
    reason: str | None = Field(None, description="Why there are no tests.")


class Margin(BaseModel, populate_by_name=True, serialize_by_alias=True):
    class_: str = Field(alias="class")
    term: str
    columns: list[str]
    estimate: float | None = Field(
        description="The average change in the class's probability: for each unit of a number, or "
        "from the reference level. Null if the training rows do not determine it."
    )
    std_error: float | None
    z: float | None
    p_value: float | None
    ci_low: float | None
    ci_high: float | None
    reason: str | None = Field(description="Why this one has no inference.")


class Margins(BaseModel):
    items: list[Margin] = []
    rows: int | None = Field(
        None, description="The training rows that were averaged: all, or a random sample."
    )
    method: str | None = Field(None, description="How errors and intervals were computed.")
    reason: str | None = Field(None, description="Why there are no items, or no inference.")
