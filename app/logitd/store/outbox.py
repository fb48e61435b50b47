"""The transactional outbox: events that commit with their cause, and wait to be delivered.

Times are seconds by the database's clock. Claiming an event also sets the time of its next try, so
a failed delivery and a sender that died need no record of their own.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from pydantic_core import to_json
from sqlalchemy import Connection, delete, insert, select, update

from logitd.store.database.schema import installation, new_id, now, outbox
from logitd.store.store import Store

EventType = Literal["job.succeeded", "job.failed", "alias.moved", "model.drifted"]

RETRY_SECONDS = 24 * 3600
LONGEST_PAUSE_SECONDS = 3600
# Both hold whether or not any process delivers.
KEPT_SECONDS = 7 * 24 * 3600
MOST_EVENTS = 100_000


@dataclass(frozen=True)
class Delivery:
    id: str
    body: str
    is_last: bool
    """Whether the event is given up if this fails."""


def add(store: Store, connection: Connection, type: EventType, data: Mapping[str, object]) -> None:
    """Call this in the transaction of the cause. `data` leaves the service: it holds no cells."""
    wanted = select(installation.c.id).where(installation.c.webhooks_until > store.db.clock)
    if store.settings.webhook_url or connection.scalar(wanted):
        body = to_json({"type": type, "timestamp": now(), "data": data}).decode()
        timed = insert(outbox).values(added=store.db.clock, due=store.db.clock)
        connection.execute(timed, {"id": new_id("evt_"), "body": body, "tries": 0})


def subscribe(store: Store) -> None:
    """For the next day, processes that do not know the address record their events too."""
    with store.db.transaction() as connection:
        until = store.db.clock + RETRY_SECONDS
        connection.execute(update(installation).values(webhooks_until=until))


def claim(store: Store) -> Delivery | None:
    """The event that has been due longest."""
    clock = store.db.clock
    # As a condition, PostgreSQL's clock would be compared with every row.
    first = select(outbox, clock.label("now")).order_by(outbox.c.due).limit(1)
    with store.db.read() as connection:  # Idle senders look often, and need no lock for that.
        if (row := connection.execute(first).first()) is None or row.due > row.now:
            return None
    with store.db.transaction() as connection:
        row = connection.execute(first.with_for_update(skip_locked=True)).first()
        if row is None or row.due > row.now:
            return None
        pause = store.settings.webhook_timeout_seconds + min(2**row.tries, LONGEST_PAUSE_SECONDS)
        event = update(outbox).where(outbox.c.id == row.id)
        connection.execute(event.values(tries=row.tries + 1, due=clock + pause))
    return Delivery(row.id, row.body, row.now - row.added > RETRY_SECONDS)


def remove(store: Store, event: str) -> None:
    with store.db.transaction() as connection:
        connection.execute(delete(outbox).where(outbox.c.id == event))


def trim(store: Store) -> int:
    """Drop the oldest events where there are too many, and say how many went."""
    newest_first = select(outbox.c.position).order_by(outbox.c.position.desc()).correlate(None)
    surplus = outbox.c.position <= newest_first.offset(MOST_EVENTS).limit(1).scalar_subquery()
    unwanted = surplus | (outbox.c.added < store.db.clock - KEPT_SECONDS)
    with store.db.read() as connection:
        if connection.scalar(select(outbox.c.id).where(unwanted).limit(1)) is None:
            return 0
    with store.db.transaction() as connection:
        return connection.execute(delete(outbox).where(unwanted)).rowcount
