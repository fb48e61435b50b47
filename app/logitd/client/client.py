"""One method for each thing that the service does."""

import math
import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from io import BytesIO
from typing import Any, Literal, Self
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
from logitd.client.connection import Connection
from logitd.client.destinations import Destination, score_format, writing
from logitd.client.errors import Conflict, InvalidRequest, JobFailed, NotBetter, WaitTimeout
from logitd.client.frames import DataFrame, read_parquet
from logitd.schemas.base import Page
from logitd.schemas.bodies import SCORE_TYPES, ExportFormat, FileFormat, ScoreSummary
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
# How long one request waits for a job to end: briefly if someone is watching its progress.
WATCHED_SECONDS, UNWATCHED_SECONDS = 1, 20

Ref = str | ModelInfo
OnProgress = Callable[[Job], object]
Picture = Literal["boundary", "curves", "effects", "loss"]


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
        self._server = Connection(url, key, timeout, retries)

    def close(self) -> None:
        self._server.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def key(self) -> KeyInfo:
        """What this client's key allows."""
        return self._server.get(KeyInfo, "key")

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
            return self._server.post(Job, "train", **body)

    def wait(
        self, job: str | Job, *, on_progress: OnProgress | None = None, timeout: float | None = None
    ) -> ModelInfo:
        """The job's model, once there is one. Raises `JobFailed` or `WaitTimeout`."""
        deadline = math.inf if timeout is None else time.monotonic() + timeout
        step = WATCHED_SECONDS if on_progress else UNWATCHED_SECONDS
        while True:
            seconds = math.ceil(min(step, max(deadline - time.monotonic(), 0)))
            job = self._server.get(Job, "jobs", job, headers={"Prefer": f"wait={seconds}"})
            if on_progress:
                on_progress(job)
            if job.error:
                raise JobFailed(job.error)
            if job.model:
                return self.model(job.model)
            if time.monotonic() >= deadline:
                raise WaitTimeout(job)

    def job(self, job: str | Job) -> Job:
        return self._server.get(Job, "jobs", job)

    def jobs(
        self, *, status: Status | None = None, name: str | None = None, search: str | None = None
    ) -> Iterator[Job]:
        return self._server.items(Page[Job], "jobs", status=status, name=name, search=search)

    def cancel(self, job: str | Job) -> Job:
        return self._server.post(Job, "jobs", job, "cancel")

    def delete_job(self, job: str | Job) -> None:
        self._server.content("DELETE", "jobs", job)

    # Predicting

    def predict(self, ref: Ref, rows: DataFrame | Rows, **options: Any) -> Predictions:
        """Score rows or a data frame. `options` are those of `POST /predict`."""
        body = json_body({**rows_fields(rows), **options})
        return self._server.post(Predictions, "models", ref, "predict", **body)

    def predict_one(self, ref: Ref, row: Mapping[str, Any], **options: Any) -> OnePrediction:
        return OnePrediction.of(self.predict(ref, [row], **options))

    def score_file(
        self,
        ref: Ref,
        source: File | DataFrame,
        destination: Destination,
        *,
        format: FileFormat | None = None,
        on_summary: Callable[[ScoreSummary], object] | None = None,
        **options: Any,
    ) -> str:
        """Score a file of any size, and return the id of the model that did.

        The format follows the destination's suffix. Options: those of `predict`, those for reading
        a file, and `keep` or `keep_others`, the columns to pass through. `on_summary` is given the
        counts of rows and warnings.
        """
        headers = {"Accept": SCORE_TYPES[format or score_format(destination)]}
        path = "models", ref, "predict"
        with (
            file_body(source, options) as body,
            self._server.open("POST", *path, repeatable=True, headers=headers, **body) as response,
            writing(destination) as file,
        ):
            file.writelines(response.iter_bytes())
        if on_summary:
            on_summary(ScoreSummary.model_validate_json(response.headers["Logitd-Summary"]))
        return response.headers["Logitd-Model"]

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
            return self._server.post(Evaluation, "models", ref, "evaluate", **body)

    def drift(
        self, ref: Ref, table: Table | None = None, *, days: int | None = None, **options: Any
    ) -> Drift:
        """How the rows scored in the last `days`, or else a table, differ from training's."""
        options["days"] = days
        if table is None:
            return self._server.get(Drift, "models", ref, "drift", params=options)
        with table_body(table, options) as body:
            return self._server.post(Drift, "models", ref, "drift", **body)

    # Models

    def model(self, ref: Ref, *, full: bool = True) -> ModelInfo:
        """Without `full`, as in a list: a large model's longest parts are `omitted`."""
        return self._server.get(ModelInfo, "models", ref, params={"full": full})

    def models(
        self, *, name: str | None = None, search: str | None = None, aliased: bool = False
    ) -> Iterator[ModelInfo]:
        return self._server.items(
            Page[ModelInfo], "models", name=name, search=search, aliased=aliased
        )

    def typical_row(self, ref: Ref) -> dict[str, str | None]:
        """Each feature's mean or commonest level, as `predict_one` takes them."""
        return self._server.get(TypicalRow, "models", ref, "row").row

    def coefficients(self, ref: Ref, **query: Any) -> Coefficients:
        """`query` is that of its route, such as `limit` or `search`."""
        return self._server.get(Coefficients, "models", ref, "coefficients", params=query)

    def scorecard(self, ref: Ref) -> Card:
        return self._server.get(Card, "models", ref, "scorecard")

    def effects(self, ref: Ref, *, limit: int = DEFAULT_EFFECTS, points: bool = True) -> Effects:
        """Each feature's curve and each interaction's surface, the most important first."""
        query = {"limit": limit, "points": points}
        return self._server.get(Effects, "models", ref, "effects", params=query)

    def tests(self, ref: Ref) -> FeatureTests:
        return self._server.get(FeatureTests, "models", ref, "tests")

    def margins(self, ref: Ref) -> Margins:
        return self._server.get(Margins, "models", ref, "margins")

    def diagnostics(self, ref: Ref) -> Diagnostics:
        return self._server.get(Diagnostics, "models", ref, "diagnostics")

    def curves(self, ref: Ref) -> CurveSets:
        return self._server.get(CurveSets, "models", ref, "curves")

    def loss(self, ref: Ref) -> LossCurve:
        return self._server.get(LossCurve, "models", ref, "loss")

    def alpha_path(self, ref: Ref) -> AlphaPath:
        return self._server.get(AlphaPath, "models", ref, "path")

    def picture(self, ref: Ref, of: Picture, **query: Any) -> bytes:
        """As SVG. `query` is that of its route, such as `kind` for curves or `name` for effects."""
        return self._server.content("GET", "models", ref, f"{of}.svg", params=query)

    def export(self, ref: Ref, format: ExportFormat = "json", **options: Any) -> bytes:
        """The model, its document or its card. Options for SQL: `dialect`, `table`, `keep`."""
        query = {"format": format, **options}
        return self._server.content("GET", "models", ref, "export", params=query)

    def import_model(self, document: bytes | File, *, name: str | None = None) -> ModelInfo:
        """Store a JSON export, given as bytes or as a file."""
        with file_body(BytesIO(document) if isinstance(document, bytes) else document, {}) as body:
            body["params"] = {"name": name}
            return self._server.fetch(ModelInfo, "POST", "models", "import", **body)

    def delete_model(self, ref: Ref) -> None:
        self._server.content("DELETE", "models", ref)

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
            new, old = (self.model(ref).classes for ref in (ours, theirs))
            if set(new) != set(old):
                detail = (
                    f"{ours} has the classes {new}, and callers of {theirs} expect {old}. "
                    "Once they are ready for that, promote it without a comparison."
                )
                raise InvalidRequest(Problem.of("invalid_parameter", detail))
            comparison = self.evaluate(ours, if_better_on, against=theirs, **options).against
            assert comparison is not None
            if not comparison.better:
                raise NotBetter(ours, theirs, comparison)
        elif options:
            raise TypeError(f"Unexpected without `if_better_on`: {', '.join(options)}.")
        body = json_body({"version": version, "expected_version": expected_version})
        path = "models", name, "aliases", alias
        try:
            return self._server.fetch(Alias, "PUT", *path, repeatable=True, **body)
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
        try:
            return self._server.post(Alias, "models", name, "aliases", alias, "rollback", **body)
        except Conflict as conflict:
            if conflict.resent and _withdrew(moved := self.alias(name, alias), expected_version):
                return moved
            raise

    def alias(self, name: str, alias: str = "live") -> Alias:
        return self._server.get(Alias, "models", name, "aliases", alias)

    def aliases(self, name: str) -> list[Alias]:
        return self._server.get(Page[Alias], "models", name, "aliases").items

    def delete_alias(self, name: str, alias: str, *, expected_version: int | None = None) -> None:
        condition = {} if expected_version is None else {"expected_version": expected_version}
        self._server.content("DELETE", "models", name, "aliases", alias, params=condition)

    # Datasets

    def upload(self, table: Table, **options: Any) -> Dataset:
        """Store a table, to look at its profile or to train on it many times.

        A `Dataset` is read again from its stored file, with only these options.
        """
        with table_body(table, options) as body:
            return self._server.fetch(Dataset, "POST", "datasets", **body)

    def dataset(self, dataset: str | Dataset) -> Dataset:
        return self._server.get(Dataset, "datasets", dataset)

    def stack(self, datasets: Iterable[str | Dataset]) -> Profile:
        """The profile of several datasets as one table, as training would see it."""
        ids = [each if isinstance(each, str) else each.id for each in datasets]
        return self._server.get(Profile, "datasets", "stack", params={"dataset": ids})

    def datasets(self, *, search: str | None = None) -> Iterator[Dataset]:
        return self._server.items(Page[Dataset], "datasets", search=search)

    def delete_dataset(self, dataset: str | Dataset) -> None:
        self._server.content("DELETE", "datasets", dataset)


def _withdrew(alias: Alias, version: int) -> bool:
    """Whether its last move was a rollback from that version."""
    return any((last.version, last.ended_by) == (version, "rollback") for last in alias.history[:1])
