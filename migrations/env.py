"""Alembic runs this, inside the transaction and the lock of `migrate`."""

from alembic import context

from logitd.store.database.migrating import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
