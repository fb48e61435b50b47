import json
import re
from contextlib import closing
from importlib.resources import files

from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import inspect, text

from logitd.cli.commands.operations import drivers_reason
from logitd.settings import Settings
from logitd.store.database.migrating import VERSION_TABLE, migrate
from logitd.store.database.schema import metadata
from logitd.store.store import Store
from tests.support.migrated import upgrade_to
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


def test_no_revision_depends_on_code_that_may_change():
    folder = files("logitd.migrations.versions")
    scripts = [script for script in folder.iterdir() if script.name.startswith("r")]
    assert len(scripts) >= 8
    importing = re.compile(r"(?m)^ *(from|import) (logitd|\.)")
    assert [script.name for script in scripts if importing.search(script.read_text())] == []


def test_revision_0005_abridges_only_the_long_parts_of_a_summary(tmp_path):
    short = {
        "classes": ["nö", "yes"],
        "features": [{"name": "town", "levels": ["Ostrava"]}],
        "metrics": {"train": {"confusion_matrix": [[1.0]], "per_class": {}}, "validation": None},
        "params": {"alpha": 1e-7, "exclude": []},
        "request": {},
        "warnings": [],
    }
    long = short | {"params": {"alpha": 1e-7, "exclude": ["column"] * 8_000}}
    add = text(
        "INSERT INTO models (id, created_at, summary, findings, content) "
        "VALUES (:id, '2026-01-01', :summary, '{}', '')"
    )
    with closing(Store(Settings(data_dir=tmp_path))) as store, store.db.transaction() as connection:
        upgrade_to(connection, "0004")
        for id, summary in {"a": short, "b": long}.items():
            connection.execute(add, {"id": id, "summary": json.dumps(summary)})
        upgrade_to(connection, "0005")
        rows = connection.execute(text("SELECT summary, full_summary FROM models ORDER BY id"))
        found = [[each and json.loads(each) for each in row] for row in rows]
    assert found == [
        [short | {"omitted": []}, None],
        [short | {"omitted": ["params.exclude"]}, long | {"omitted": []}],
    ]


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
