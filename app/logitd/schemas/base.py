"""What requests and answers have in common."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Generic, TypeVar

from pydantic import BaseModel, ConfigDict, Field

Item = TypeVar("Item")


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True)


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next: str | None = Field(None, description="Pass as `cursor` for the next page.")


class Notice(BaseModel):
    """A warning: something that the caller should act on."""

    code: str
    columns: list[str] = []
    detail: str


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that names the nearest known word, led by a space; empty if none is near."""
    spellings = {name.casefold(): name for name in known}
    nearest = get_close_matches(word[:200].casefold(), spellings, n=1)
    return f" Did you mean '{spellings[nearest[0]]}'?" if nearest else ""
