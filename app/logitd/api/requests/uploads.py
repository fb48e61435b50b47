"""A table and its fields, however they are sent: multipart, JSON, or raw bytes and a query.

The table is written to disk once, and decoded only by a helper process.
"""

import re
from asyncio import to_thread
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Generic

from starlette.requests import Request

from logitd.api import tasks
from logitd.api.requests.bodies import (
    FORM_TYPE,
    JSON_OBJECT,
    SMALL_BODY,
    VAGUE_TYPES,
    RequestBody,
    is_json,
    json_limit,
    media_type,
    upload_limit,
)
from logitd.api.requests.callers import in_helper
from logitd.api.requests.forms import form_pairs, form_values, query_pairs
from logitd.api.requests.multipart import Form
from logitd.api.service import Service, service_of
from logitd.errors import Refusal
from logitd.schemas.bodies import FileFields, TableFields
from logitd.schemas.datasets import ReadOptions
from logitd.serving import pools
from logitd.serving.checks import Schema, field_names, select, validate
from logitd.store import datasets
from logitd.store.packed import TableSource

_JSON_FILE = re.compile(rb"(?:\xef\xbb\xbf)?\s*\[|\x1f\x8b|\xff\xfe")  # An array, gzip or UTF-16.
_JSON_LINES = re.compile(rb"\}[ \t\r]*\n\s*\{")
_FORM_ALLOWANCE = 2**16
_FILE = "upload"


@dataclass(frozen=True)
class Upload(Generic[Schema]):
    fields: Schema
    folder: Path
    """Scratch space, until the upload is closed."""
    has_file: bool
    filename: str | None = None
    has_y: bool = False

    @property
    def path(self) -> Path:
        if not self.has_file:
            detail = (
                "The request has no table. Send a file as the multipart part `file` "
                "(curl: -F file=@PATH) or as the body, or send JSON with `rows`."
            )
            raise Refusal("invalid_parameter", detail)
        return self.folder / _FILE

    @property
    def size(self) -> int:
        return self.path.stat().st_size


@asynccontextmanager
async def received(
    request: Request, schema: type[Schema], whole: bool = False
) -> AsyncIterator[Upload[Schema]]:
    """With `whole`, a JSON body is the file itself, and holds no fields."""
    async with service_of(request).scratch() as folder:
        if media_type(request) == "multipart/form-data":
            upload = await _read_form(request, schema, folder)
        else:
            upload = await _read_body(request, schema, folder, whole)
        yield upload


async def source_of(
    service: Service, upload: Upload[Schema], dataset: str | None = None
) -> TableSource:
    """The table that was sent, or the stored one that was named, with the request's overrides."""
    options = select(upload.fields, ReadOptions)
    if dataset is None and isinstance(upload.fields, TableFields):
        dataset = upload.fields.dataset
    check_one_table(upload, dataset is not None)
    if dataset is None:
        given = upload.fields.filename if isinstance(upload.fields, FileFields) else None
        return TableSource(upload.path, _plain_name(given or upload.filename), options, upload.size)
    size = (await to_thread(datasets.get, service.store, dataset)).size
    stored = await pools.file_store(size).run(
        datasets.original, service.store, dataset, upload.folder
    )
    overridden = stored.options.model_copy(update=options.model_dump(exclude_none=True))
    return replace(stored, options=overridden)


def check_one_table(upload: Upload[Schema], names_dataset: bool) -> None:
    if names_dataset and upload.has_file:
        raise Refusal("invalid_parameter", "There is both a table and a `dataset`. Send one.")


async def _read_form(request: Request, schema: type[Schema], folder: Path) -> Upload[Schema]:
    limit = upload_limit(service_of(request).limits)
    body = RequestBody(request, limit, _FORM_ALLOWANCE)
    with (folder / _FILE).open("wb") as file:
        form = Form(request.headers["content-type"], field_names(schema), file.write)
        await body.drain(form.feed)
        form.finish()
        limit.check(file.tell())
    fields = validate(schema, form_values(schema, query_pairs(request) + form.fields))
    return Upload(fields, folder, form.has_file, form.filename)


async def _read_body(
    request: Request, schema: type[Schema], folder: Path, whole: bool
) -> Upload[Schema]:
    service, kind, path = service_of(request), media_type(request), folder / _FILE
    body = RequestBody(request, (json_limit if is_json(kind) else upload_limit)(service.limits))
    await body.save(path)
    query, size = query_pairs(request), path.stat().st_size
    if not whole and _holds_fields(kind, _start(path)):
        json_limit(service.limits).check(size)
        run = partial(in_helper, request, size=size) if size > SMALL_BODY else pools.DISK.run
        fields, table = await run(tasks.json_fields, path, schema, form_values(schema, query))
        return Upload(fields, folder, bool(table), has_y="y" in table)
    text = _start(path) if not whole and kind == FORM_TYPE and size <= SMALL_BODY else b""
    if b"=" in text and b"\n" not in text:
        query, size = query + form_pairs(text), 0
    return Upload(validate(schema, form_values(schema, query)), folder, size > 0)


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(SMALL_BODY)


def _holds_fields(kind: str, start: bytes) -> bool:
    """Whether the body is one JSON object, or claims to be JSON and is no file of rows either."""
    if JSON_OBJECT.match(start):
        return (is_json(kind) or kind in VAGUE_TYPES) and not _JSON_LINES.search(start)
    return is_json(kind) and not _JSON_FILE.match(start)


def _plain_name(filename: str | None) -> str | None:
    last_part = re.split(r"[/\\]", filename or "")[-1]
    return "".join(filter(str.isprintable, last_part))[:255] or None
