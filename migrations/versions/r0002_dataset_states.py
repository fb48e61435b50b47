"""Give a dataset a row for as long as it has files, from before its upload to after its removal."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("datasets", sa.Column("state", sa.Text, nullable=False, server_default="stored"))
    op.add_column("datasets", sa.Column("file_count", sa.Integer))
    op.create_index("datasets_state_index", "datasets", ["state"])
