"""Counts of the rows that each model has scored, by day, and what was last found in them.

No write here takes a topic's turn, so none holds up keys, aliases or jobs, or wakes a watcher.
"""

import json
import time
import zlib
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from sqlalchemy import Connection, delete, insert, select, text, tuple_, update

from logitd.model.drift.tally import Counts
from logitd.schemas.reports.drift import DEFAULT_DAYS, KEPT_DAYS, DriftStatus
from logitd.store import outbox
from logitd.store.database.paging import AnyRow
from logitd.store.database.schema import aliases, drift_counts, drift_states, drift_writers, models
from logitd.store.store import Store

# This returns no row if the batch has been added before.
_RECORD_BATCH = text(
    "INSERT INTO drift_writers (id, batch, day) VALUES (:id, :batch, :day) ON CONFLICT (id) "
    "DO UPDATE SET batch = :batch, day = :day WHERE drift_writers.batch < :batch RETURNING id"
)
# This also locks the model's state, so that writers take turns at its counts.
_RAISE_TOTAL = text(
    "INSERT INTO drift_states (model, predictions, checked, in_episode) "
    "VALUES (:model, :rows, 0, false) ON CONFLICT (model) "
    "DO UPDATE SET predictions = drift_states.predictions + excluded.predictions"
)


@dataclass(frozen=True)
class CountBatch:
    writer: str
    number: int
    """Rises with each of a writer's batches. One whose commit went unanswered is sent again."""
    counts: Mapping[tuple[str, int], Counts]
    """By model and day."""


@dataclass(frozen=True)
class DriftCheck:
    predictions: int
    """The model's total when its counts were read, which tells the later of two checks."""
    rows: int
    status: DriftStatus
    settled: bool
    columns: list[str]
    """Those that have drifted."""
    score_psi: float
    psi: dict[str, float]


@dataclass(frozen=True)
class LiveModel:
    name: str
    version: int
    predictions: int
    check: DriftCheck | None


def today() -> int:
    """In days since 1970, in UTC."""
    return int(time.time() // 86_400)


def add(store: Store, batch: CountBatch) -> None:
    """Counts of a model that has been deleted are dropped."""
    with store.db.transaction() as connection:
        latest = {"id": batch.writer, "batch": batch.number, "day": today()}
        if connection.scalar(_RECORD_BATCH, latest) is None:
            return
        # In one order, so that two writers cannot deadlock.
        for (model, day), counts in sorted(batch.counts.items()):
            if _hold_model(connection, model):
                connection.execute(_RAISE_TOTAL, {"model": model, "rows": int(counts[0])})
                _add_to_day(connection, model, day, counts)


def recent(store: Store, model: str, days: int) -> tuple[Counts | None, int]:
    """The sum of today and the days before it, and the model's total of all time."""
    stored = select(drift_counts.c.counts, drift_states.c.predictions).where(
        drift_counts.c.model == model,
        drift_counts.c.model == drift_states.c.model,
        drift_counts.c.day > today() - days,
    )
    with store.db.read() as connection:
        rows = connection.execute(stored).all()
    if not rows:
        return None, 0
    return np.sum([_unpacked(row.counts) for row in rows], axis=0), rows[0].predictions


def record_check(store: Store, model: str, check: DriftCheck) -> bool:
    """Whether an episode of drift begins with this. Of all processes, one is told so."""
    state = drift_states.c
    later = update(drift_states).where(state.model == model, state.checked < check.predictions)
    found = {"checked": check.predictions, "day": today(), "findings": json.dumps(vars(check))}
    with store.db.transaction() as connection:
        before = connection.scalar(later.values(found).returning(state.in_episode))
        if before is None:
            return False
        in_episode = check.status == "drifted" or (before and not check.settled)
        if in_episode != before:
            own = update(drift_states).where(state.model == model)
            connection.execute(own.values(in_episode=in_episode))
        if begins := bool(in_episode and not before):
            query = select(*models.c["name", "version"]).where(models.c.id == model)
            named = connection.execute(query).one()._asdict()
            data = {"model": model, **named, "rows": check.rows, "columns": check.columns}
            outbox.add(store, connection, "model.drifted", data)
    return begins


def remove_old(store: Store) -> None:
    """Rows that another transaction holds are left for next time, so this cannot deadlock."""
    for table in (drift_writers, drift_counts):
        old = select(*table.primary_key).where(table.c.day <= today() - KEPT_DAYS)
        with store.db.read() as connection:
            if connection.execute(old.limit(1)).first() is None:
                continue
        free = old.with_for_update(skip_locked=True).correlate(None)
        with store.db.transaction() as connection:
            connection.execute(delete(table).where(tuple_(*table.primary_key).in_(free)))


def live_models(store: Store) -> list[LiveModel]:
    """Those that an alias names."""
    query = (
        select(*models.c["name", "version"], *drift_states.c["predictions", "day", "findings"])
        .outerjoin_from(models, drift_states)
        .where(models.c.id.in_(select(aliases.c.model)))
    )
    with store.db.read() as connection:
        rows = connection.execute(query).all()
    return [LiveModel(r.name, r.version, r.predictions or 0, _current_check(r)) for r in rows]


def _current_check(row: AnyRow) -> DriftCheck | None:
    current = row.findings and row.day > today() - DEFAULT_DAYS
    return DriftCheck(**json.loads(row.findings)) if current else None


def _hold_model(connection: Connection, model: str) -> bool:
    """False if it is gone. A deletion locks the model before its counts, so a writer must too."""
    own = select(models.c.id).where(models.c.id == model)
    return connection.scalar(own.with_for_update(read=True, key_share=True)) is not None


def _add_to_day(connection: Connection, model: str, day: int, counts: Counts) -> None:
    own = (drift_counts.c.model == model) & (drift_counts.c.day == day)
    if earlier := connection.scalar(select(drift_counts.c.counts).where(own)):
        total = _packed(counts + _unpacked(earlier))
        connection.execute(update(drift_counts).where(own).values(counts=total))
    else:
        row = {"model": model, "day": day, "counts": _packed(counts)}
        connection.execute(insert(drift_counts), row)


def _packed(counts: Counts) -> bytes:
    return zlib.compress(counts.astype("<i8").tobytes(), 1)


def _unpacked(data: bytes) -> Counts:
    return np.frombuffer(zlib.decompress(data), "<i8")
