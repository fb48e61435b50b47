"""Create the first tables."""

import secrets
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

MOMENT = sa.DateTime(timezone=True)
POSITION = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def _required(**types: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name, kind in types.items()]


def _optional(**types: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name, kind in types.items()]


def _unique(table: str, *columns: str) -> sa.UniqueConstraint:
    return sa.UniqueConstraint(*columns, name=f"{table}_{'_'.join(columns)}_unique")


def _index(table: str, *columns: str) -> None:
    op.create_index(f"{table}_{'_'.join(columns)}_index", table, list(columns))


def upgrade() -> None:
    installation = op.create_table(
        "installation",
        *_required(id=sa.Text),
        sa.PrimaryKeyConstraint("id", name="installation_pk"),
    )
    op.bulk_insert(installation, [{"id": f"datasets-{secrets.token_hex(6)}"}])

    revisions = op.create_table(
        "revisions",
        *_required(topic=sa.Text, revision=sa.BigInteger),
        sa.PrimaryKeyConstraint("topic", name="revisions_pk"),
    )
    op.bulk_insert(revisions, [{"topic": t, "revision": 0} for t in ("jobs", "models", "keys")])

    op.create_table(
        "datasets",
        *_required(position=POSITION, id=sa.Text),
        *_optional(filename=sa.Text),
        *_required(size=sa.BigInteger, created_at=MOMENT, options=sa.Text, profile=sa.Text),
        sa.PrimaryKeyConstraint("position", name="datasets_pk"),
        _unique("datasets", "id"),
    )

    op.create_table(
        "jobs",
        *_required(position=POSITION, id=sa.Text, status=sa.Text, created_at=MOMENT),
        *_required(attempt=sa.Integer, losses=sa.Integer),
        *_optional(lease_until=sa.Double, started_at=MOMENT, finished_at=MOMENT),
        *_optional(name=sa.Text, dataset=sa.Text, start_model=sa.Text, model=sa.Text),
        *_optional(idempotency_key=sa.Text, fingerprint=sa.Text, progress=sa.Text, error=sa.Text),
        *_required(params=sa.Text),
        *_optional(curve=sa.Text),
        sa.PrimaryKeyConstraint("position", name="jobs_pk"),
        _unique("jobs", "id"),
        _unique("jobs", "idempotency_key"),
    )
    _index("jobs", "status", "position")
    _index("jobs", "dataset")
    _index("jobs", "name")

    op.create_table(
        "names",
        *_required(name=sa.Text, last_version=sa.Integer),
        sa.PrimaryKeyConstraint("name", name="names_pk"),
    )

    op.create_table(
        "models",
        *_required(position=POSITION, id=sa.Text),
        *_optional(name=sa.Text, version=sa.Integer, job=sa.Text, dataset=sa.Text),
        *_required(created_at=MOMENT, summary=sa.Text, findings=sa.Text, content=sa.LargeBinary),
        sa.PrimaryKeyConstraint("position", name="models_pk"),
        _unique("models", "id"),
        _unique("models", "job"),
        _unique("models", "name", "version"),
    )

    op.create_table(
        "aliases",
        *_required(name=sa.Text, alias=sa.Text, model=sa.Text, set_at=MOMENT),
        sa.PrimaryKeyConstraint("name", "alias", name="aliases_pk"),
        sa.ForeignKeyConstraint(["model"], ["models.id"], name="aliases_model_fk"),
    )
    _index("aliases", "model")

    op.create_table(
        "alias_history",
        *_required(position=POSITION, name=sa.Text, alias=sa.Text, model=sa.Text, set_at=MOMENT),
        sa.PrimaryKeyConstraint("position", name="alias_history_pk"),
        sa.ForeignKeyConstraint(
            ["model"], ["models.id"], name="alias_history_model_fk", ondelete="CASCADE"
        ),
    )
    _index("alias_history", "model")
    _index("alias_history", "name", "alias")

    op.create_table(
        "keys",
        *_required(id=sa.Text, digest=sa.LargeBinary, scope=sa.Text, created_at=MOMENT),
        *_optional(label=sa.Text, revoked_at=MOMENT),
        sa.PrimaryKeyConstraint("id", name="keys_pk"),
        _unique("keys", "digest"),
    )
