"""Count the rows that each model scores, by day, to find drift."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def _of_model(table: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint(
        ["model"], ["models.id"], f"{table}_model_fk", ondelete="CASCADE"
    )


def upgrade() -> None:
    op.create_table(
        "drift_counts",
        sa.Column("model", sa.Text),
        sa.Column("day", sa.Integer),
        sa.Column("counts", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("model", "day", name="drift_counts_pk"),
        _of_model("drift_counts"),
    )
    op.create_table(
        "drift_states",
        sa.Column("model", sa.Text),
        sa.Column("predictions", sa.BigInteger, nullable=False),
        sa.Column("checked", sa.BigInteger, nullable=False),
        sa.Column("in_episode", sa.Boolean, nullable=False),
        sa.Column("day", sa.Integer),
        sa.Column("findings", sa.Text),
        sa.PrimaryKeyConstraint("model", name="drift_states_pk"),
        _of_model("drift_states"),
    )
    op.create_table(
        "drift_writers",
        sa.Column("id", sa.Text),
        sa.Column("batch", sa.BigInteger, nullable=False),
        sa.Column("day", sa.Integer, nullable=False),
        sa.PrimaryKeyConstraint("id", name="drift_writers_pk"),
    )
