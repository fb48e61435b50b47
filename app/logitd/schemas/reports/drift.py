"""How the rows that a model scores differ from its training rows."""

from typing import Literal

from pydantic import BaseModel, Field

DriftStatus = Literal["ok", "drifted", "too_few_rows"]

DEFAULT_DAYS = 7
KEPT_DAYS = 90


class ScoreDrift(BaseModel):
    psi: float = Field(description="The population stability index of the two histograms.")
    p_value: float = Field(description="Of no difference, adjusted for the number of columns.")
    status: DriftStatus
    bins: list[str] = Field(description="Those with a row in either histogram.")
    baseline: list[float] = Field(description="The share that training would put in each bin.")
    observed: list[float] = Field(description="The share of these rows in each bin.")


class ColumnDrift(ScoreDrift):
    column: str
    missing_share: float
    unseen_share: float = Field(description="With a new level, or a text with no known word.")
    out_of_range_share: float


class Drift(BaseModel):
    rows: int
    status: DriftStatus = Field(description="`drifted` if the score or any column is.")
    score: ScoreDrift = Field(
        description="Of the positive class's probability; with more than two classes, the label."
    )
    items: list[ColumnDrift] = Field(description="Drifted columns first, then by `psi`.")
