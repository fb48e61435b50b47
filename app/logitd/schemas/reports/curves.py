"""Loss curves, and the path of `alpha: cv`."""

from pydantic import BaseModel, Field


class LossPoint(BaseModel):
    iteration: int
    seconds: float
    loss: float = Field(description="The objective on all training rows.")
    gradient_norm: float | None = None
    batch_loss: float | None = None
    validation_loss: float | None = None


class Trial(BaseModel):
    """One rung of `learning_rate: auto`."""

    learning_rate: float
    diverged: bool
    items: list[LossPoint]


class LossCurve(BaseModel):
    items: list[LossPoint] = []
    trials: list[Trial] = []


class PathPoint(BaseModel):
    alpha: float
    log_loss: float = Field(description="On held-out rows, over all folds.")
    std_error: float | None
    nonzero: float = Field(description="Coefficients that are not zero, averaged over the folds.")


class AlphaPath(BaseModel):
    alpha: float = Field(description="The one chosen.")
    items: list[PathPoint]
