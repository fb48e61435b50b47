"""Lists, newest first. A cursor is the position of the last row shown."""

import re
from typing import Any

from sqlalchemy import Connection, Row, Select, Table

from logitd.errors import Refusal

AnyRow = Row[*tuple[Any, ...]]
AnySelect = Select[*tuple[Any, ...]]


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
