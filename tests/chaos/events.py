"""Webhooks, at a receiver that sometimes fails or hangs."""

import random

from sqlalchemy import func, select

from logitd.store.database.schema import alias_history, aliases, jobs, outbox
from tests.support.receiver import HANG
from tests.support.waiting import until

_JOBS = select(jobs.c.id, jobs.c.attempt, jobs.c.status)
_EARLIER_TARGETS = select(func.count()).where(alias_history.c.ended_by != "new_version")


def unreliable(seed):
    """From its third try an event gets through, which bounds the wait at the end."""
    choice = random.Random(seed).choice
    return lambda tries: choice([204, 204, 204, 500, HANG]) if tries < 3 else 204


def check_events(service):
    """Each cause that the database records has arrived, and nothing else. Returns the counts."""
    receiver = service.receiver

    def read(query):
        with service.operator.db.read() as connection:
            return connection.execute(query).all()

    tried = {id for _, id in receiver.requests.copy()}
    until(lambda: not read(select(outbox.c.id)), seconds=200)
    ended = {
        (data["job"], data["attempt"], status)
        for status in ("succeeded", "failed")
        for data in receiver.data(f"job.{status}")
    }
    assert ended == set(map(tuple, read(_JOBS)))
    moves = read(_EARLIER_TARGETS)[0][0] + len(read(select(aliases)))
    assert len(receiver.data("alias.moved")) == moves
    assert tried <= receiver.accepted.keys()
    return {"events": len(receiver.accepted), "tries to deliver them": len(receiver.requests)}
