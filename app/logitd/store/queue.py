"""Jobs as workers use them.

A claim raises the job's `attempt` and takes a lease. Every later write requires that attempt and
the status `running`, so a worker whose job was cancelled or given to another cannot write.
"""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, select, update

from logitd.schemas.problems import Problem
from logitd.store import outbox
from logitd.store.database.schema import jobs, now
from logitd.store.database.stacks import as_ids
from logitd.store.models import insert_model, new_model_id
from logitd.store.packed import Packed, Snapshot
from logitd.store.store import Store

MAX_ATTEMPTS = 3

# The share of `express_seconds` that a job gets at each try in the express slot. The first is
# brief, so that a new job is not held up by many long ones that are small too.
EXPRESS_TRIES = (0.25, 1.0)

_QUEUED = select(jobs.c.position).where(jobs.c.status == "queued").correlate(None).limit(1)
_OLDEST = _QUEUED.order_by(jobs.c.position)
_TRIES = jobs.c.attempt - jobs.c.losses
_SHORTEST = _QUEUED.where(len(EXPRESS_TRIES) > _TRIES).order_by(_TRIES, *jobs.c["size", "position"])
_QUEUED_DATASETS = select(jobs.c.dataset).where(jobs.c.status == "queued").distinct()
_CLAIMED = jobs.c["id", "attempt", "losses", "name", "dataset", "stacked", "start_model", "params"]
_CLAIM = (
    update(jobs)
    .values(status="running", attempt=jobs.c.attempt + 1, progress=None, curve=None)
    .returning(*_CLAIMED)
)


@dataclass(frozen=True)
class Claim:
    id: str
    attempt: int
    losses: int
    name: str | None
    dataset: str | None
    stacked: str | None
    start_model: str | None
    params: str

    @property
    def datasets(self) -> list[str]:
        return as_ids(self.dataset, self.stacked)

    @property
    def express_share(self) -> float:
        return EXPRESS_TRIES[self.attempt - self.losses - 1]


def claim(
    store: Store, up_to_size: int | None = None, among: set[str] | None = None
) -> Claim | None:
    """The oldest job, or with `up_to_size` the one that is likeliest to be short.

    With `among`, only a job on one of those datasets, and none on a stack.
    """
    wanted = _OLDEST if up_to_size is None else _SHORTEST.where(jobs.c.size <= up_to_size)
    with store.db.read() as connection:  # Idle workers look often, and need no lock for that.
        if among is not None:
            among = among.intersection(connection.scalars(_QUEUED_DATASETS))
            wanted = wanted.where(jobs.c.dataset.in_(among))
        if connection.scalar(wanted) is None:
            return None
    position = wanted.with_for_update(skip_locked=True).scalar_subquery()
    leased = _CLAIM.where(jobs.c.position == position).values(
        lease_until=store.db.clock + store.settings.lease_seconds
    )
    with store.db.write("jobs", exclusive=False) as connection:
        row = connection.execute(leased, {"started_at": now()}).first()
    return Claim(*row) if row else None


def renew(store: Store, claim: Claim, snapshot: Snapshot | None = None) -> bool:
    """Extend the lease. False, here and below, if the job is no longer this claim's."""
    leased = {"lease_until": store.db.clock + store.settings.lease_seconds}
    writing = store.db.write("jobs", exclusive=False) if snapshot else store.db.transaction()
    with writing as connection:
        return _write(connection, claim, leased | _shown(snapshot))


def succeed(store: Store, claim: Claim, packed: Packed, snapshot: Snapshot) -> bool:
    model = new_model_id()
    ending = {"status": "succeeded", "model": model, "finished_at": now()}
    with store.db.write("models") as connection:
        if mine := _write(connection, claim, ending | _shown(snapshot)):
            version = insert_model(connection, model, packed, claim.name, claim.id, claim.datasets)
            made = {"model": model, "version": version}
            outbox.add(store, connection, "job.succeeded", _facts(claim) | made)
    return mine


def fail(store: Store, claim: Claim, problem: Problem, snapshot: Snapshot | None = None) -> bool:
    with store.db.write("jobs", exclusive=False) as connection:
        return _fail(store, connection, claim, problem, _shown(snapshot))


def hand_back(store: Store, claim: Claim) -> bool:
    """Queue the job again, at no cost to its attempts."""
    with store.db.write("jobs", exclusive=False) as connection:
        return _write(connection, claim, {"status": "queued"})


def lose(store: Store, claim: Claim) -> bool:
    """The process that ran the job has died."""
    with store.db.write("jobs", exclusive=False) as connection:
        return _lose(store, connection, claim)


def requeue_expired(store: Store) -> list[Claim]:
    expired = select(*_CLAIMED).where(
        jobs.c.status == "running", jobs.c.lease_until < store.db.clock
    )
    with store.db.read() as connection:
        if connection.execute(expired.limit(1)).first() is None:
            return []
    with store.db.write("jobs", exclusive=False) as connection:
        rows = connection.execute(expired.with_for_update(skip_locked=True)).all()
        claims = [Claim(*row) for row in rows]
        for lost in claims:
            _lose(store, connection, lost)
    return claims


def _write(connection: Connection, claim: Claim, values: dict[str, Any]) -> bool:
    mine = update(jobs).filter_by(id=claim.id, attempt=claim.attempt, status="running")
    return bool(connection.execute(mine.values(values)).rowcount)


def _shown(snapshot: Snapshot | None) -> dict[str, Any]:
    return vars(snapshot) if snapshot else {}


def _facts(claim: Claim) -> dict[str, Any]:
    return {"job": claim.id, "attempt": claim.attempt, "name": claim.name}


def _fail(
    store: Store, connection: Connection, claim: Claim, problem: Problem, values: dict[str, Any]
) -> bool:
    ending = {"status": "failed", "error": problem.model_dump_json(), "finished_at": now()}
    if mine := _write(connection, claim, ending | values):
        # The problem's detail may quote a cell.
        outbox.add(store, connection, "job.failed", _facts(claim) | {"code": problem.code})
    return mine


def _lose(store: Store, connection: Connection, claim: Claim) -> bool:
    losses = {"losses": claim.losses + 1}
    if claim.losses + 1 < MAX_ATTEMPTS:
        return _write(connection, claim, losses | {"status": "queued"})
    detail = (
        f"The job lost its worker {MAX_ATTEMPTS} times. If the system kills workers for lack of "
        "memory, lower LOGITD_MAX_JOB_MEMORY or run fewer of them."
    )
    return _fail(store, connection, claim, Problem.of("worker_lost", detail), losses)
