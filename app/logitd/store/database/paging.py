"""Lists, newest first. A cursor is the position of the last row shown."""

import re
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Select, Table, true, type_coerce

from logitd.errors import Refusal
from logitd.store.database.schema import Word

AnyRow = Row[*tuple[Any, ...]]
AnySelect = Select[*tuple[Any, ...]]


def matching(
    search: str | None, id: ColumnElement[str], name: ColumnElement[str]
) -> ColumnElement[bool]:
    """Rows whose name holds the text, in either case; SQLite knows the cases of ASCII only.

    An id matches from its start, once the text has more than its prefix's letters.
    """
    if not search:
        return true()
    named = type_coerce(name, Word).icontains(search, autoescape=True)
    return named | id.startswith(search, autoescape=True) if "_" in search else named


def read_page(
    connection: Connection, table: Table, query: AnySelect, limit: int, cursor: str | None
) -> tuple[list[AnyRow], str | None]:
    position = table.c.position
    if cursor:
        if not re.fullmatch("[0-9]{1,18}", cursor):
            raise Refusal("invalid_parameter", "`cursor` must be the `next` of an earlier page.")
        query = query.where(position < int(cursor))
    query = query.add_columns(position).order_by(position.desc()).limit(limit + 1)
    rows = list(connection.execute(query))
    return rows[:limit], str(rows[limit - 1].position) if len(rows) > limit else None
