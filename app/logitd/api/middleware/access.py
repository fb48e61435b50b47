"""Who may call what."""

import asyncio
from collections.abc import Callable, Mapping

from starlette.requests import Request

from logitd.api.middleware.loopback import check_local, is_loopback
from logitd.errors import Refusal
from logitd.schemas.keys import KeyInfo, Scope
from logitd.serving import pools
from logitd.store import keys
from logitd.store.store import Store

_OPEN = ("/health/", "/v2/health/", "/static/", "/docs", "/openapi.json")


def required_scope(method: str, template: str) -> Scope | None:
    """The narrowest scope that may call a route; None where no key is needed."""
    if template == "/" or template.startswith(_OPEN):
        return None
    if method in ("PUT", "DELETE") or template.endswith("/rollback"):
        return "admin"
    predicts = template.endswith("/predict") or template.startswith("/v2")
    # An unmatched path needs some key, but no particular one, to learn that it is wrong.
    if predicts or template in ("/models/{ref}", "/metrics", "/key", "unmatched"):
        return "predict"
    return "train"


class Access:
    """Checks requests against the keys, which it holds in memory."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._keyring = keys.keyring(store)
        self.changed = asyncio.Event()

    async def refresh(self) -> None:
        self._keyring = await pools.KEYS.run(keys.keyring, self._store)

    def describe(self, request: Request) -> KeyInfo:
        address = request.scope["server"]
        held = self._check("predict", dict(request.scope["headers"]), address)
        assert held
        return KeyInfo(scope=held, required=not self._is_open(address))

    def _is_open(self, address: tuple[str, int]) -> bool:
        return not self._keyring.required and is_loopback(address[0])

    def admit(
        self, needed: Scope | None, headers: Mapping[bytes, bytes], address: tuple[str, int]
    ) -> Callable[[], None]:
        """Checks a request, and returns a call that does so again if the keys have changed."""
        keyring = self._keyring
        self._check(needed, headers, address)

        def check_again() -> None:
            if self._keyring is not keyring:
                self._check(needed, headers, address)

        return check_again

    def _check(
        self, needed: Scope | None, headers: Mapping[bytes, bytes], address: tuple[str, int]
    ) -> Scope | None:
        """The caller's scope, unless none is needed. `address` is where the request arrived."""
        if self._is_open(address):
            check_local(headers)
            return "admin"
        if needed is None:
            return None
        scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
        if scheme.lower() != b"bearer":
            raise Refusal("unauthorized", "Send a key as `Authorization: Bearer KEY`.")
        held = self._keyring.scope_of(token.strip())
        if held is None:
            detail = "The key is unknown or revoked. Make one with `logitd keys create`."
            raise Refusal("unauthorized", detail)
        if not keys.allows(held, needed):
            detail = f"The key has the scope '{held}'. This route needs a key with '{needed}'."
            raise Refusal("forbidden", detail)
        return held
