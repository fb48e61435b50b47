"""`logitd drift`."""

from typing import Annotated, Any

import typer

from logitd.cli.command import Answer, DatasetOption, FileArgument, Ref, client_command, table_of
from logitd.cli.options import reading_options
from logitd.cli.report import sections
from logitd.cli.terminal import Cell, plain, table
from logitd.client import Client
from logitd.schemas.reports.drift import DEFAULT_DAYS, ColumnDrift, DriftStatus, ScoreDrift

_VERDICTS: dict[DriftStatus, str] = {
    "ok": "No drift in {:,} rows.",
    "drifted": "Drift in {:,} rows.",
    "too_few_rows": "Too few rows to tell: {:,}.",
}
_HEADINGS = ["Column", "Status", "PSI", "Missing", "Unseen", "Out of range", "Largest change"]


@client_command
@reading_options
def drift(
    client: Client,
    ref: Ref,
    file: FileArgument = None,
    dataset: DatasetOption = None,
    days: Annotated[
        int | None, typer.Option(help=f"How many days of predictions. Default: {DEFAULT_DAYS}.")
    ] = None,
    **options: Any,
) -> Answer:
    """Compare the rows that a model has scored lately, or a table, with its training rows."""
    if not (file or dataset):
        if options:
            raise typer.BadParameter("the reading options are for a file.")
        report = client.drift(ref, days=days)
    elif days is None:
        report = client.drift(ref, table_of(client, file, dataset), **options)
    else:
        raise typer.BadParameter("--days is for predictions, and not for a table.")
    verdict = plain(_VERDICTS[report.status].format(report.rows), "bold")
    rows = [_cells(report.score), *map(_cells, report.items)]
    return Answer(report, sections(verdict, table(_HEADINGS, rows)) if report.rows else verdict)


def _cells(item: ScoreDrift) -> list[Cell]:
    changes = zip(item.bins, item.baseline, item.observed, strict=True)
    label, before, now = max(changes, key=lambda change: abs(change[2] - change[1]))
    name, shares = "(Score)", ["", "", ""]
    if isinstance(item, ColumnDrift):
        name = item.column
        own = (item.missing_share, item.unseen_share, item.out_of_range_share)
        shares = [f"{share:.1%}" for share in own]
    return [name, item.status, round(item.psi, 3), *shares, f"{label}: {before:.1%} to {now:.1%}"]
