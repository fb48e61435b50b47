"""Alembic runs this. `logitd.store.migrating` has opened the transaction and holds the lock."""

from alembic import context

from logitd.store.migrating import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
