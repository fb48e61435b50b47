"""Aliases: movable names for a version. Each move is one transaction."""

from typing import Literal

from sqlalchemy import Connection, insert, select, update
from sqlalchemy import delete as delete_from

from logitd.errors import Refusal
from logitd.schemas.models import Alias, EarlierTarget, MoveKind
from logitd.store import outbox
from logitd.store.database.paging import AnyRow
from logitd.store.database.schema import alias_history, aliases, models, now
from logitd.store.references import identify
from logitd.store.releases import NEW_VERSION, forget_from, is_alias, rollback_target
from logitd.store.store import Store
from logitd.tables.cells.cells import quoted

HISTORY_SHOWN = 100


def move(store: Store, name: str, alias: str, version: int, expected: int | None = None) -> Alias:
    """`expected` is the version that the alias must name now, or 0 if it must not be set."""
    with store.db.write("models") as connection:
        model = identify(connection, f"{name}:{version}").id
        current = _current(connection, name, alias)
        _check_expected(name, alias, current, expected)
        if current and current.model == model:
            return _alias(connection, name, alias)
        if current is None:
            forget_from(connection, name, alias, version)
            row = {"name": name, "alias": alias, "model": model, "set_at": now()}
            connection.execute(insert(aliases), row)
        else:
            _replace(connection, current, model, "promotion")
        _announce(store, connection, name, alias, current, "promotion")
        return _alias(connection, name, alias)


def roll_back(store: Store, name: str, alias: str, expected: int | None = None) -> Alias:
    with store.db.write("models") as connection:
        current = _existing(connection, name, alias)
        _check_expected(name, alias, current, expected)
        if (earlier := rollback_target(connection, name, alias, current.model)) is None:
            raise Refusal("not_found", f"{name}@{alias} has no earlier version to go back to.")
        _replace(connection, current, earlier.model, "rollback")
        _announce(store, connection, name, alias, current, "rollback")
        return _alias(connection, name, alias)


def get(store: Store, name: str, alias: str) -> Alias:
    with store.db.read() as connection:
        return _alias(connection, name, alias)


def of_name(store: Store, name: str) -> list[Alias]:
    query = select(aliases.c.alias).where(aliases.c.name == name).order_by(aliases.c.alias)
    with store.db.read() as connection:
        identify(connection, name)
        return [_alias(connection, name, alias) for alias in connection.scalars(query).all()]


def delete(store: Store, name: str, alias: str, expected: int | None = None) -> None:
    with store.db.write("models") as connection:
        current = _existing(connection, name, alias)
        _check_expected(name, alias, current, expected)
        for table in (aliases, alias_history):
            connection.execute(delete_from(table).where(is_alias(table, name, alias)))
        _announce(store, connection, name, alias, current, "deletion")


def _announce(
    store: Store,
    connection: Connection,
    name: str,
    alias: str,
    before: AnyRow | None,
    kind: MoveKind | Literal["deletion"],
) -> None:
    after = _current(connection, name, alias)
    data = {
        "name": name,
        "alias": alias,
        "kind": kind,
        "model": after.model if after else None,
        "version": after.version if after else None,
        "previous_version": before.version if before else None,
    }
    outbox.add(store, connection, "alias.moved", data)


def _current(connection: Connection, name: str, alias: str) -> AnyRow | None:
    query = select(aliases, models.c.version).join(models).where(is_alias(aliases, name, alias))
    return connection.execute(query).first()


def _existing(connection: Connection, name: str, alias: str) -> AnyRow:
    if (current := _current(connection, name, alias)) is None:
        raise Refusal("not_found", f"{quoted(name)} has no alias {quoted(alias)}.")
    return current


def _check_expected(name: str, alias: str, current: AnyRow | None, expected: int | None) -> None:
    if expected not in (None, current.version if current else 0):
        state = f"is version {current.version}" if current else "is not set"
        detail = f"{name}@{alias} {state}, which the request did not expect. Nothing was changed."
        raise Refusal("alias_moved", detail)


def _replace(connection: Connection, current: AnyRow, model: str, kind: MoveKind) -> None:
    ended = {column.name: getattr(current, column.name) for column in aliases.c}
    connection.execute(insert(alias_history), ended | {"ended_by": kind})
    moved = update(aliases).where(is_alias(aliases, current.name, current.alias))
    connection.execute(moved.values(model=model, set_at=now()))


def _alias(connection: Connection, name: str, alias: str) -> Alias:
    current, past = _existing(connection, name, alias), alias_history.c
    query = (
        select(past.model, past.set_at, past.ended_by, models.c.version)
        .join(models)
        .where(is_alias(alias_history, name, alias), past.ended_by != NEW_VERSION)
    )
    rows = connection.execute(query.order_by(past.position.desc()).limit(HISTORY_SHOWN))
    history = [EarlierTarget(**row._asdict()) for row in rows]
    earlier = rollback_target(connection, name, alias, current.model)
    back = earlier.version if earlier else None
    return Alias(**current._asdict(), history=history, rollback_version=back)
