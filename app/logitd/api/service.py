"""What one API process holds from its start to its end."""

import asyncio
import gc
import logging
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated

from fastapi import Depends
from starlette.requests import Request

from logitd.api.following import JobFeed
from logitd.api.middleware.access import Access
from logitd.api.middleware.request_log import RequestLog
from logitd.core.arrays import keep_freed_memory
from logitd.errors import Refusal
from logitd.schemas.limits import Limits
from logitd.serving import pools
from logitd.serving.cache import ModelCache
from logitd.serving.monitoring import DriftMonitor
from logitd.store.store import Store
from logitd.worker.helpers import Helpers

# A batch of rows comes and goes without a collection, yet evicted models do not linger.
_COLLECTIONS = (10_000, 3, 3)
_RETRY_SECONDS = 0.25
_DATABASE_THREADS = 32  # Few ever run at once.

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Service:
    limits: Limits
    store: Store
    helpers: Helpers
    access: Access
    models: ModelCache
    jobs: JobFeed
    monitor: DriftMonitor
    log: RequestLog

    @asynccontextmanager
    async def scratch(self) -> AsyncIterator[Path]:
        stack = ExitStack()
        try:
            yield stack.enter_context(self.store.files.scratch())
        finally:
            # Removing gigabytes takes a while. It is told of any error, which it may explain.
            await pools.DISK.run(stack.__exit__, *sys.exc_info())


@asynccontextmanager
async def running(store: Store) -> AsyncIterator[Service]:
    loop = asyncio.get_running_loop()
    loop.set_default_executor(ThreadPoolExecutor(_DATABASE_THREADS))
    gc.set_threshold(*_COLLECTIONS)
    keep_freed_memory()
    async with AsyncExitStack() as stack:
        log = RequestLog()
        stack.callback(log.flush)
        helpers = Helpers(store.settings)
        stack.callback(helpers.close)
        monitor = DriftMonitor(store)
        stack.push_async_callback(monitor.close)
        stack.callback(asyncio.create_task(monitor.run()).cancel)
        access, models, jobs = Access(store), ModelCache(store), JobFeed(store)
        soon = loop.call_soon_threadsafe
        stack.callback(store.changes.subscribe("models", models.resolver.invalidate))
        stack.callback(store.changes.subscribe("keys", partial(soon, access.changed.set)))
        stack.callback(store.changes.subscribe("jobs", partial(soon, jobs.changed.set)))
        access.changed.set()  # A key may have been made before the subscription.

        async def refresh_keys() -> None:
            await access.refresh()
            jobs.wake_all()

        for changed, refresh in ((access.changed, refresh_keys), (jobs.changed, jobs.refresh)):
            stack.callback(asyncio.create_task(_keep_current(changed, refresh)).cancel)
        yield Service(store.settings.limits, store, helpers, access, models, jobs, monitor, log)


async def _keep_current(changed: asyncio.Event, refresh: Callable[[], Awaitable[None]]) -> None:
    """No fault may end this, or a revoked key would go on working."""
    while await changed.wait():
        changed.clear()
        try:
            await refresh()
        except Exception as error:
            if not isinstance(error, Refusal):
                _log.exception("a refresh failed")
            await asyncio.sleep(_RETRY_SECONDS)
            changed.set()


def service_of(request: Request) -> Service:
    service: Service = request.scope["state"]["service"]
    return service


async def _service(request: Request) -> Service:
    # FastAPI would run a plain function in a thread.
    return service_of(request)


Serving = Annotated[Service, Depends(_service)]
