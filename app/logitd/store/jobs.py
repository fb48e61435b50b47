"""Jobs as callers use them. What workers do with them is in `queue`."""

import json
from collections.abc import Collection
from contextlib import nullcontext
from dataclasses import dataclass
from hashlib import sha256
from typing import Any, get_args

from sqlalchemy import Connection, func, insert, select, update
from sqlalchemy import delete as delete_from

from logitd.errors import Refusal
from logitd.schemas.base import Page
from logitd.schemas.jobs import Job, Progress, Status
from logitd.schemas.params import TrainParams
from logitd.schemas.problems import Problem
from logitd.schemas.reports.curves import LossCurve
from logitd.store.database.paging import AnyRow, AnySelect, matching, read_page
from logitd.store.database.schema import PENDING, jobs, new_id, now
from logitd.store.database.stacks import as_columns, as_ids
from logitd.store.datasets import accept, discard, first_absent, staged, total_size
from logitd.store.packed import Draft
from logitd.store.references import identify
from logitd.store.store import Store
from logitd.tables.cells.cells import quoted

ENDED = ("succeeded", "failed", "cancelled")
# Failures that say nothing of the request. A repeat of it gets a new attempt.
_MENDABLE = ("unavailable", "storage_full", "misconfigured", "worker_lost")

_COLUMNS = (*(name for name in Job.model_fields if name in jobs.c), "params", "stacked")
_SHOWN = select(*jobs.c[_COLUMNS])
_QUEUED = select(func.count()).where(jobs.c.status == "queued")


@dataclass(frozen=True)
class Idempotency:
    key: str
    fingerprint: str
    """A hash of the request."""

    @property
    def digest(self) -> str:
        return sha256(self.key.encode(errors="surrogatepass")).hexdigest()


def submit(
    store: Store,
    params: TrainParams,
    table: list[str] | Draft,
    idempotency: Idempotency | None = None,
) -> Job:
    """Queue a job on stored datasets or a draft. A draft is accepted in the same commit."""
    row: dict[str, Any] = dict.fromkeys(_COLUMNS) | {
        "id": new_id("job_"),
        "status": "queued",
        "attempt": 0,
        "losses": 0,
        "name": params.name,
        "params": params.model_dump_json(exclude_unset=True, include=set(TrainParams.model_fields)),
    }
    staging = staged(store, table) if isinstance(table, Draft) else nullcontext()
    with staging as new_dataset, store.db.write("jobs") as connection:
        if not (first := idempotency and _replay(connection, idempotency)):
            _check_room(store, connection)
            if new_dataset:
                accept(connection, new_dataset)
            ids = [str(new_dataset)] if isinstance(table, Draft) else table
            row.update(as_columns(ids), size=total_size(connection, ids))
            if isinstance(params.initial_weights, str):
                row["start_model"] = identify(connection, params.initial_weights).id
            if idempotency:
                row.update(idempotency_key=idempotency.digest, fingerprint=idempotency.fingerprint)
            row["created_at"] = now()
            connection.execute(insert(jobs), row)
    if first and new_dataset:
        discard(store, new_dataset)
    return _seen(store, [first])[0] if first else _job(row)


def replay(store: Store, idempotency: Idempotency) -> Job | None:
    with store.db.read() as connection:
        first = _replay(connection, idempotency)
    if first and _is_mendable(first):
        with store.db.write("jobs") as connection:
            _try_again(store, connection, _replay(connection, idempotency))
            first = _replay(connection, idempotency)
    return _seen(store, [first])[0] if first else None


def check_room(store: Store) -> None:
    with store.db.read() as connection:
        _check_room(store, connection)


def get(store: Store, job: str) -> Job:
    if not (found := get_many(store, [job])):
        raise _not_found(job)
    return found[job]


def get_many(store: Store, ids: Collection[str]) -> dict[str, Job]:
    with store.db.read() as connection:
        rows = list(connection.execute(_SHOWN.where(jobs.c.id.in_(ids))))
    return {job.id: job for job in _seen(store, rows)}


def page(
    store: Store,
    limit: int,
    cursor: str | None,
    status: Status | None = None,
    name: str | None = None,
    search: str | None = None,
) -> Page[Job]:
    filters = {"status": status, "name": name}
    query = _SHOWN.filter_by(**{key: value for key, value in filters.items() if value is not None})
    query = query.where(matching(search, jobs.c.id, jobs.c.name))
    with store.db.read() as connection:
        rows, following = read_page(connection, jobs, query, limit, cursor)
    return Page(items=_seen(store, rows), next=following)


