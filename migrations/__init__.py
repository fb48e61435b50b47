"""Alembic migrations, installed as `logitd.migrations`."""
