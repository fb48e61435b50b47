import json

import pytest
from sqlalchemy import select, update

from logitd.schemas.problems import Problem
from logitd.store import aliases, models, outbox, queue
from logitd.store.database import schema
from tests.support.samples import SNAPSHOT, packed, refused, submit, together


def events(store):
    query = select(schema.outbox.c.body).order_by(schema.outbox.c.position)
    with store.db.read() as connection:
        return [json.loads(body) for body in connection.scalars(query)]


def add(store, count=1):
    with store.db.transaction() as connection:
        for number in range(count):
            outbox.add(store, connection, "model.drifted", {"number": number})


def change(store, table, **values):
    with store.db.transaction() as connection:
        connection.execute(update(table).values(**values))


def test_events_are_kept_only_while_some_process_delivers_them(store, other):
    add(store)
    assert events(store) == []
    outbox.subscribe(other)
    add(store)
    change(store, schema.installation, webhooks_until=0)
    add(store)
    assert [list(event) for event in events(store)] == [["type", "timestamp", "data"]]


def test_each_end_of_a_job_has_one_event_and_no_cell(store):
    outbox.subscribe(store)
    first, second, third, fourth = (submit(store, name="churn").id for _ in range(4))
    claim = queue.claim(store)
    for _ in range(2):
        queue.succeed(store, claim, packed(), SNAPSHOT)
    claim = queue.claim(store)
    for _ in range(2):
        queue.fail(store, claim, Problem.of("invalid_cell", "'Novak' is not a number."))
    for _ in range(queue.MAX_ATTEMPTS):
        queue.lose(store, queue.claim(store))
    for _ in range(queue.MAX_ATTEMPTS):
        queue.claim(store)
        change(store, schema.jobs, lease_until=0)
        queue.requeue_expired(store)
    model, named = models.get(store, "churn").id, {"name": "churn"}
    assert [(event["type"], event["data"]) for event in events(store)] == [
        ("job.succeeded", {"job": first, "attempt": 1, "model": model, "version": 1, **named}),
        ("job.failed", {"job": second, "attempt": 1, "code": "invalid_cell", **named}),
        ("job.failed", {"job": third, "attempt": 3, "code": "worker_lost", **named}),
        ("job.failed", {"job": fourth, "attempt": 3, "code": "worker_lost", **named}),
    ]


def test_an_alias_has_an_event_whenever_it_changes(store):
    outbox.subscribe(store)
    for _ in range(2):
        models.add(store, packed(), "churn")
    for version in (1, 1, 2):
        aliases.move(store, "churn", "live", version)
    with refused("alias_moved"):
        aliases.move(store, "churn", "live", 1, expected=1)
    aliases.roll_back(store, "churn", "live")
    aliases.delete(store, "churn", "live")
    moves = [event["data"] for event in events(store)]
    assert [(move["kind"], move["previous_version"], move["version"]) for move in moves] == [
        ("promotion", None, 1),
        ("promotion", 1, 2),
        ("rollback", 2, 1),
        ("deletion", 1, None),
    ]


def test_a_cause_does_not_commit_without_its_event(store, monkeypatch):
    models.add(store, packed(), "churn")
    monkeypatch.setattr(outbox, "add", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        aliases.move(store, "churn", "live", 1)
    assert aliases.of_name(store, "churn") == []


def test_senders_share_no_event_and_try_for_a_day(store, other, monkeypatch):
    outbox.subscribe(store)
    add(store, 10)
    monkeypatch.setattr(store.settings, "webhook_timeout_seconds", 600)
    monkeypatch.setattr(other.settings, "webhook_timeout_seconds", 600)
    runs = together(
        *[lambda s=s: list(iter(lambda: outbox.claim(s), None)) for s in (store, other)]
    )
    claimed = [delivery.id for run in runs for delivery in run]
    assert len(claimed) == len(set(claimed)) == 10
    for hours, is_last in ((23, False), (25, True)):
        change(store, schema.outbox, due=0, added=store.db.clock - hours * 3600)
        assert outbox.claim(store).is_last == is_last


def test_the_outbox_is_bounded(store, monkeypatch):
    outbox.subscribe(store)
    add(store, 5)
    assert outbox.trim(store) == 0
    monkeypatch.setattr(outbox, "MOST_EVENTS", 2)
    assert outbox.trim(store) == 3
    assert [event["data"]["number"] for event in events(store)] == [3, 4]
    change(store, schema.outbox, added=0)
    assert outbox.trim(store) == 2
