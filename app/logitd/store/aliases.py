"""Aliases: movable names for a version, each with the targets that it had before."""

from sqlalchemy import ColumnElement, Connection, Table, insert, select
from sqlalchemy import delete as delete_from

from logitd.errors import Refusal
from logitd.schemas.models import Alias, AliasTarget
from logitd.store.database.paging import AnySelect
from logitd.store.database.schema import alias_history, aliases, models, now
from logitd.store.references import identify
from logitd.store.store import Store
from logitd.tables.cells.cells import quoted

HISTORY_SHOWN = 100


def move(store: Store, name: str, alias: str, version: int) -> Alias:
    with store.db.write("models") as connection:
        model = identify(connection, f"{name}:{version}").id
        before = connection.execute(select(aliases).where(_is(aliases, name, alias))).first()
        if before and before.model != model:
            connection.execute(insert(alias_history), before._asdict())
            connection.execute(delete_from(aliases).where(_is(aliases, name, alias)))
        if not before or before.model != model:
            row = {"name": name, "alias": alias, "model": model, "set_at": now()}
            connection.execute(insert(aliases), row)
        return _alias(connection, name, alias)


def get(store: Store, name: str, alias: str) -> Alias:
    with store.db.read() as connection:
        return _alias(connection, name, alias)


def of_name(store: Store, name: str) -> list[Alias]:
    query = select(aliases.c.alias).where(aliases.c.name == name).order_by(aliases.c.alias)
    with store.db.read() as connection:
        identify(connection, name)
        return [_alias(connection, name, alias) for alias in connection.scalars(query).all()]


def delete(store: Store, name: str, alias: str) -> None:
    with store.db.write("models") as connection:
        _alias(connection, name, alias)
        for table in (aliases, alias_history):
            connection.execute(delete_from(table).where(_is(table, name, alias)))


def _is(table: Table, name: str, alias: str) -> ColumnElement[bool]:
    return (table.c.name == name) & (table.c.alias == alias)


def _targets(table: Table, name: str, alias: str) -> AnySelect:
    query = select(table.c.model, table.c.set_at, models.c.version).join(models)
    return query.where(_is(table, name, alias))


def _alias(connection: Connection, name: str, alias: str) -> Alias:
    current = connection.execute(_targets(aliases, name, alias)).first()
    if current is None:
        raise Refusal("not_found", f"{quoted(name)} has no alias {quoted(alias)}.")
    earlier = _targets(alias_history, name, alias).order_by(alias_history.c.position.desc())
    rows = connection.execute(earlier.limit(HISTORY_SHOWN))
    history = [AliasTarget(**row._asdict()) for row in rows]
    return Alias(name=name, alias=alias, history=history, **current._asdict())
