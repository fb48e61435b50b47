"""Stored tables."""

from asyncio import to_thread
from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Path, Query
from starlette.requests import Request
from starlette.responses import Response

from logitd.api import openapi, tasks
from logitd.api.requests.callers import in_helper
from logitd.api.requests.uploads import received, source_of
from logitd.api.routes.parameters import EXAMPLE_ROWS, PAGE_SIZE, Cursor, PageSize, Search
from logitd.api.service import Serving
from logitd.schemas.base import Page
from logitd.schemas.bodies import MOST_STACKED, Rows, TableFields, TrainSources
from logitd.schemas.datasets import Dataset, Profile, ReadOptions
from logitd.serving import pools
from logitd.serving.checks import select, validate
from logitd.store import datasets
from logitd.tables.storage.table import MAX_PREVIEW_ROWS

router = APIRouter(prefix="/datasets", tags=["Datasets"])

Id = Annotated[str, Path(description="A dataset's id.")]
Ids = Annotated[list[str], Query(max_length=MOST_STACKED, description="Once for each dataset.")]
RowCount = Annotated[int, Query(ge=1, le=MAX_PREVIEW_ROWS, description="How many rows.")]
Spread = Annotated[bool, Query(description="From all over the table, with plain numbers typed.")]

_CONTENT = openapi.table_content(TableFields, "Dataset", {"rows": EXAMPLE_ROWS})


@router.post("", status_code=201, openapi_extra=openapi.takes(_CONTENT))
async def add_dataset(request: Request, response: Response, service: Serving) -> Dataset:
    """Store a table, and answer its profile. With `dataset`, read that one's file anew."""
    async with received(request, TableFields) as upload:
        source, folder = await source_of(service, upload), upload.folder / "table"
        # No earlier option stays: one sheet's `header_row` would not suit another.
        source = replace(source, options=select(upload.fields, ReadOptions))
        draft = await in_helper(
            request, tasks.read, source, folder, service.limits, size=source.size
        )
        dataset = await pools.file_store(source.size).run(datasets.add, service.store, draft)
    response.headers["Location"] = f"/datasets/{dataset.id}"
    return dataset


@router.get("")
def list_datasets(
    service: Serving, limit: PageSize = PAGE_SIZE, cursor: Cursor = None, search: Search = None
) -> Page[Dataset]:
    """Datasets, the newest first."""
    return datasets.page(service.store, limit, cursor, search)


@router.get("/stack")
async def get_stack(request: Request, service: Serving, dataset: Ids) -> Profile:
    """The profile of several datasets as one table, as training would see it."""
    ids = validate(TrainSources, {"dataset": dataset}).datasets
    stored = await to_thread(datasets.profiles, service.store, ids)
    return await in_helper(request, tasks.profile_stack, stored, {})


@router.get("/{id}")
def get_dataset(service: Serving, id: Id) -> Dataset:
    """The profile: how the file was read, and what each column holds."""
    return datasets.get(service.store, id)


@router.get("/{id}/rows")
async def get_rows(service: Serving, id: Id, limit: RowCount = 20, spread: Spread = False) -> Rows:
    """The first rows, as they were read; or with `spread`, rows from all over the table."""
    read = datasets.spread if spread else datasets.preview
    return Rows(items=await pools.file_store().run(read, service.store, id, limit))


@router.delete("/{id}", status_code=204)
async def delete_dataset(service: Serving, id: Id) -> None:
    """Remove the dataset and its bytes, unless a job still needs it."""
    await pools.file_store().run(datasets.delete, service.store, id)
