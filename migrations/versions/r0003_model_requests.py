"""Give each model the request of its job or, where the job is gone, its resolved parameters."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_READ = sa.text(
    "SELECT models.summary, jobs.params FROM models LEFT JOIN jobs ON jobs.id = models.job "
    "WHERE models.id = :id"
)
_WRITE = sa.text("UPDATE models SET summary = :summary WHERE id = :id")


def upgrade() -> None:
    connection = op.get_bind()
    # One at a time, since a summary can have megabytes.
    for model in connection.scalars(sa.text("SELECT id FROM models")).all():
        stored, sent = connection.execute(_READ, {"id": model}).one()
        summary = json.loads(stored)
        resolved = {name: value for name, value in summary["params"].items() if value is not None}
        summary["request"] = json.loads(sent) if sent else resolved
        text = json.dumps(summary, separators=(",", ":"))
        connection.execute(_WRITE, {"id": model, "summary": text})
