"""Record what ended each earlier target of an alias, where a rollback used to be inferred."""

from collections import defaultdict
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_TARGET = "name", "alias", "model", "set_at"
_ALIASES = sa.table("aliases", *map(sa.column, _TARGET))
_HISTORY = sa.table("alias_history", *map(sa.column, (*_TARGET, "position", "ended_by")))
_MODELS = sa.table("models", *map(sa.column, ("id", "name", "version", "created_at", "summary")))


def upgrade() -> None:
    ended_by = sa.Column("ended_by", sa.Text, nullable=False, server_default="promotion")
    op.add_column("alias_history", ended_by)
    connection, targets = op.get_bind(), defaultdict(list)
    for query in (sa.select(_HISTORY).order_by(_HISTORY.c.position), sa.select(_ALIASES)):
        for row in connection.execute(query):
            targets[row.name, row.alias].append(row)
    for moves in targets.values():
        _mark_rollbacks(connection, moves)
    first_live = {name: moves[0] for (name, alias), moves in targets.items() if alias == "live"}
    _add_unpinned(connection, first_live)


def _mark_rollbacks(connection: sa.Connection, targets: list[Any]) -> None:
    """A move straight back to the release before was how a rollback was made."""
    releases: list[str] = []
    for at, target in enumerate(targets):
        if releases[-2:-1] == [target.model]:
            releases.pop()
            ended = sa.update(_HISTORY).where(_HISTORY.c.position == targets[at - 1].position)
            connection.execute(ended.values(ended_by="rollback"))
        elif releases[-1:] != [target.model]:
            releases.append(target.model)


def _add_unpinned(connection: sa.Connection, first_live: dict[str, Any]) -> None:
    """The versions that callers of a bare name had before `live` was set."""
    model = _MODELS.c
    served = ((model.version == 1) | model.summary.like('%"code":"unpinned"%')).label("served")
    query = sa.select(model.id, model.name, model.version, model.created_at, served)
    rows = connection.execute(query.where(model.name.is_not(None)).order_by(model.version.desc()))
    # Of each name, the version that `live` named first, or else the latest.
    ends: dict[str, int] = {}
    # They come before every move, so their positions count down from 0.
    for position, row in enumerate(rows.all(), 1):
        first = first_live.get(row.name)
        if row.name not in ends:
            if first is None or first.model == row.id:
                ends[row.name] = row.version
        elif row.served:
            target = dict(zip(_TARGET, (row.name, "live", row.id, row.created_at), strict=True))
            ended = {"position": -position, "ended_by": "new_version"}
            connection.execute(sa.insert(_HISTORY), target | ended)
