"""What a query, JSON rows, tensors and files have in common: each is a `PredictionInput`.

Nothing here knows of the web server, so it runs the same in the API's process and in a helper.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from logitd.model.drift.tally import Counts, Tally
from logitd.schemas.bodies import FileFormat, ScoreFields
from logitd.schemas.datasets import ReadOptions
from logitd.schemas.limits import Limits
from logitd.schemas.predictions import PredictOptions
from logitd.serving.checks import select
from logitd.serving.served import ServedModel


class PredictionInput(Protocol):
    """Rows that have not yet been decoded, with the request's options."""

    @property
    def model(self) -> str | None:
        """The reference among the request's fields, if there is one."""

    def is_quick(self, served: ServedModel) -> bool:
        """Whether the answer takes no more than a few milliseconds."""

    def answer(self, served: ServedModel, tally: Tally) -> bytes | Path:
        """JSON, or the file that holds the scores. Rows are counted, unless `monitor` is false."""


@dataclass(frozen=True)
class TableFile:
    source: Path
    target: Path
    format: FileFormat
    fields: ScoreFields
    limits: Limits

    @property
    def model(self) -> str | None:
        return self.fields.model

    @property
    def summary(self) -> Path:
        """Holds a `ScoreSummary` as JSON, once the file is scored."""
        return self.target.with_name("summary.json")

    def is_quick(self, served: ServedModel) -> bool:
        return False

    def answer(self, served: ServedModel, tally: Tally) -> Path:
        from logitd.model.prediction.files import score_file  # The API's own process never does.

        summary = score_file(
            served.model,
            self.source,
            self.target,
            format=self.format,
            read=select(self.fields, ReadOptions),
            options=select(self.fields, PredictOptions),
            keep=self.fields.keep,
            keep_others=self.fields.keep_others,
            limits=self.limits,
            tally=tally,
        )
        self.summary.write_bytes(summary.model_dump_json().encode())
        return self.target


@dataclass(frozen=True)
class SavedBody:
    """A body on disk, which is too large to parse in the event loop."""

    path: Path
    parse: Callable[[bytes], PredictionInput]


def score_to_file(
    rows: PredictionInput | SavedBody, target: Path, find: Callable[[str | None], ServedModel]
) -> tuple[Path, Counts]:
    """For a helper: the answer and its counts. Only the parsed body tells what to `find`."""
    if isinstance(rows, SavedBody):
        rows = rows.parse(rows.path.read_bytes())
    served = find(rows.model)
    answer = rows.answer(served, tally := Tally(served.model))
    if isinstance(answer, Path):
        return answer, tally.counts()
    target.write_bytes(answer)
    return target, tally.counts()
