"""One method for each thing that the service does."""

import math
import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from io import BytesIO
from itertools import chain, repeat
from typing import Any, Literal, Self
from urllib.parse import quote
from uuid import uuid4

from logitd.client.bodies import (
    File,
    Rows,
    Table,
    file_body,
    json_body,
    labelled,
    rows_fields,
    table_body,
)
from logitd.client.connection import Connection, Destination, Schema
from logitd.client.errors import Conflict, NotBetter, NotFound, WaitTimeout, error_of_job
from logitd.client.frames import DataFrame, read_parquet
from logitd.schemas.base import Item, Page
from logitd.schemas.bodies import ExportFormat, ScoreSummary
from logitd.schemas.datasets import Dataset, Profile
from logitd.schemas.jobs import Job, Status
from logitd.schemas.keys import KeyInfo
from logitd.schemas.models import Alias, Card, Coefficients, ModelInfo, TypicalRow
from logitd.schemas.predictions import OnePrediction, Predictions
from logitd.schemas.problems import Problem
from logitd.schemas.reports.curves import AlphaPath, LossCurve
from logitd.schemas.reports.drift import Drift
from logitd.schemas.reports.effects import DEFAULT_EFFECTS, Effects, FeatureTests, Margins
from logitd.schemas.reports.statistics import CurveSets, Diagnostics, Evaluation

DEFAULT_URL = "http://127.0.0.1:8000"
SCORE_TYPES = {"csv": "text/csv", "parquet": "application/vnd.apache.parquet"}
OTHER_SUFFIXES = (".xlsx", ".xls", ".json", ".jsonl", ".tsv", ".arrow", ".feather", ".gz", ".zip")
# How long one request waits for a job to end: briefly if someone is watching its progress.
WATCHED_SECONDS, UNWATCHED_SECONDS = 1, 20
# Most callers read only the newest items, and the others are best served by few requests.
FIRST_PAGE_SIZES, LARGEST_PAGE = (60, 300), 1000

Ref = str | ModelInfo
Segment = str | Dataset | Job | ModelInfo
OnProgress = Callable[[Job], object]
Picture = Literal["boundary", "curves", "effects", "loss"]
ScoreFormat = Literal["csv", "parquet"]


