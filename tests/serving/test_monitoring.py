"""Counts on their way to both databases, from monitors that stand for several processes."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sqlalchemy import func, select, text

from logitd.model.drift.tally import Tally
from logitd.schemas.reports.drift import KEPT_DAYS
from logitd.serving.monitoring import DriftMonitor
from logitd.serving.served import ServedModel
from logitd.store import drift, models, outbox
from logitd.store.database.backend import database_away
from logitd.store.database.schema import drift_counts, drift_states, drift_writers
from logitd.store.database.schema import outbox as events
from logitd.store.drift import CountBatch
from logitd.store.packed import pack
from logitd.worker.dispatcher import dispatching
from tests.support.training import fit, noisy_table
from tests.support.waiting import until

SOUND = noisy_table().to_dict("records")
BLANK = [row | {"b": None} for row in SOUND[:100]]


@pytest.fixture(scope="module")
def trained():
    return fit(noisy_table(), validation="none")


@pytest.fixture
def served(store, trained):
    stored = models.add(store, pack(trained.model, trained.report), "shop")
    return ServedModel(stored.id, stored.name, stored.version, trained.model, 0)


def predict(monitor, served, rows):
    served.predictor.many(rows, tally=monitor.tally(served))


def stored_rows(store, table):
    with store.db.read() as connection:
        return connection.scalar(select(func.count()).select_from(table))


def test_writers_add_up_and_a_batch_sent_twice_counts_once(store, served):
    counts = np.ones_like(Tally(served.model).counts())

    def write(writer):
        for number in (1, 2, 2, 3, 1):
            drift.add(store, CountBatch(writer, number, {(served.id, drift.today()): counts}))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, "abcd"))
    total, predictions = drift.recent(store, served.id, 1)
    assert set(total) == {predictions} == {12}


def test_counts_are_by_day_and_go_with_age_or_with_the_model(store, served):
    counts, today = np.ones_like(Tally(served.model).counts()), drift.today()
    days = {(served.id, today - age): counts for age in (0, 6, 7, KEPT_DAYS)}
    drift.add(store, CountBatch("a", 1, days))
    assert [drift.recent(store, served.id, days)[0][0] for days in (1, 7, 8)] == [1, 2, 3]
    drift.remove_old(store)
    assert [stored_rows(store, table) for table in (drift_counts, drift_writers)] == [3, 1]
    models.delete(store, served.id)
    drift.add(store, CountBatch("a", 2, days))
    assert [stored_rows(store, table) for table in (drift_counts, drift_states)] == [0, 0]


def test_a_service_that_counts_nothing_still_removes_old_counts(store, served, monkeypatch):
    monkeypatch.setattr("logitd.worker.dispatcher.SWEEP_SECONDS", 0.05)
    counts = np.ones_like(Tally(served.model).counts())
    drift.add(store, CountBatch("a", 1, {(served.id, drift.today() - KEPT_DAYS): counts}))
    with dispatching(store, workers=0):
        until(lambda: not stored_rows(store, drift_counts))


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_a_model_can_be_deleted_while_its_counts_are_written(store, served, monkeypatch):
    counts, add_to_day = np.ones_like(Tally(served.model).counts()), drift._add_to_day
    drift.add(store, CountBatch("a", 1, {(served.id, drift.today() - 1): counts}))
    deletions = []

    def someone_waits():
        with store.db.read() as connection:
            return connection.scalar(text("SELECT count(*) FROM pg_locks WHERE NOT granted"))

    def after_a_deletion_began(*arguments):
        deletions.append(pool.submit(models.delete, store, served.id))
        until(someone_waits)
        add_to_day(*arguments)

    monkeypatch.setattr(drift, "_add_to_day", after_a_deletion_began)
    with ThreadPoolExecutor(1) as pool:
        drift.add(store, CountBatch("a", 2, {(served.id, drift.today()): counts}))
        deletions[0].result()
    assert [stored_rows(store, table) for table in (drift_counts, drift_states)] == [0, 0]


def test_commits_that_go_unanswered_neither_lose_nor_repeat_counts(store, served, monkeypatch):
    add = drift.add

    def unanswered(*arguments):
        add(*arguments)
        raise database_away()

    async def outage():
        monitor = DriftMonitor(store)
        monkeypatch.setattr(drift, "add", unanswered)
        for _ in range(3):
            predict(monitor, served, SOUND[:5])
            assert not await monitor.flush()
        monkeypatch.undo()
        await monitor.close()

    asyncio.run(outage())
    assert drift.recent(store, served.id, 2)[1] == 15


def test_each_episode_raises_one_event_whichever_process_sees_it(store, served):
    outbox.subscribe(store)
    monitors = [DriftMonitor(store), DriftMonitor(store)]

    async def raised_after(rows):
        for monitor in monitors:
            predict(monitor, served, rows)
        await asyncio.gather(*(monitor.flush_and_check() for monitor in monitors))
        with store.db.read() as connection:
            return [json.loads(body) for body in connection.scalars(select(events.c.body))]

    async def episodes():
        assert await raised_after(SOUND) == []
        [event] = await raised_after(BLANK)
        assert event["type"] == "model.drifted"
        named = {"model": served.id, "name": "shop", "version": 1}
        assert event["data"] == {**named, "rows": 1_000, "columns": ["b"]}
        assert len(await raised_after(BLANK)) == 1
        assert len(await raised_after(SOUND * 100)) == 1
        assert len(await raised_after(BLANK * 100)) == 2

    asyncio.run(episodes())


def test_drift_in_the_last_rows_before_a_stop_raises_its_event(store, served):
    outbox.subscribe(store)
    predict(monitor := DriftMonitor(store), served, BLANK * 5)
    asyncio.run(monitor.close())
    assert stored_rows(store, events) == 1
