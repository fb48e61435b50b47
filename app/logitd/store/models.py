"""Models. One never changes once stored, and its bytes commit with its row."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, Literal

import msgspec
import pydantic_core
from sqlalchemy import Connection, Text, func, insert, select, update
from sqlalchemy import delete as delete_from

from logitd.errors import Refusal
from logitd.schemas.base import Notice
from logitd.schemas.models import ModelInfo
from logitd.schemas.params.values import MODEL_ID_PREFIX
from logitd.store.database.paging import AnyRow, AnySelect, matching, read_page
from logitd.store.database.schema import PENDING, aliases, jobs, models, names, new_id, now
from logitd.store.database.stacks import as_columns, as_ids
from logitd.store.packed import Packed
from logitd.store.references import Identity, identify
from logitd.store.releases import is_pinned, record_latest
from logitd.store.store import Store
from logitd.store.summaries import with_warning
from logitd.tables.cells.cells import quoted

# A page ends early rather than grow past this.
PAGE_BYTES = 4 * 2**20

ReportPart = Literal["loss", "path", "curves", "diagnostics", "effects", "tests", "margins"]

_FACTS = ("id", "name", "version", "job", "dataset", "created_at")
_SHOWN = select(*models.c[_FACTS], models.c.stacked, models.c.summary)
_FULL_SUMMARY = func.coalesce(models.c.full_summary, models.c.summary).label("summary")
_REFERENCE = models.c.name + ":" + models.c.version.cast(Text)
_MEMBERS = msgspec.json.Decoder(dict[str, msgspec.Raw])


@dataclass(frozen=True)
class Origin:
    """What a model was trained from."""

    request: dict[str, Any]
    datasets: list[str]
    target: str | None
    guessed_class: str | None
    """The positive class, if it was that only by being the rarer."""


def add(store: Store, packed: Packed, name: str | None) -> ModelInfo:
    model = new_model_id()
    with store.db.write("models") as connection:
        insert_model(connection, model, packed, name)
        [added] = _as_json(connection, [_row(connection, _SHOWN, model)])
    return ModelInfo.model_validate_json(added)


def new_model_id() -> str:
    return new_id(MODEL_ID_PREFIX)


def insert_model(
    connection: Connection,
    model: str,
    packed: Packed,
    name: str | None,
    job: str | None = None,
    datasets: Sequence[str] = (),
) -> int | None:
    """Needs an exclusive write on `models`. Returns the version."""
    version, summaries = None, {"summary": packed.summary, "full_summary": packed.full_summary}
    if name is not None:
        version = _next_version(connection, name)
        if version > 1 and not is_pinned(connection, name):
            record_latest(connection, name)
            warning = _unpinned(name, version)
            summaries = {key: s and with_warning(s, warning) for key, s in summaries.items()}
    row = {"id": model, "name": name, "version": version, "job": job, **as_columns(datasets)}
    parts = {**summaries, "findings": packed.findings, "content": packed.content}
    connection.execute(insert(models), {**row, **parts, "created_at": now()})
    return version


def resolve(store: Store, ref: str) -> Identity:
    with store.db.read() as connection:
        return identify(connection, ref)


def content(store: Store, model: str) -> bytes:
    with store.db.read() as connection:
        return bytes(_row(connection, select(models.c.content), model).content)


def get(store: Store, ref: str) -> ModelInfo:
    return ModelInfo.model_validate_json(description(store, ref))


def description(store: Store, ref: str, full: bool = False) -> bytes:
    """A `ModelInfo` as JSON. Parsed, a full one would take twenty times its size in memory."""
    query = select(*models.c[_FACTS], models.c.stacked, _FULL_SUMMARY) if full else _SHOWN
    with store.db.read() as connection:
        return next(_as_json(connection, [_row(connection, query, ref)]))


def origin(store: Store, ref: str) -> Origin:
    with store.db.read() as connection:
        row = _row(connection, select(*models.c["name", "dataset", "stacked"], _FULL_SUMMARY), ref)
    members = _MEMBERS.decode(row.summary)
    request, params, warnings, positive = (
        msgspec.json.decode(members[key])
        for key in ("request", "params", "warnings", "positive_class")
    )
    guessed = any(each["code"] == "positive_class_guessed" for each in warnings)
    # An imported model's request has the name that it was exported from, which may be live here.
    request["name"] = row.name
    datasets = as_ids(row.dataset, row.stacked)
    return Origin(request, datasets, params.get("target"), positive if guessed else None)


def report(store: Store, ref: str) -> bytes:
    """A `Report` as JSON."""
    with store.db.read() as connection:
        row = _row(connection, select(_FULL_SUMMARY, models.c.findings), ref)
    return b'{"summary":%b,%b' % (row.summary.encode(), row.findings[1:].encode())


def finding(store: Store, ref: str, part: ReportPart) -> bytes:
    """As JSON: null if the model was stored without it."""
    with store.db.read() as connection:
        findings = _row(connection, select(models.c.findings), ref).findings
    return bytes(_MEMBERS.decode(findings).get(part, b"null"))


def page(
    store: Store,
    limit: int,
    cursor: str | None,
    name: str | None = None,
    search: str | None = None,
    aliased: bool = False,
) -> bytes:
    """A `Page[ModelInfo]` as JSON. Parsing each summary to write it again would take longest."""
    wanted = [matching(search, models.c.id, _REFERENCE)]
    if name is not None:
        wanted.append(models.c.name == name)
    if aliased:
        wanted.append(models.c.id.in_(select(aliases.c.model)))
    sizes = select(func.length(models.c.summary)).where(*wanted)
    with store.db.read() as connection:
        rows, _ = read_page(connection, models, sizes, limit, cursor)
        totals = list(accumulate(row[0] for row in rows))
        if totals and totals[-1] > PAGE_BYTES:
            limit = sum(total <= PAGE_BYTES for total in totals) or 1
        rows, following = read_page(connection, models, _SHOWN.where(*wanted), limit, cursor)
        items = b",".join(_as_json(connection, rows))
    return b'{"items":[%b],"next":%b}' % (items, pydantic_core.to_json(following))


def versions(store: Store, name: str) -> list[int]:
    query = select(models.c.version).where(models.c.name == name).order_by(models.c.version)
    with store.db.read() as connection:
        return list(connection.scalars(query))


def delete(store: Store, ref: str) -> None:
    with store.db.write("models") as connection:
        model = identify(connection, ref).id
        _check_unused(connection, model)
        connection.execute(delete_from(models).where(models.c.id == model))
    store.db.erase_deleted()


def _check_unused(connection: Connection, model: str) -> None:
    if row := connection.execute(select(aliases).where(aliases.c.model == model).limit(1)).first():
        detail = f"{row.name}@{row.alias} names this model. Move or delete that alias."
        raise Refusal("in_use", detail)
    starting = select(jobs.c.id).where(jobs.c.start_model == model, jobs.c.status.in_(PENDING))
    if job := connection.scalar(starting.limit(1)):
        detail = f"Job {job} starts from this model. Wait for the job to end, or cancel it."
        raise Refusal("in_use", detail)


def _next_version(connection: Connection, name: str) -> int:
    raised = update(names).where(names.c.name == name).values(last_version=names.c.last_version + 1)
    if version := connection.scalar(raised.returning(names.c.last_version)):
        return int(version)
    connection.execute(insert(names), {"name": name, "last_version": 1})
    return 1


def _unpinned(name: str, version: int) -> Notice:
    detail = (
        f"Callers of '{name}' now get version {version}, because the name has no `live` alias. "
        f"To choose their version yourself, PUT /models/{name}/aliases/live."
    )
    return Notice(code="unpinned", detail=detail)


def _row(connection: Connection, query: AnySelect, ref: str) -> AnyRow:
    model = ref if ref.startswith(MODEL_ID_PREFIX) else identify(connection, ref).id
    if (row := connection.execute(query.where(models.c.id == model)).first()) is None:
        raise Refusal("not_found", f"There is no model {quoted(ref)}.")
    return row


def _as_json(connection: Connection, rows: Sequence[AnyRow]) -> Iterator[bytes]:
    """Each row's facts and aliases, and then the members of its summary."""
    found: dict[str, list[str]] = {row.id: [] for row in rows}
    query = select(aliases.c.model, aliases.c.alias).where(aliases.c.model.in_(list(found)))
    for model, alias in connection.execute(query.order_by(aliases.c.alias)):
        found[model].append(alias)
    for row in rows:
        facts = dict(zip(_FACTS, row, strict=False), aliases=found[row.id])
        facts["datasets"] = as_ids(row.dataset, row.stacked)
        yield pydantic_core.to_json(facts)[:-1] + b"," + row.summary.encode()[1:]