class Client:
    """A logitd server. `url` and `key` default to LOGITD_URL and LOGITD_API_KEY.

    `timeout` is the longest silence, in seconds, during one request. A request that fails for a
    passing reason is sent up to `retries` more times, if that can do no harm. Threads may share
    one client.
    """

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        timeout: float | None = 600,
        retries: int = 3,
    ) -> None:
        url = url or os.environ.get("LOGITD_URL") or DEFAULT_URL
        key = key or os.environ.get("LOGITD_API_KEY")
        self._connection = Connection(url, key, timeout, retries)

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def key(self) -> KeyInfo:
        """What this client's key allows."""
        return self._get(KeyInfo, "key")

    # Training

    def train(
        self,
        table: Table | None = None,
        y: Iterable[Any] | None = None,
        *,
        on_progress: OnProgress | None = None,
        timeout: float | None = None,
        **params: Any,
    ) -> ModelInfo:
        """`submit`, then `wait`."""
        return self.wait(self.submit(table, y, **params), on_progress=on_progress, timeout=timeout)

    def submit(
        self,
        table: Table | None = None,
        y: Iterable[Any] | None = None,
        *,
        from_: Ref | None = None,
        idempotency_key: str | None = None,
        **params: Any,
    ) -> Job:
        """Queue a job on a file, a data frame, rows, an array with `y`, or uploaded datasets.

        `params` are those of `POST /train`. Requests with one `idempotency_key` make one job.
        `from_` repeats a model's request, and with no table uses its data.
        """
        if from_ is not None:
            params["from"] = from_ if isinstance(from_, str) else from_.id
        if table is not None and y is not None:
            earlier = self.model(from_, full=False).params.get("target") if from_ else None
            target = params.setdefault("target", earlier or str(getattr(y, "name", None) or "y"))
            table = labelled(table, y, target)
        with table_body(table, params) as body:
            body.setdefault("headers", {})["Idempotency-Key"] = idempotency_key or uuid4().hex
            return self._connection.fetch(Job, "POST", "/train", repeatable=True, **body)

    def wait(
        self, job: str | Job, *, on_progress: OnProgress | None = None, timeout: float | None = None
    ) -> ModelInfo:
        """The job's model, once there is one. Raises `JobFailed` or `WaitTimeout`."""
        deadline = math.inf if timeout is None else time.monotonic() + timeout
        step = WATCHED_SECONDS if on_progress else UNWATCHED_SECONDS
        while True:
            seconds = math.ceil(min(step, max(deadline - time.monotonic(), 0)))
            job = self._get(Job, "jobs", job, headers={"Prefer": f"wait={seconds}"})
            if on_progress:
                on_progress(job)
            if job.status in ("failed", "cancelled"):
                raise error_of_job(job)
            if job.model:
                return self.model(job.model)
            if job.status == "succeeded":
                raise NotFound(Problem.of("not_found", f"The model of job {job.id} was deleted."))
            if time.monotonic() >= deadline:
                raise WaitTimeout(job)

    def job(self, job: str | Job) -> Job:
        return self._get(Job, "jobs", job)

    def jobs(
        self, *, status: Status | None = None, name: str | None = None, search: str | None = None
    ) -> Iterator[Job]:
        return self._list(Page[Job], "/jobs", status=status, name=name, search=search)

    def cancel(self, job: str | Job) -> Job:
        return self._connection.fetch(Job, "POST", _path("jobs", job, "cancel"), repeatable=True)

    def delete_job(self, job: str | Job) -> None:
        self._connection.delete(_path("jobs", job))

    # Predicting

    def predict(self, ref: Ref, rows: DataFrame | Rows, **options: Any) -> Predictions:
        """Score rows or a data frame. `options` are those of `POST /predict`."""
        body = json_body({**rows_fields(rows), **options})
        path = _path("models", ref, "predict")
        return self._connection.fetch(Predictions, "POST", path, repeatable=True, **body)

    def predict_one(self, ref: Ref, row: Mapping[str, Any], **options: Any) -> OnePrediction:
        return only_prediction(self.predict(ref, [row], **options))

    def score_file(
        self,
        ref: Ref,
        source: File | DataFrame,
        destination: Destination,
        *,
        format: ScoreFormat | None = None,
        on_summary: Callable[[ScoreSummary], object] | None = None,
        **options: Any,
    ) -> str:
        """Score a file of any size, and return the id of the model that did.

        The format follows the destination's suffix. Options: those of `predict`, those for reading
        a file, and `keep` or `keep_others`, the columns to pass through. `on_summary` is given the
        counts of rows and warnings.
        """
        accepted = SCORE_TYPES[format or score_format(destination)]
        with file_body(source, options) as body:
            body["headers"] = {"Accept": accepted}
            path = _path("models", ref, "predict")
            headers = self._connection.download(destination, "POST", path, repeatable=True, **body)
        if on_summary:
            on_summary(ScoreSummary.model_validate_json(headers["Logitd-Summary"]))
        return headers["Logitd-Model"]

    def score_frame(self, ref: Ref, source: File | DataFrame, **options: Any) -> Any:
        """`score_file` into a pyarrow table, which has a row for each of the source's."""
        scores = BytesIO()
        self.score_file(ref, source, scores, format="parquet", **options)
        return read_parquet(scores)

    def evaluate(
        self, ref: Ref, table: Table, y: Iterable[Any] | None = None, **options: Any
    ) -> Evaluation:
        """Metrics on labelled rows, in any form that `submit` takes."""
        if y is not None:
            ref = self.model(ref)
            features = [feature.name for feature in ref.features]
            table = labelled(table, y, ref.params.get("target") or "y", features)
        with table_body(table, options) as body:
            path = _path("models", ref, "evaluate")
            return self._connection.fetch(Evaluation, "POST", path, repeatable=True, **body)

    def drift(
        self, ref: Ref, table: Table | None = None, *, days: int | None = None, **options: Any
    ) -> Drift:
        """How the rows scored in the last `days`, or else a table, differ from training's."""
        if days is not None:
            options["days"] = days
        if table is None:
            return self._get(Drift, "models", ref, "drift", params=options)
        with table_body(table, options) as body:
            path = _path("models", ref, "drift")
            return self._connection.fetch(Drift, "POST", path, repeatable=True, **body)

    # Models

    def model(self, ref: Ref, *, full: bool = True) -> ModelInfo:
        """Without `full`, as in a list: a large model's longest parts are `omitted`."""
        return self._get(ModelInfo, "models", ref, params={"full": full})

    def models(
        self, *, name: str | None = None, search: str | None = None, aliased: bool = False
    ) -> Iterator[ModelInfo]:
        return self._list(Page[ModelInfo], "/models", name=name, search=search, aliased=aliased)

    def typical_row(self, ref: Ref) -> dict[str, str | None]:
        """Each feature's mean or commonest level, as `predict_one` takes them."""
        return self._get(TypicalRow, "models", ref, "row").row

    def coefficients(self, ref: Ref, **query: Any) -> Coefficients:
        """`query` is that of its route, such as `limit` or `search`."""
        return self._get(Coefficients, "models", ref, "coefficients", params=query)

    def scorecard(self, ref: Ref) -> Card:
        return self._get(Card, "models", ref, "scorecard")

    def effects(self, ref: Ref, *, limit: int = DEFAULT_EFFECTS, points: bool = True) -> Effects:
        """Each feature's curve and each interaction's surface, the most important first."""
        query = {"limit": limit, "points": points}
        return self._get(Effects, "models", ref, "effects", params=query)

    def tests(self, ref: Ref) -> FeatureTests:
        return self._get(FeatureTests, "models", ref, "tests")

    def margins(self, ref: Ref) -> Margins:
        return self._get(Margins, "models", ref, "margins")

    def diagnostics(self, ref: Ref) -> Diagnostics:
        return self._get(Diagnostics, "models", ref, "diagnostics")

    def curves(self, ref: Ref) -> CurveSets:
        return self._get(CurveSets, "models", ref, "curves")

    def loss(self, ref: Ref) -> LossCurve:
        return self._get(LossCurve, "models", ref, "loss")

    def alpha_path(self, ref: Ref) -> AlphaPath:
        return self._get(AlphaPath, "models", ref, "path")

    def picture(self, ref: Ref, of: Picture, **query: Any) -> bytes:
        """As SVG. `query` is that of its route, such as `kind` for curves or `name` for effects."""
        path = _path("models", ref, of) + ".svg"
        with self._connection.open("GET", path, params=query) as response:
            return response.read()

    def export(self, ref: Ref, format: ExportFormat = "json", **options: Any) -> bytes:
        """The model, its document or its card. Options for SQL: `dialect`, `table`, `keep`."""
        path, query = _path("models", ref, "export"), {"format": format, **options}
        with self._connection.open("GET", path, params=query) as response:
            return response.read()

    def import_model(self, document: bytes | File, *, name: str | None = None) -> ModelInfo:
        """Store a JSON export, given as bytes or as a file."""
        with file_body(BytesIO(document) if isinstance(document, bytes) else document, {}) as body:
            body["params"] = {"name": name}
            return self._connection.fetch(ModelInfo, "POST", "/models/import", **body)

    def delete_model(self, ref: Ref) -> None:
        self._connection.delete(_path("models", ref))

    # Releases

    def promote(
        self,
        name: str,
        version: int,
        alias: str = "live",
        *,
        expected_version: int | None = None,
        if_better_on: Table | None = None,
        **options: Any,
    ) -> Alias:
        """Raises `Conflict` unless the alias names `expected_version`, where 0 means not set.

        Raises `NotBetter` unless the version beats the alias's own on the labelled rows
        `if_better_on`. `options` are those of `evaluate`.
        """
        if if_better_on is not None:
            # The move expects the version that was beaten, in case the alias moves meanwhile.
            if expected_version is None:
                expected_version = self.alias(name, alias).version
            ours, theirs = f"{name}:{version}", f"{name}:{expected_version}"
            comparison = self.evaluate(ours, if_better_on, against=theirs, **options).against
            assert comparison is not None
            if not comparison.better:
                raise NotBetter(ours, theirs, comparison)
        elif options:
            raise TypeError(f"Unexpected without `if_better_on`: {', '.join(options)}.")
        body = json_body({"version": version, "expected_version": expected_version})
        path = _path("models", name, "aliases", alias)
        try:
            return self._connection.fetch(Alias, "PUT", path, repeatable=True, **body)
        except Conflict as conflict:
            if conflict.resent and (moved := self.alias(name, alias)).version == version:
                return moved
            raise

    def rollback(
        self, name: str, alias: str = "live", *, expected_version: int | None = None
    ) -> Alias:
        """Go back one release. Each further call goes back another."""
        if expected_version is None:  # Without one, a retry could go back twice.
            expected_version = self.alias(name, alias).version
        body = json_body({"expected_version": expected_version})
        path = _path("models", name, "aliases", alias, "rollback")
        try:
            return self._connection.fetch(Alias, "POST", path, repeatable=True, **body)
        except Conflict as conflict:
            if conflict.resent and _withdrew(moved := self.alias(name, alias), expected_version):
                return moved
            raise

    def alias(self, name: str, alias: str = "live") -> Alias:
        return self._get(Alias, "models", name, "aliases", alias)

    def aliases(self, name: str) -> list[Alias]:
        return self._get(Page[Alias], "models", name, "aliases").items

    def delete_alias(self, name: str, alias: str) -> None:
        self._connection.delete(_path("models", name, "aliases", alias))

    # Datasets

    def upload(self, table: Table, **options: Any) -> Dataset:
        """Store a table, to look at its profile or to train on it many times.

        A `Dataset` is read again from its stored file, with only these options.
        """
        with table_body(table, options) as body:
            return self._connection.fetch(Dataset, "POST", "/datasets", **body)

    def dataset(self, dataset: str | Dataset) -> Dataset:
        return self._get(Dataset, "datasets", dataset)

    def stack(self, datasets: Iterable[str | Dataset]) -> Profile:
        """The profile of several datasets as one table, as training would see it."""
        ids = [each if isinstance(each, str) else each.id for each in datasets]
        return self._get(Profile, "datasets", "stack", params={"dataset": ids})

    def datasets(self, *, search: str | None = None) -> Iterator[Dataset]:
        return self._list(Page[Dataset], "/datasets", search=search)

    def delete_dataset(self, dataset: str | Dataset) -> None:
        self._connection.delete(_path("datasets", dataset))

    def _get(self, schema: type[Schema], *segments: Segment, **request: Any) -> Schema:
        return self._connection.fetch(schema, "GET", _path(*segments), **request)

    def _list(self, schema: type[Page[Item]], path: str, **query: object) -> Iterator[Item]:
        """Every item, the newest first. Pages are fetched as they are needed."""
        for limit in chain(FIRST_PAGE_SIZES, repeat(LARGEST_PAGE)):
            page = self._connection.fetch(schema, "GET", path, params={**query, "limit": limit})
            yield from page.items
            if page.next is None:
                return
            query["cursor"] = page.next


def only_prediction(predictions: Predictions) -> OnePrediction:
    answer = dict(predictions)
    [prediction] = answer.pop("predictions")
    return OnePrediction(**answer, **dict(prediction))


def score_format(destination: Destination) -> ScoreFormat:
    """By the suffix. CSV under another format's suffix would be a file that nothing opens."""
    name = str(destination).lower()
    if name.endswith(OTHER_SUFFIXES):
        raise ValueError("Scores are CSV or Parquet. End the file's name in .csv or .parquet.")
    return "parquet" if name.endswith(".parquet") else "csv"


def _withdrew(alias: Alias, version: int) -> bool:
    """Whether its last move was a rollback from that version."""
    return any((last.version, last.ended_by) == (version, "rollback") for last in alias.history[:1])


def _path(*segments: Segment) -> str:
    texts = (segment if isinstance(segment, str) else segment.id for segment in segments)
    # httpx would resolve a segment of dots, and so reach another route than the one meant.
    return "".join("/" + quote(text, safe=":@").replace(".", "%2E") for text in texts)
