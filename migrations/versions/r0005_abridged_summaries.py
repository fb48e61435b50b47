"""Keep a short summary of each model for lists and descriptions, and a long one apart."""

from collections.abc import Iterator
from typing import Any

import msgspec
import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

_PART_BYTES, _NAMES_BYTES = 64 * 2**10, 128 * 2**10

_READ = sa.text("SELECT summary FROM models WHERE id = :id")
_WRITE = sa.text("UPDATE models SET summary = :short, full_summary = :whole WHERE id = :id")


def upgrade() -> None:
    op.add_column("models", sa.Column("full_summary", sa.Text))
    connection = op.get_bind()
    # One at a time, since a summary can have megabytes.
    for model in connection.scalars(sa.text("SELECT id FROM models")).all():
        short, whole = _abridged(connection.execute(_READ, {"id": model}).scalar_one())
        connection.execute(_WRITE, {"id": model, "short": short, "whole": whole})


def _abridged(text: str) -> tuple[str, str | None]:
    """The rule as it stood at this revision. That for new models is free to change."""
    summary, omitted = msgspec.json.decode(text), []
    whole = msgspec.json.encode(summary | {"omitted": []}).decode()
    for name, holders, key, limit in _parts(summary):
        holders = [holder for holder in holders if holder and holder[key]]
        if len(msgspec.json.encode([holder[key] for holder in holders])) > limit:
            omitted.append(name)
            for holder in holders:
                holder[key] = type(holder[key])()
    if not omitted:
        return whole, None
    return msgspec.json.encode(summary | {"omitted": omitted}).decode(), whole


def _parts(summary: dict[str, Any]) -> Iterator[tuple[str, list[Any], str, int]]:
    """What grows with the table, inner parts first: its name, where it is, and its limit."""
    for key in ("confusion_matrix", "per_class"):
        yield f"metrics.{key}", list(summary["metrics"].values()), key, _PART_BYTES
    yield "features.levels", summary["features"], "levels", _PART_BYTES
    yield "warnings.columns", summary["warnings"], "columns", _PART_BYTES
    yield "warnings", [summary], "warnings", _PART_BYTES
    for group in ("params", "request"):
        for key in summary[group]:
            yield f"{group}.{key}", [summary[group]], key, _PART_BYTES
    for key in ("features", "classes"):
        yield key, [summary], key, _NAMES_BYTES
