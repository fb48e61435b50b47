"""Jobs, as callers see them."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from logitd.schemas.problems import Problem

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]


class Progress(BaseModel):
    stage: str
    fraction: float = Field(description="A rough share of the work done, from 0 to 1.")
    iteration: int | None = None
    loss: float | None = None
    guessed_class: str | None = Field(
        None, description="The positive class, once the job has taken it for being the rarer."
    )


class Job(BaseModel):
    id: str
    status: Status
    attempt: int
    progress: Progress | None
    model: str | None = Field(description="The model's id, once the job has succeeded.")
    error: Problem | None
    name: str | None
    dataset: str | None = Field(description="Null if there are several.")
    datasets: list[str] = Field([], description="All that it trains on.")
    request: dict[str, Any] = Field(description="The training fields as they were sent.")
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