def loss(store: Store, job: str) -> LossCurve:
    with store.db.read() as connection:
        curve = _find(connection, select(jobs.c.curve), job).curve
    return LossCurve.model_validate_json(curve or "{}")


def cancel(store: Store, job: str) -> Job:
    problem = Problem.of("job_cancelled", "The job was cancelled before it finished.")
    pending = update(jobs).where(jobs.c.id == job, jobs.c.status.in_(PENDING))
    ending = {"status": "cancelled", "error": problem.model_dump_json(), "finished_at": now()}
    with store.db.write("jobs", exclusive=False) as connection:
        connection.execute(pending.values(ending))
        row = _find(connection, _SHOWN, job)
    if row.status != "cancelled":
        raise Refusal("job_finished", f"The job has already {row.status}.")
    return _job(row._asdict())


def delete(store: Store, job: str) -> None:
    with store.db.write("jobs") as connection:
        if (status := _find(connection, _SHOWN, job).status) in PENDING:
            raise Refusal("in_use", f"The job is {status}. Cancel it, or wait for it to end.")
        connection.execute(delete_from(jobs).where(jobs.c.id == job))
    store.db.erase_deleted()


def census(store: Store) -> tuple[dict[Status, int], float]:
    """How many jobs have each status, and the seconds that the oldest queued one has waited."""
    by_status = select(jobs.c.status, func.count().label("jobs")).group_by(jobs.c.status)
    queued = select(jobs.c.created_at).where(jobs.c.status == "queued").order_by(jobs.c.position)
    with store.db.read() as connection:
        counts = {row.status: row.jobs for row in connection.execute(by_status)}
        oldest = connection.scalar(queued.limit(1))
    age = (now() - oldest).total_seconds() if oldest else 0.0
    return dict.fromkeys(get_args(Status), 0) | counts, max(age, 0.0)


def _replay(connection: Connection, idempotency: Idempotency) -> AnyRow | None:
    query = _SHOWN.add_columns(jobs.c.fingerprint)
    row = connection.execute(query.where(jobs.c.idempotency_key == idempotency.digest)).first()
    if row and row.fingerprint != idempotency.fingerprint:
        detail = f"Job {row.id} was made with this key, from another request. Send a new key."
        raise Refusal("idempotency_mismatch", detail)
    return row


def _is_mendable(row: AnyRow) -> bool:
    return row.status == "failed" and Problem.model_validate_json(row.error).code in _MENDABLE


def _try_again(store: Store, connection: Connection, row: AnyRow | None) -> None:
    """Queue the job again. If a dataset of it has been deleted, free its key for a new job."""
    if row is None or not _is_mendable(row):
        return  # Another repeat was quicker.
    job = update(jobs).where(jobs.c.id == row.id)
    if first_absent(connection, as_ids(row.dataset, row.stacked)):
        connection.execute(job.values(idempotency_key=None))
        return
    _check_room(store, connection)
    blank = dict.fromkeys(["error", "finished_at", "progress", "curve"])
    connection.execute(job.values(status="queued", losses=0, **blank))


def _check_room(store: Store, connection: Connection) -> None:
    limit = store.settings.max_queued_jobs
    if connection.execute(_QUEUED).scalar_one() >= limit:
        detail = f"{limit:,} jobs are queued, the most that LOGITD_MAX_QUEUED_JOBS allows. Retry."
        raise Refusal("queue_full", detail)


def _find(connection: Connection, query: AnySelect, job: str) -> AnyRow:
    if (row := connection.execute(query.where(jobs.c.id == job)).first()) is None:
        raise _not_found(job)
    return row


def _not_found(job: str) -> Refusal:
    return Refusal("not_found", f"There is no job {quoted(job)}.")


def _seen(store: Store, rows: list[AnyRow]) -> list[Job]:
    # Whoever has seen a job succeed must get its model from the next prediction by name.
    if any(row.status == "succeeded" for row in rows):
        store.changes.catch_up()
    return [_job(row._asdict()) for row in rows]


def _job(row: dict[str, Any]) -> Job:
    fields = row | {"request": json.loads(row["params"])}
    fields["datasets"] = as_ids(row["dataset"], row["stacked"])
    if row["progress"]:
        fields["progress"] = Progress.model_validate_json(row["progress"])
    if row["error"]:
        error = Problem.model_validate_json(row["error"])
        fields["error"] = error.model_copy(update={"job": row["id"]})
    return Job.model_validate(fields)
