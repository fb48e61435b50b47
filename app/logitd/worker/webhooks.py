"""Posting the outbox's events to the operator's address, signed as Standard Webhooks says."""

import asyncio
import logging
import threading
import time
from contextlib import suppress

import httpx
from standardwebhooks import Webhook

from logitd.client.connection import NEVER_PROXIED
from logitd.errors import Refusal
from logitd.store import outbox
from logitd.store.database.schema import now
from logitd.store.store import Store

AT_ONCE = 8
IDLE_SECONDS = 0.25
SUBSCRIBE_SECONDS = 3600

_log = logging.getLogger(__name__)


class Sender:
    """Each delivery has a thread of its own, and holds no connection to the database meanwhile."""

    def __init__(self, store: Store) -> None:
        settings = store.settings
        assert settings.webhook_url is not None
        assert settings.webhook_secret is not None
        self._store = store
        self._url = str(settings.webhook_url.get_secret_value())
        self._proxied = httpx.URL(self._url).host not in NEVER_PROXIED
        self._signer = Webhook(settings.webhook_secret.get_secret_value())
        self._tls = httpx.create_ssl_context()
        self._deliveries: list[threading.Thread] = []
        self._subscribe_at = 0.0
        with suppress(Refusal):  # Before this process accepts a job that another may run.
            self._subscribe()

    def send_next(self) -> None:
        """Start one delivery, or else wait a little."""
        if time.monotonic() > self._subscribe_at:
            self._subscribe()
        self._deliveries = [thread for thread in self._deliveries if thread.is_alive()]
        if len(self._deliveries) >= AT_ONCE:
            self._deliveries[-1].join(IDLE_SECONDS)
        elif delivery := outbox.claim(self._store):
            thread = threading.Thread(target=self._send, args=[delivery], daemon=True)
            self._deliveries.append(thread)
            thread.start()
        else:
            self._store.changes.closing.wait(IDLE_SECONDS)

    def _subscribe(self) -> None:
        outbox.subscribe(self._store)
        self._subscribe_at = time.monotonic() + SUBSCRIBE_SECONDS

    def _send(self, delivery: outbox.Delivery) -> None:
        try:
            status = asyncio.run(self._post(delivery))
            fault = None if httpx.codes.is_success(status) else str(status)
        except (httpx.HTTPError, OSError) as error:
            fault = type(error).__name__  # Its message may quote the address, and so a token.
        if fault:
            outcome = "was given up" if delivery.is_last else "will be tried again"
            _log.warning(f"a webhook {outcome}", extra={"event": delivery.id, "reason": fault})
        if not fault or delivery.is_last:
            with suppress(Refusal):  # It is then sent once more.
                outbox.remove(self._store, delivery.id)

    async def _post(self, delivery: outbox.Delivery) -> int:
        sent = now()
        headers = {
            "Content-Type": "application/json",
            "webhook-id": delivery.id,
            "webhook-timestamp": str(int(sent.timestamp())),
            "webhook-signature": self._signer.sign(delivery.id, sent, delivery.body),
        }
        # httpx's own timeouts are on silence, so an answer that trickles would outlast them.
        async with (
            asyncio.timeout(self._store.settings.webhook_timeout_seconds),
            httpx.AsyncClient(
                verify=self._tls, trust_env=self._proxied, timeout=None, follow_redirects=False
            ) as client,
            client.stream("POST", self._url, content=delivery.body, headers=headers) as response,
        ):
            return response.status_code
