"""API keys. Each is 256 random bits, so a plain SHA-256 is safe to store and quick to check."""

import os
import secrets
from dataclasses import dataclass
from datetime import datetime
from hashlib import sha256
from pathlib import Path
from typing import get_args

from sqlalchemy import Connection, func, insert, select, update

from logitd.errors import Refusal
from logitd.schemas.keys import Scope
from logitd.store.database.schema import keys, new_id, now
from logitd.store.files.folders import flush
from logitd.store.store import Store

FIRST_KEY_FILE = "api-key"

_RANKS = {scope: rank for rank, scope in enumerate(get_args(Scope))}


@dataclass(frozen=True)
class Key:
    id: str
    scope: Scope
    label: str | None
    created_at: datetime
    revoked_at: datetime | None = None


@dataclass(frozen=True)
class Keyring:
    required: bool
    """A key exists, or once did: revoking the last one does not open the server."""
    scopes: dict[bytes, Scope]

    def scope_of(self, token: bytes) -> Scope | None:
        return self.scopes.get(_digest(token))


def allows(held: Scope, needed: Scope) -> bool:
    return _RANKS[held] >= _RANKS[needed]


def keyring(store: Store) -> Keyring:
    with store.db.read() as connection:
        rows = connection.execute(select(keys)).all()
    scopes: dict[bytes, Scope] = {row.digest: row.scope for row in rows if not row.revoked_at}
    if store.settings.api_key:
        scopes[_digest(store.settings.api_key.get_secret_value().encode())] = "admin"
    return Keyring(bool(rows or scopes), scopes)


def create(store: Store, scope: Scope, label: str | None = None) -> tuple[Key, str]:
    with store.db.write("keys") as connection:
        return _insert(connection, scope, label)


def create_first(store: Store) -> Path | None:
    """Make an admin key if there has never been one, and return the file that holds it."""
    with store.db.write("keys") as connection:
        if store.settings.api_key or connection.scalar(select(keys.c.id).limit(1)):
            return None
        _, secret = _insert(connection, "admin", "first key")
        # Before the commit: a key that nobody can read would lock everyone out.
        path = (store.settings.data_dir / FIRST_KEY_FILE).absolute()
        path.unlink(missing_ok=True)
        with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
            file.write(f"{secret}\n")
        flush(path, path.parent)
    return path


def every(store: Store) -> list[Key]:
    query = select(*keys.c[tuple(Key.__annotations__)]).order_by(keys.c.created_at)
    with store.db.read() as connection:
        return [Key(*row) for row in connection.execute(query)]


def revoke(store: Store, key: str) -> None:
    revoked = update(keys).values(revoked_at=func.coalesce(keys.c.revoked_at, now()))
    with store.db.write("keys") as connection:
        if not connection.execute(revoked.where(keys.c.id == key)).rowcount:
            raise Refusal("not_found", "No key has that id. `logitd keys list` shows the ids.")


def _insert(connection: Connection, scope: Scope, label: str | None) -> tuple[Key, str]:
    key = Key(new_id("key_"), scope, label, now())
    secret = f"logitd_{secrets.token_hex(32)}"
    connection.execute(insert(keys), vars(key) | {"digest": _digest(secret.encode())})
    return key, secret


def _digest(token: bytes) -> bytes:
    return sha256(token).digest()
