import re
from contextlib import closing

from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import inspect, text

from logitd.cli.commands.operations import drivers_reason
from logitd.settings import Settings
from logitd.store.database.migrating import VERSION_TABLE, migrate
from logitd.store.database.schema import metadata
from logitd.store.store import Store
from tests.support.samples import refused, together
from tests.support.servers import Program


def test_migrations_build_the_declared_schema(store):
    options = {"version_table": VERSION_TABLE, "compare_type": True}
    with store.db.read() as connection:
        context = MigrationContext.configure(connection, opts=options)
        assert compare_metadata(context, metadata) == []
        for name, table in metadata.tables.items():
            found = inspect(connection).get_pk_constraint(name)["constrained_columns"]
            assert found == table.primary_key.columns.keys()


def test_processes_that_start_together_migrate_once(tmp_path, database_url):
    program = Program(tmp_path, database_url=database_url)
    results = together(*[lambda: program.cli("migrate")] * 3)
    assert [(result.returncode, result.stderr) for result in results] == [(0, "")] * 3


def test_a_failed_migration_leaves_nothing_behind(tmp_path, database_url):
    with closing(Store(Settings(data_dir=tmp_path, database_url=database_url))) as store:
        with store.db.transaction() as connection:
            connection.execute(text("CREATE TABLE keys (theirs INTEGER)"))
        with refused("unavailable") as caught:
            migrate(store.db)
        assert re.search("keys.* already exists", drivers_reason(caught.value))
        with store.db.read() as connection:
            assert inspect(connection).get_table_names() == ["keys"]


def test_a_newer_database_is_refused_by_name(store):
    with store.db.transaction() as connection:
        connection.execute(text(f"UPDATE {VERSION_TABLE} SET version_num = '9000'"))
    with refused("newer_version") as caught:
        migrate(store.db)
    assert "9000" in caught.value.detail


def test_a_short_postgres_url_works(open_store, postgres_url):
    store = open_store(database_url=postgres_url.replace("postgresql://", "postgres://"))
    assert store.db.engine.dialect.name == "postgresql"
