"""Keep a short summary of each model for lists and descriptions, and a long one apart."""

import sqlalchemy as sa
from alembic import op

from logitd.store.summaries import abridged

revision = "0005"
down_revision = "0004"

_READ = sa.text("SELECT summary FROM models WHERE id = :id")
_WRITE = sa.text("UPDATE models SET summary = :short, full_summary = :whole WHERE id = :id")


def upgrade() -> None:
    op.add_column("models", sa.Column("full_summary", sa.Text))
    connection = op.get_bind()
    # One at a time, since a summary can have megabytes.
    for model in connection.scalars(sa.text("SELECT id FROM models")).all():
        short, whole = abridged(connection.execute(_READ, {"id": model}).scalar_one())
        connection.execute(_WRITE, {"id": model, "short": short, "whole": whole})
