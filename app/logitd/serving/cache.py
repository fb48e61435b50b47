"""Models in memory. One never changes, so it is kept until room is needed."""

import asyncio
from collections import OrderedDict

from logitd.errors import Refusal
from logitd.model.storage import load_model
from logitd.serving import pools
from logitd.serving.resolver import Resolver
from logitd.serving.served import ServedModel
from logitd.serving.single_flight import SingleFlight
from logitd.store import models
from logitd.store.references import Identity
from logitd.store.store import Store

# Objects and look-up tables take several times the stored bytes.
_SIZE_FACTOR, _SIZE_FLOOR = 8, 96 * 2**10


class ModelCache:
    """For one event loop. The model used least recently goes first; the latest always stays."""

    def __init__(self, store: Store) -> None:
        self.resolver = Resolver(store)
        self._store = store
        self._models: OrderedDict[str, ServedModel] = OrderedDict()
        self._size = 0
        self._loads: SingleFlight[ServedModel] = SingleFlight()

    def cached(self, ref: str) -> ServedModel | None:
        """If it can be had without the database."""
        identity = self.resolver.current(ref)
        return self._use(identity) if identity else None

    async def get(self, ref: str) -> ServedModel:
        identity = await self.resolver.resolve(ref)
        if served := self._use(identity):
            return served
        try:
            return await asyncio.shield(self._loads.join(identity, lambda: self._load(identity)))
        except Refusal as refusal:
            if refusal.code != "not_found":
                raise
        # It was deleted after it was resolved, and the reference may name another by now.
        self.resolver.forget(ref)
        return await self.get(ref)

    def _use(self, identity: Identity) -> ServedModel | None:
        if served := self._models.get(identity.id):
            self._models.move_to_end(identity.id)
        return served

    async def _load(self, identity: Identity) -> ServedModel:
        served = await pools.MODELS.run(_read, self._store, identity)
        self._models[served.id] = served
        self._size += served.size
        while self._size > self._store.settings.model_cache_size and len(self._models) > 1:
            self._size -= self._models.popitem(last=False)[1].size
        return served


def _read(store: Store, identity: Identity) -> ServedModel:
    content = models.content(store, identity.id)
    size = _SIZE_FLOOR + _SIZE_FACTOR * len(content)
    served = ServedModel(identity.id, identity.name, identity.version, load_model(content), size)
    _ = served.row_decoders  # Built here, off the event loop, with the predictor.
    return served
