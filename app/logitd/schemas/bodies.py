"""The fields that come with a table in a request, and the smallest requests and answers."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, field_validator, model_validator

from logitd.schemas.base import Request
from logitd.schemas.datasets import ReadOptions
from logitd.schemas.params import TrainParams
from logitd.schemas.params.values import Name, Share
from logitd.schemas.predictions import PredictOptions
from logitd.schemas.reports.curves import LossPoint

MOST_STACKED = 500

FileFormat = Literal["csv", "parquet"]
SCORE_TYPES: dict[FileFormat, str] = {
    "csv": "text/csv",
    "parquet": "application/vnd.apache.parquet",
}
ExportFormat = Literal["json", "sql", "onnx", "html", "scorecard"]
# Each format's suffix and media type.
EXPORT_FILES: dict[ExportFormat, tuple[str, str]] = {
    "json": (".json", "application/json"),
    "sql": (".sql", "text/plain"),
    "onnx": (".onnx", "application/octet-stream"),
    "html": (".html", "text/html"),
    "scorecard": (".csv", "text/csv"),
}


class InlineTable(Request):
    """A table inside a JSON body."""

    rows: list[dict[str, Any]] | None = Field(None, description="The table, as objects.")
    X: list[list[Any]] | None = Field(None, description="The table, as arrays: x0, x1, ...")
    y: list[Any] | None = Field(None, description="The target of each row of `X`.")


class FileFields(ReadOptions):
    filename: str | None = Field(None, description="The name to list the dataset under.")


class TableFields(FileFields):
    dataset: str | None = Field(None, description="A stored dataset's id, in place of a table.")


class TrainSources(Request):
    dataset: str | Annotated[list[str], Field(min_length=1, max_length=MOST_STACKED)] | None = (
        Field(
            None, description="A stored dataset's id in place of a table, or several ids to stack."
        )
    )
    from_: str | None = Field(
        None,
        alias="from",
        description="A model whose `request` the other fields override. "
        "With no table, its datasets are used.",
    )

    @property
    def datasets(self) -> list[str]:
        return [self.dataset] if isinstance(self.dataset, str) else self.dataset or []

    @field_validator("dataset")
    @classmethod
    def _check_distinct(cls, given: str | list[str] | None) -> str | list[str] | None:
        if isinstance(given, list) and len(set(given)) < len(given):
            raise ValueError("it names a dataset twice")
        return given


class TrainFields(TrainSources, FileFields, TrainParams):
    @model_validator(mode="after")
    def _check_combinations(self) -> Self:
        """They are checked as `TrainParams`, once `from` has added its fields."""
        return self


class EvaluateOptions(Request):
    threshold: Share | None = Field(None, description="Overrides the model's threshold.")
    by: str | None = Field(None, description="A column: add the metrics for each of its values.")
    against: str | None = Field(None, description="A model to compare with, on the same rows.")


class EvaluateFields(TableFields, EvaluateOptions):
    pass


class ScoreFields(ReadOptions, PredictOptions):
    model: str | None = Field(None, description="A model reference, unless the path has one.")
    keep: list[str] = Field([], description="Columns of a file to copy into the answer.")
    keep_others: bool = Field(False, description="Also copy each column that is not a feature.")


class ImportFields(Request):
    name: Name | None = Field(None, description="The model becomes this name's next version.")


class ExportOptions(Request):
    format: ExportFormat = Field("json", description="What to export to.")
    dialect: Literal["postgresql", "sqlite", "duckdb"] = Field(
        "postgresql", description="For `sql`."
    )
    table: str = Field(
        "input", min_length=1, max_length=200, description="For `sql`: the table to select from."
    )
    keep: list[str] = Field([], description="For `sql`: columns to pass through, such as an id.")


class AliasCondition(Request):
    expected_version: int | None = Field(
        None,
        ge=0,
        lt=2**31,
        description="Move only if the alias names this version now; 0 if it must not be set.",
    )


class AliasMove(AliasCondition):
    version: int = Field(ge=1, lt=2**31, description="The version that the alias is to name.")


class NewPoints(BaseModel):
    items: list[LossPoint]
    reset: bool = Field(description="The fit started again: drop the earlier points.")


class WarningCount(BaseModel):
    code: str
    column: str | None
    rows: int


class ScoreSummary(BaseModel):
    """Of a scored file, in its header `Logitd-Summary`."""

    rows: int
    warned_rows: int
    warnings: list[WarningCount] = Field(description="The commonest, as far as they fit a header.")


class Rows(BaseModel):
    items: list[dict[str, Any]]


class Health(BaseModel):
    status: Literal["ok"] = "ok"
