"""What an alias has named before, and so where a rollback goes.

Each earlier target is recorded with what ended it. Until `live` is set, callers of the bare name
get the latest version, so a new version ends a target of `live` too.
"""

from sqlalchemy import ColumnElement, Connection, Table, delete, func, insert, select

from logitd.store.database.paging import AnyRow
from logitd.store.database.schema import alias_history, aliases, models
from logitd.store.references import LIVE

NEW_VERSION = "new_version"


def is_alias(table: Table, name: str, alias: str) -> ColumnElement[bool]:
    return (table.c.name == name) & (table.c.alias == alias)


def rollback_target(connection: Connection, name: str, alias: str, current: str) -> AnyRow | None:
    """The latest earlier target that was not rolled back from when it was last served."""
    past = alias_history.c
    last_times = select(func.max(past.position)).where(is_alias(alias_history, name, alias))
    query = (
        select(past.model, models.c.version)
        .join(models)
        .where(past.position.in_(last_times.group_by(past.model)))
        .where(past.ended_by != "rollback", past.model != current)
    )
    return connection.execute(query.order_by(past.position.desc()).limit(1)).first()


def is_pinned(connection: Connection, name: str) -> bool:
    return bool(connection.scalar(select(aliases.c.model).where(is_alias(aliases, name, LIVE))))


def record_latest(connection: Connection, name: str) -> None:
    """Call this before a new version takes the callers of a name that is not pinned."""
    query = select(models.c.id, models.c.created_at).where(models.c.name == name)
    if latest := connection.execute(query.order_by(models.c.version.desc()).limit(1)).first():
        row = {"name": name, "alias": LIVE, "model": latest.id, "set_at": latest.created_at}
        connection.execute(insert(alias_history), row | {"ended_by": NEW_VERSION})


def forget_from(connection: Connection, name: str, alias: str, version: int) -> None:
    """Pinning a name to an older version withdraws the newer ones that its callers had."""
    newer = select(models.c.id).where(models.c.name == name, models.c.version >= version)
    recorded = is_alias(alias_history, name, alias) & alias_history.c.model.in_(newer)
    connection.execute(delete(alias_history).where(recorded))
