"""What a key allows."""

from typing import Literal

from pydantic import BaseModel, Field

# Each scope includes those before it.
Scope = Literal["predict", "train", "admin"]


class KeyInfo(BaseModel):
    scope: Scope = Field(description="The widest scope that the caller has.")
    required: bool = Field(description="False where the server lets callers in without a key.")
