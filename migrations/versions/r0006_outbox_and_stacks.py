"""Keep events until their webhook is delivered, and let a job train on several datasets."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "outbox",
        sa.Column("position", sa.BigInteger().with_variant(sa.Integer, "sqlite")),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("body", sa.Text, nullable=False),
        sa.Column("tries", sa.Integer, nullable=False),
        sa.Column("added", sa.Double, nullable=False),
        sa.Column("due", sa.Double, nullable=False),
        sa.PrimaryKeyConstraint("position", name="outbox_pk"),
        sa.UniqueConstraint("id", name="outbox_id_unique"),
    )
    op.create_index("outbox_due_index", "outbox", ["due"])
    op.add_column("installation", sa.Column("webhooks_until", sa.Double))
    for table in ("jobs", "models"):
        op.add_column(table, sa.Column("stacked", sa.Text))
