"""Datasets: how to read a file, and what was found in it."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from logitd.schemas.base import Notice, Request
from logitd.schemas.problems import Problem

ColumnType = Literal["numeric", "categorical", "text", "date"]
DecimalMark = Literal[".", ","]
DateOrder = Literal["dmy", "mdy"]
Period = Literal["month", "quarter"]


class ReadOptions(Request):
    """Overrides for what the reader would otherwise work out."""

    delimiter: str | None = Field(
        None, description="The character between cells, `tab` or `space`."
    )
    encoding: str | None = Field(None, description="The text encoding, such as `cp1252`.")
    decimal: DecimalMark | None = Field(None, description="The decimal mark.")
    date_order: DateOrder | None = Field(None, description="How to read 03/04/2025.")
    header_row: int | None = Field(
        None, ge=0, le=10_000, description="The row with the column names, from 1; 0 for none."
    )
    skip_rows: list[int] | None = Field(
        None,
        max_length=1_000,
        description="Rows that are no data, counted as `header_row` is; -1 is the last. "
        "With 0 among them, every other row is data.",
    )
    na_values: list[str] | None = Field(
        None, max_length=1_000, description="More cells that mean missing."
    )
    case_sensitive: bool | None = Field(
        None, description="Whether levels that differ only in case, as `Co` and `CO` do, are two."
    )
    sheet: str | None = Field(None, description="The sheet of a workbook.")


class CellFormat(BaseModel, frozen=True):
    """How a column writes its cells. Models keep it, so a cell means the same in a prediction."""

    # A new field's default must read cells as the models that were stored without it do.
    decimal: DecimalMark = "."
    thousands: DecimalMark | None = Field(None, description="The mark in 1,234, if it groups.")
    unit: str | None = Field(
        None, max_length=16, description="A word after the numbers, or `h:mm:ss`."
    )
    date_order: DateOrder | None = None
    first_year: int = Field(
        1950, ge=1900, le=2000, description="The earliest year that two digits can stand for."
    )
    na_values: tuple[str, ...] = ()
    numeric: bool = Field(False, description="The cells are numbers, whatever they are used as.")
    boolean: bool = Field(False, description="The cells all mean yes or no.")
    case_sensitive: bool = Field(False, description="`Aa` and `aa` are two levels.")
    verbatim: bool = Field(False, description="As levels, `3.1` and `3.10` are two.")
    order: tuple[str, ...] = Field((), description="The levels, in the order that the file gives.")
    period: Period | None = Field(None, description="What a date stands for, if more than a day.")
    decoded: bool = Field(
        False, description="In Parquet, a float32 `0.1` is 0.1, and a pandas period is a date."
    )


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
    problem: Problem | None = Field(
        None, description="Why training would refuse to use the column as this type."
    )
    warnings: list[Notice] = Field([], description="A model that uses the column repeats these.")
    spelling: CellFormat = CellFormat()


class Source(BaseModel):
    """How the file was read."""

    format: str
    compression: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    header_row: int | None = None
    sheet: str | None = None
    other_sheets: list[str] = []
    blank_rows: int = Field(0, description="Rows with nothing in them, which were left out.")
    total_rows: int = Field(0, description="Rows of totals or averages, which were left out.")
    skipped_rows: int = Field(
        0, description="Notes, further headers and the rows in `skip_rows`, which were left out."
    )


class Profile(BaseModel):
    rows: int
    columns: list[ColumnProfile]
    source: Source
    warnings: list[Notice] = Field([], description="About the file. Its models repeat these.")


class Dataset(Profile):
    id: str
    filename: str | None
    size: int = Field(description="Bytes as uploaded.")
    options: dict[str, Any] = Field({}, description="The options for reading it that were sent.")
    created_at: datetime
