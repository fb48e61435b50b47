"""What the store and child processes hand each other. Children load no database driver."""

from dataclasses import dataclass
from pathlib import Path

from logitd.model.model import Model
from logitd.model.storage import dump_model
from logitd.schemas.datasets import Profile, ReadOptions
from logitd.schemas.models import Report
from logitd.store.summaries import abridged


@dataclass(frozen=True)
class TableSource:
    """A table's bytes, and how to read them."""

    path: Path
    filename: str | None
    options: ReadOptions
    size: int


@dataclass(frozen=True)
class Draft:
    """A file, and the folder in scratch that it has been read into."""

    original: Path
    table: Path
    profile: Profile
    filename: str | None
    options: ReadOptions


@dataclass(frozen=True)
class Packed:
    content: bytes
    summary: str
    full_summary: str | None
    """Only if `summary` leaves something out."""
    findings: str
    """The rest of the report, which lists leave unread."""


@dataclass(frozen=True)
class Snapshot:
    """A job's `Progress` and `LossCurve`, as JSON."""

    progress: str
    curve: str


def pack(model: Model, report: Report) -> Packed:
    findings = report.model_dump_json(exclude={"summary"})
    return Packed(dump_model(model), *abridged(report.summary.model_dump_json()), findings)
