"""A JSON export that answers inside the caller's process, by the code that a server runs."""

import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from logitd.client.bodies import File, Rows, json_body, opened, rows_fields
from logitd.client.errors import InvalidRequest
from logitd.client.frames import DataFrame, read_parquet
from logitd.errors import Refusal
from logitd.model.drift.tally import Tally
from logitd.model.storage import load_model
from logitd.schemas.bodies import ScoreFields
from logitd.schemas.limits import Limits
from logitd.schemas.predictions import OnePrediction, Predictions
from logitd.serving.checks import split_json, validate
from logitd.serving.rows import JsonRows
from logitd.serving.scoring import TableFile
from logitd.serving.served import ServedModel

# These guard a server from its callers, and the model may come from one that had them raised.
_LIMITS = Limits(max_predict_rows=sys.maxsize, max_columns=sys.maxsize)


class LocalModel:
    """Its methods are the client's, without the reference. Threads may share one.

    An export has no id, so the `model` of an answer is the file's name.
    """

    def __init__(self, export: str | PathLike[str] | bytes) -> None:
        name = "export" if isinstance(export, bytes) else Path(export).name
        document = export if isinstance(export, bytes) else Path(export).read_bytes()
        with _raising_as_the_client():
            self._served = ServedModel(name, None, None, load_model(document), len(document))
        self._tally = Tally(self._served.model)  # It stays empty, since nothing is monitored.

    def predict(self, rows: DataFrame | Rows, **options: Any) -> Predictions:
        body = json_body({**rows_fields(rows), **options, "monitor": False})["content"]
        with _raising_as_the_client():
            answer = JsonRows({}, _LIMITS, body).answer(self._served, self._tally)
        return Predictions.model_validate_json(answer)

    def predict_one(self, row: Mapping[str, Any], **options: Any) -> OnePrediction:
        return OnePrediction.of(self.predict([row], **options))

    def score_frame(self, source: File | DataFrame, **options: Any) -> Any:
        """A pyarrow table, which has a row for each of the source's."""
        with _raising_as_the_client(), TemporaryDirectory(prefix="logitd-") as folder:
            given, _ = split_json(json_body({**options, "monitor": False})["content"])
            fields = validate(ScoreFields, given)
            path, scores = Path(folder, "table"), Path(folder, "scores")
            if isinstance(source, str | PathLike) and Path(source).is_file():
                path = Path(source)
            else:
                with opened(source) as (_, file), path.open("wb") as copy:
                    file.seek(0)
                    shutil.copyfileobj(file, copy)
            TableFile(path, scores, "parquet", fields, _LIMITS).answer(self._served, self._tally)
            with scores.open("rb") as file:
                return read_parquet(file)


@contextmanager
def _raising_as_the_client() -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise InvalidRequest(refusal.problem()) from None
