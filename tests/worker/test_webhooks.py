import pytest
from pydantic import ValidationError
from sqlalchemy import select, update

from logitd.settings import Settings
from logitd.store import outbox
from logitd.store.database import schema
from logitd.worker.dispatcher import dispatching
from tests.support.receiver import HANG, SECRET, running_receiver
from tests.support.waiting import until


def add(store, number=0):
    with store.db.transaction() as connection:
        outbox.add(store, connection, "model.drifted", {"name": "účet", "number": number})


def is_empty(store):
    with store.db.read() as connection:
        return connection.scalar(select(schema.outbox.c.id)) is None


def test_an_event_outlasts_errors_redirects_and_endless_answers(open_store, monkeypatch, caplog):
    monkeypatch.setattr(outbox, "LONGEST_PAUSE_SECONDS", 0.05)
    with running_receiver(lambda tries: {1: 500, 2: 307, 3: HANG}.get(tries, 200)) as receiver:
        store = open_store(**receiver.settings, webhook_timeout_seconds=0.4)
        add(store)
        with dispatching(store, 0):
            until(lambda: is_empty(store))
    assert receiver.data("model.drifted") == [{"name": "účet", "number": 0}]
    assert len(receiver.requests) >= 4
    assert {path for path, _ in receiver.requests} == {"/hook?token=private"}
    assert "TimeoutError" in [record.reason for record in caplog.records]
    assert "private" not in str([vars(record) for record in caplog.records])


def test_a_delivery_that_hangs_holds_up_no_other(open_store):
    answers = iter([HANG, 204])
    with running_receiver(lambda _: next(answers)) as receiver:
        store = open_store(**receiver.settings, webhook_timeout_seconds=600)
        with dispatching(store, 0):
            add(store, 1)
            until(lambda: receiver.requests)
            add(store, 2)
            assert until(lambda: receiver.data("model.drifted"))[0]["number"] == 2


def test_an_event_is_given_up_at_its_first_failure_after_a_day(open_store):
    with running_receiver(lambda _: 503) as receiver:
        store = open_store(**receiver.settings)
        add(store)
        with store.db.transaction() as connection:
            connection.execute(update(schema.outbox).values(added=store.db.clock - 25 * 3600))
        with dispatching(store, 0):
            until(lambda: is_empty(store))
    assert len(receiver.requests) == 1


@pytest.mark.parametrize(
    ("url", "secret", "setting"),
    [
        ("http://127.0.0.1/private", None, "webhook_secret"),
        ("http://127.0.0.1/private", "cHJpdmF0ZQ==", "webhook_secret"),
        (
            "http://127.0.0.1/private",
            "a private phrase that is long, but no base64",
            "webhook_secret",
        ),
        ("127.0.0.1/private", SECRET, "webhook_url"),
    ],
)
def test_settings_that_could_not_deliver_are_refused_unquoted(url, secret, setting):
    with pytest.raises(ValidationError) as caught:
        Settings(webhook_url=url, webhook_secret=secret)
    assert caught.value.errors()[0]["loc"] == (setting,)
    assert "private" not in str(caught.value)
