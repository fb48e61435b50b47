import asyncio
import time

import pytest
from sqlalchemy import event

from logitd.errors import Refusal
from logitd.serving import resolver
from logitd.serving.cache import ModelCache
from logitd.store import aliases, models
from logitd.store.packed import pack
from tests.support.training import fit, noisy_table


@pytest.fixture(scope="module")
def packed():
    trained = fit(noisy_table(100), validation="none")
    return pack(trained.model, trained.report)


@pytest.fixture
def store(open_store, packed):
    """Three versions of `churn`, and room in the cache for two."""
    store = open_store(model_cache_size=300_000)
    for _ in range(3):
        models.add(store, packed, "churn")
    return store


@pytest.fixture
def queries(store):
    seen = []
    event.listen(store.db.engine, "before_cursor_execute", lambda *call: seen.append(call[2]))
    return seen


def test_a_cached_model_needs_no_database(store, queries):
    async def run():
        cache = ModelCache(store)
        first, *others = await asyncio.gather(*(cache.get("churn") for _ in range(20)))
        assert all(other is first for other in others)
        assert sum("models.content" in query for query in queries) == 1
        queries.clear()
        for ref in ("churn", "churn:3", first.id):
            assert await cache.get(ref) is first
        assert queries == []

    asyncio.run(run())


def test_the_model_used_least_recently_makes_room(store):
    async def run():
        cache = ModelCache(store)
        one, two, _, _ = [await cache.get(f"churn:{version}") for version in (1, 2, 1, 3)]
        assert await cache.get("churn:1") is one
        assert await cache.get("churn:2") is not two

    asyncio.run(run())


def test_a_model_deleted_before_it_is_loaded_is_resolved_again(store):
    async def run():
        cache = ModelCache(store)
        await cache.resolver.resolve("churn")
        models.delete(store, "churn:3")
        assert (await cache.get("churn")).version == 2
        with pytest.raises(Refusal, match="no model"):
            await cache.get("churn:3")

    asyncio.run(run())


def test_a_frozen_database_holds_up_only_the_first_request(store, monkeypatch):
    monkeypatch.setattr(resolver, "_LOOKUP_SECONDS", 0.01)

    async def run():
        cache = ModelCache(store)
        await cache.get("churn")
        aliases.move(store, "churn", "live", 1)
        cache.resolver.invalidate()
        frozen = [True]

        @event.listens_for(store.db.engine, "before_cursor_execute")
        def hang(*_):
            while frozen:
                time.sleep(0.005)

        try:
            assert (await cache.get("churn")).version == 3
            monkeypatch.setattr(resolver, "_LOOKUP_SECONDS", 1_000)
            assert (await asyncio.wait_for(cache.get("churn"), 30)).version == 3
        finally:
            frozen.clear()
        async with asyncio.timeout(30):
            while (await cache.get("churn")).version != 1:
                await asyncio.sleep(0.005)

    asyncio.run(run())
