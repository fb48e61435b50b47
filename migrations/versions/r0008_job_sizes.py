"""Keep the size of each job's datasets in its row, so that the queue can order stacks by it too."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("size", sa.BigInteger))
    op.execute("UPDATE jobs SET size = (SELECT size FROM datasets WHERE id = jobs.dataset)")
