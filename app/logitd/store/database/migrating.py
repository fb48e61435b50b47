"""Bringing a database up to this version's schema."""

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, exc

from logitd.errors import Refusal
from logitd.store.database.backend import unusable
from logitd.store.database.database import Database

# Not Alembic's default name, so that the database may hold another application's tables too.
VERSION_TABLE = "logitd_version"


def migrate(db: Database) -> str:
    """Apply what is missing in one transaction, one process at a time. Returns the revision."""
    config = Config()
    config.set_main_option("script_location", "logitd.migrations:.")
    known = [script.revision for script in ScriptDirectory.from_config(config).walk_revisions()]
    with db.read() as connection:
        current = _revision(connection, known)
    if current == known[0]:
        return current
    try:
        with db.transaction() as connection:
            db.backend.begin_migration(connection, first=current is None)
            if _revision(connection, known) != known[0]:
                config.attributes["connection"] = connection
                command.upgrade(config, "head")
    except exc.DBAPIError as error:
        raise unusable("The database cannot be migrated, and is as it was.") from error
    finally:
        db.close()  # That connection's deadline was lifted.
    return known[0]


def _revision(connection: Connection, known: list[str]) -> str | None:
    context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
    current = context.get_current_revision()
    if current is not None and current not in known:
        detail = (
            f"The database is at revision {current}, which a newer logitd made; this one "
            f"knows up to {known[0]}. Upgrade logitd, or restore a backup."
        )
        raise Refusal("newer_version", detail)
    return current
