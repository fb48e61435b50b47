"""What to draw."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

Width = Annotated[int, Field(ge=280, le=1_600, description="In pixels.")]
Others = Annotated[list[str], Field(max_length=20, description="More models to draw.")]


class LossDrawing(BaseModel):
    x: Literal["iteration", "seconds"] = Field("iteration", description="What runs across.")
    y: Literal["loss", "gap"] = Field("loss", description="`gap` is to the lowest loss drawn.")
    width: Width = 760


class ComparedLossDrawing(LossDrawing):
    compare: Others = []


class BoundaryDrawing(BaseModel):
    x: str | None = Field(
        None, description="A numeric feature. Default: one that shows a boundary."
    )
    y: str | None = Field(None, description="Another, with the same default.")
    width: Width = 560
