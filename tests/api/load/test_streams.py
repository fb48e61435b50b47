import asyncio
from contextlib import aclosing

from sqlalchemy import event

from logitd.api.events import job_events
from logitd.api.following import JobFeed
from logitd.store import jobs, queue
from tests.support.samples import SNAPSHOT, submit


def test_one_read_of_the_curve_serves_300_streams(open_store):
    store, queries = open_store(), []
    job, claim = submit(store), queue.claim(store)
    event.listen(store.db.engine, "before_cursor_execute", lambda *call: queries.append(call[2]))

    async def read(feed):
        async with aclosing(job_events(feed, job, None, lambda: None)) as events:
            return b"".join([each async for each in events])

    async def run():
        feed = JobFeed(store)
        streams = asyncio.gather(*(read(feed) for _ in range(300)))
        await feed.changed.wait()
        for change in (
            lambda: queue.renew(store, claim, SNAPSHOT),
            lambda: jobs.cancel(store, job.id),
        ):
            change()
            queries.clear()
            await feed.refresh()
            await feed.refresh()
            assert sum("jobs.curve" in query for query in queries) == 1
        return await streams

    [text] = set(asyncio.run(run()))
    assert (text.count(b"event: loss"), text.count(b"event: status")) == (1, 2)
