"""What each reference names, remembered until any model or alias changes.

While the database is away, the last answer stands.
"""

import asyncio
import threading
from collections import OrderedDict

from logitd.errors import Refusal
from logitd.serving import pools
from logitd.serving.single_flight import SingleFlight
from logitd.store import models
from logitd.store.references import Identity
from logitd.store.store import Store

_MAX_REFERENCES = 100_000
_LOOKUP_SECONDS = 2  # A database that takes longer to answer counts as away.
_RETRY_SECONDS = 0.25
_UNKNOWN = (None, -1)


class Resolver:
    """For one event loop. Only `invalidate` may be called from other threads."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._known: OrderedDict[str, tuple[Identity, int]] = OrderedDict()
        self._generation = 0
        self._lock = threading.Lock()
        self._away = False
        self._lookups: SingleFlight[Identity] = SingleFlight()

    def invalidate(self) -> None:
        with self._lock:
            self._away = False
            self._generation += 1

    def forget(self, ref: str) -> None:
        self._known.pop(ref, None)

    def current(self, ref: str) -> Identity | None:
        """If nothing has changed since it was looked up."""
        last, seen_at = self._known.get(ref, _UNKNOWN)
        return last if seen_at == self._generation else None

    async def resolve(self, ref: str) -> Identity:
        if identity := self.current(ref):
            return identity
        generation, (last, _) = self._generation, self._known.get(ref, _UNKNOWN)
        lookup = self._lookups.join((ref, generation), lambda: self._look_up(ref, generation))
        if last is None:
            return await asyncio.shield(lookup)
        if not self._away:
            await asyncio.wait([lookup], timeout=_LOOKUP_SECONDS)
        if not lookup.done():
            self._away = self._away or generation == self._generation
            return last
        return last if _is_outage(lookup.exception()) else lookup.result()

    async def _look_up(self, ref: str, generation: int) -> Identity:
        try:
            identity = await pools.REFERENCES.run(models.resolve, self._store, ref)
        except Refusal as refusal:
            was_away, self._away = self._away, _is_outage(refusal)
            if not self._away:
                self.forget(ref)
            elif was_away:
                await asyncio.sleep(_RETRY_SECONDS)  # Requests share it, so this spaces the tries.
            raise
        self._away = False
        numbered = [f"{identity.name}:{identity.version}"] if identity.name else []
        for each in (ref, identity.id, *numbered):
            self._remember(each, identity, generation)
        return identity

    def _remember(self, ref: str, identity: Identity, generation: int) -> None:
        if generation < self._known.get(ref, _UNKNOWN)[1]:
            return  # A later look-up finished first.
        self._known[ref] = identity, generation
        self._known.move_to_end(ref)
        if len(self._known) > _MAX_REFERENCES:
            self._known.popitem(last=False)


def _is_outage(error: BaseException | None) -> bool:
    return isinstance(error, Refusal) and error.code == "unavailable"
