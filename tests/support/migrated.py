"""New databases, by a replay of the statements with which the migrations built the first."""

from uuid import uuid4

from sqlalchemy import event, inspect, update

from logitd.store.database.migrating import migrate
from logitd.store.database.schema import installation

_recorded = {}


def migrate_by_replay(db):
    """Several times quicker than Alembic. A database that has tables is migrated as usual."""
    dialect = db.engine.dialect.name
    with db.read() as connection:
        is_new = not inspect(connection).get_table_names()
    if not is_new:
        migrate(db)
    elif dialect not in _recorded:
        _recorded[dialect] = _changes_made(db)
    else:
        with db.transaction() as connection:
            for statement, parameters in _recorded[dialect]:
                connection.exec_driver_sql(statement, parameters)
            connection.execute(update(installation).values(id=f"datasets-{uuid4().hex[:12]}"))


def upgrade_to(connection, revision):
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "logitd.migrations:.")
    command.upgrade(config, revision)


def _changes_made(db):
    changes = []

    def record(connection, cursor, statement, parameters, *_):
        if statement.split()[0] in ("CREATE", "ALTER", "DROP", "INSERT", "UPDATE", "DELETE"):
            changes.append((statement, parameters))

    event.listen(db.engine, "before_cursor_execute", record)
    migrate(db)
    event.remove(db.engine, "before_cursor_execute", record)
    return changes
