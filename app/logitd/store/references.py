"""What a model reference names: an id, `name:3`, `name@alias`, or a bare name."""

import re
from dataclasses import dataclass

from sqlalchemy import Connection, select

from logitd.errors import Refusal
from logitd.schemas.base import suggestion
from logitd.schemas.params.values import MODEL_ID_PREFIX
from logitd.store.database.paging import AnySelect
from logitd.store.database.schema import aliases, models
from logitd.tables.cells.cells import quoted

LIVE = "live"

_IDENTITY = select(*models.c["id", "name", "version"])


@dataclass(frozen=True)
class Identity:
    id: str
    name: str | None
    version: int | None


def identify(connection: Connection, ref: str) -> Identity:
    for query in _candidates(ref):
        if row := connection.execute(query).first():
            return Identity(*row)
    raise Refusal("not_found", f"There is no model {quoted(ref)}.{_hint(connection, ref)}")


def _candidates(ref: str) -> list[AnySelect]:
    if ref.startswith(MODEL_ID_PREFIX):
        return [_IDENTITY.where(models.c.id == ref)]
    if numbered := re.fullmatch(r"(.+):([0-9]{1,9})", ref):
        name, version = numbered.groups()
        return [_IDENTITY.where(models.c.name == name, models.c.version == int(version))]
    name, at, alias = ref.partition("@")
    aliased = _IDENTITY.join(aliases).where(
        aliases.c.name == name, aliases.c.alias == (alias if at else LIVE)
    )
    latest = _IDENTITY.where(models.c.name == name).order_by(models.c.version.desc()).limit(1)
    return [aliased] if at else [aliased, latest]


def _hint(connection: Connection, ref: str) -> str:
    if ref.startswith(MODEL_ID_PREFIX):
        return ""
    name = re.split("[:@]", ref)[0]
    latest = connection.execute(_candidates(name)[-1]).first()
    if latest:
        return f" The latest version of that name is {latest.version}."
    recent = select(models.c.name).order_by(models.c.position.desc()).limit(200)
    return suggestion(name, filter(None, connection.scalars(recent)))
