"""Bringing a database up to this version's schema."""

from importlib.resources import files

from sqlalchemy import Connection, exc, inspect, text

from logitd.errors import Refusal
from logitd.store.database.backend import unusable
from logitd.store.database.database import Database

# Not Alembic's default name, so that the database may hold another application's tables too.
VERSION_TABLE = "logitd_version"


def migrate(db: Database) -> None:
    """Apply what is missing in one transaction, one process at a time."""
    # A revision's file is named for it: `r0001_first_tables.py`.
    names = (script.name for script in files("logitd.migrations.versions").iterdir())
    known = sorted((name[1:5] for name in names if name.startswith("r")), reverse=True)
    with db.read() as connection:
        current = _revision(connection, known)
    if current == known[0]:
        return
    try:
        with db.transaction() as connection:
            db.backend.begin_migration(connection, first=current is None)
            if _revision(connection, known) != known[0]:
                _upgrade(connection)
    except exc.DBAPIError as error:
        raise unusable("The database cannot be migrated, and is as it was.") from error
    finally:
        db.close()  # That connection's deadline was lifted.


def _upgrade(connection: Connection) -> None:
    # Few starts have anything to migrate, and Alembic takes 0.2 s to import.
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "logitd.migrations:.")
    command.upgrade(config, "head")


def _revision(connection: Connection, known: list[str]) -> str | None:
    if not inspect(connection).has_table(VERSION_TABLE):
        return None
    current: str | None = connection.scalar(text(f"SELECT version_num FROM {VERSION_TABLE}"))
    if current is not None and current not in known:
        detail = (
            f"The database is at revision {current}, which a newer logitd made; this one "
            f"knows up to {known[0]}. Upgrade logitd, or restore a backup."
        )
        raise Refusal("newer_version", detail)
    return current
