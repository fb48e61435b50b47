"""Datasets: how to read a file, and what was found in it."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from logitd.schemas.base import Request

ColumnType = Literal["numeric", "categorical", "text", "date"]


class ReadOptions(Request):
    """Overrides for what the reader would otherwise work out."""

    delimiter: str | None = Field(None, description="The character between cells.")
    encoding: str | None = Field(None, description="The text encoding, such as `cp1252`.")
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark.")
    date_order: Literal["dmy", "mdy"] | None = Field(None, description="How to read 03/04/2025.")
    header_row: int | None = Field(None, description="The line with the column names, from 1.")
    na_values: list[str] | None = Field(None, description="More cells that mean missing.")
    sheet: str | None = Field(None, description="The sheet of an xlsx file.")


class Spelling(BaseModel, frozen=True):
    """How a column writes its cells. Models keep it, so a cell means the same in a prediction."""

    decimal: Literal[".", ","] = "."
    date_order: Literal["dmy", "mdy"] | None = None
    na_values: tuple[str, ...] = ()


class LevelCount(BaseModel):
    level: str
    count: int


class ColumnProfile(BaseModel):
    name: str
    type: ColumnType
    missing: int
    distinct: int | None = Field(None, description="Null where there are too many to count.")
    min: float | str | None = None
    max: float | str | None = None
    levels: list[LevelCount] = Field([], description="The commonest levels.")
    left_out: Literal["identifier", "constant"] | None = Field(
        None, description="Why training leaves the column out, unless `features` lists it."
    )
    spelling: Spelling = Spelling()


class Source(BaseModel):
    """How the file was read."""

    format: str
    encoding: str | None = None
    delimiter: str | None = None
    header_row: int | None = None
    sheet: str | None = None
    blank_rows: int = 0


class Profile(BaseModel):
    rows: int
    columns: list[ColumnProfile]
    source: Source


class Dataset(Profile):
    id: str
    filename: str | None
    size: int = Field(description="Bytes as uploaded.")
    created_at: datetime
