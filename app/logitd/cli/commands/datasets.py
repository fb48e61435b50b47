"""`logitd datasets`."""

from typing import Any

from logitd.cli.advice import as_options
from logitd.cli.command import Answer, client_command, deleted, source
from logitd.cli.listing import DEFAULT_LIMIT, Limit, Search, listing, listing_group
from logitd.cli.options import reading_options
from logitd.cli.report import sections
from logitd.cli.terminal import Cell, plain, table
from logitd.client import Client
from logitd.schemas.datasets import ColumnProfile, Dataset, Profile

SHOWN_LEVELS = 4

datasets = listing_group("List, upload, show and delete datasets.")


@datasets.command("list")
@client_command
def list_datasets(client: Client, search: Search = None, limit: Limit = DEFAULT_LIMIT) -> Answer:
    """List datasets."""
    headings = ["Dataset", "File", "Rows", "Columns", "Bytes", "Created"]
    return listing(client.datasets(search=search), limit, headings, _cells)


@datasets.command("upload")
@client_command
@reading_options
def upload(client: Client, file: str, **options: Any) -> Answer:
    """Store a file, and print what was found in it."""
    return _profile(client.upload(source(file), **options))


@datasets.command("reread")
@client_command
@reading_options
def reread(client: Client, dataset: str, **options: Any) -> Answer:
    """Read a dataset's file with other options, into a new dataset."""
    return _profile(client.upload(client.dataset(dataset), **options))


@datasets.command("show")
@client_command
def show(client: Client, dataset: str) -> Answer:
    """Print a dataset's columns, or with `A,B` those of several as one table."""
    ids = dataset.split(",")
    return _profile(client.stack(ids) if len(ids) > 1 else client.dataset(dataset))


@datasets.command("delete")
@client_command
def delete(client: Client, dataset: str) -> Answer:
    """Delete a dataset. Models trained on it stay."""
    client.delete_dataset(dataset)
    return deleted(dataset)


def _cells(dataset: Dataset) -> list[Cell]:
    sizes = dataset.rows, len(dataset.columns), dataset.size
    return [dataset.id, dataset.filename, *sizes, dataset.created_at]


def _profile(dataset: Profile) -> Answer:
    title = f"Dataset {dataset.id}" if isinstance(dataset, Dataset) else "Stacked"
    rows: list[list[Cell]] = [
        [column.name, column.type, column.missing, column.distinct, _values(column)]
        for column in dataset.columns
    ]
    source = dataset.source.model_dump(exclude_defaults=True).items()
    warnings = [*dataset.warnings, *(notice for c in dataset.columns for notice in c.warnings)]
    view = sections(
        plain(f"{title}: {dataset.rows:,} rows", "bold"),
        plain(", ".join(f"{name.replace('_', ' ')} {value!r}" for name, value in source)),
        table(["Column", "Type", "Missing", "Distinct", "Values"], rows),
        *(plain(as_options(notice.detail), "yellow") for notice in warnings),
        *(plain(as_options(c.problem.detail), "yellow") for c in dataset.columns if c.problem),
    )
    return Answer(dataset, view)


def _values(column: ColumnProfile) -> str:
    if column.left_out:
        return f"left out: {column.left_out}"
    if column.min is not None:
        ends = (str(end).removesuffix(".0") for end in (column.min, column.max))
        return " to ".join(end.removesuffix("T00:00:00Z") for end in ends)
    more = ", ..." if len(column.levels) > SHOWN_LEVELS else ""
    return ", ".join(level.level for level in column.levels[:SHOWN_LEVELS]) + more
