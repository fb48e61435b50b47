"""`logitd jobs`."""

from typing import Annotated

import typer

from logitd.cli.advice import as_options
from logitd.cli.command import Answer, client_command, deleted
from logitd.cli.commands.train import Timeout, follow, state_of
from logitd.cli.listing import DEFAULT_LIMIT, Limit, Search, listing, listing_group
from logitd.cli.report import sections
from logitd.cli.terminal import Cell, plain, table
from logitd.client import Client
from logitd.schemas.jobs import Job, Status

HEADINGS = ["Job", "Name", "Status", "Result", "Created"]

jobs = listing_group("List, follow, cancel and delete training jobs.")


@jobs.command("list")
@client_command
def list_jobs(
    client: Client,
    status: Annotated[Status | None, typer.Option(help="Only jobs in this state.")] = None,
    name: Annotated[str | None, typer.Option(help="Only jobs that train this name.")] = None,
    search: Search = None,
    limit: Limit = DEFAULT_LIMIT,
) -> Answer:
    """List jobs."""
    return listing(client.jobs(status=status, name=name, search=search), limit, HEADINGS, _cells)


@jobs.command("show")
@client_command
def show(client: Client, job: str) -> Answer:
    """Print a job's state, and why it failed if it did."""
    found = client.job(job)
    reason = [plain(as_options(found.error.detail))] if found.error else []
    return Answer(found, sections(table(HEADINGS, [_cells(found)]), *reason))


@jobs.command("wait")
@client_command
def wait(client: Client, job: str, timeout: Timeout = None) -> Answer:
    """Follow a job to its end, and print its model's report."""
    return follow(client, job, timeout)


@jobs.command("cancel")
@client_command
def cancel(client: Client, job: str) -> Answer:
    """Stop a job that is queued or running."""
    return Answer(client.cancel(job), plain(f"Cancelled {job}."))


@jobs.command("delete")
@client_command
def delete(client: Client, job: str) -> Answer:
    """Delete a job that has ended. Its model stays."""
    client.delete_job(job)
    return deleted(job)


def _cells(job: Job) -> list[Cell]:
    result = job.error.code if job.error else job.model
    return [job.id, job.name, state_of(job), result, job.created_at]
