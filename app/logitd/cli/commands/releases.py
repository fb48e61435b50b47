"""Putting a model to use: `logitd promote`, `rollback`, `export` and `import`."""

import sys
from typing import Annotated, Any

import typer

from logitd.cli.command import Answer, Keep, Output, Ref, client_command, source, write
from logitd.cli.options import reading_options, split_items
from logitd.cli.terminal import plain
from logitd.client import Client
from logitd.schemas.bodies import EXPORT_FILES, ExportFormat
from logitd.schemas.models import Alias

AliasOption = Annotated[str, typer.Option(help="The alias to move.")]
Expected = Annotated[
    int | None,
    typer.Option(min=0, help="Move only if the alias names this version now; 0 for not set."),
]


@client_command
@reading_options
def promote(
    client: Client,
    ref: Annotated[str, typer.Argument(help="As `name:3`. A bare name is its latest version.")],
    alias: AliasOption = "live",
    expected_version: Expected = None,
    if_better_on: Annotated[
        str | None,
        typer.Option(
            metavar="FILE",
            help="Labelled rows. Unless the version beats the alias's own on them, exit with 9.",
        ),
    ] = None,
    **options: Any,
) -> Answer:
    """Point an alias at a version. Callers of the bare name get the one that is `live`."""
    if if_better_on is not None:
        options["if_better_on"] = source(if_better_on)
    elif options:
        raise typer.BadParameter("options for reading a file need --if-better-on.")
    model = client.model(ref, full=False)
    if model.name == ref:
        # The server would resolve the bare name to what is live already.
        model = next(client.models(name=ref))
    if model.name is None or model.version is None:
        raise typer.BadParameter("only a model that was trained with --name can have an alias.")
    moved = client.promote(
        model.name, model.version, alias, expected_version=expected_version, **options
    )
    return _moved(moved)


@client_command
def rollback(
    client: Client, name: str, alias: AliasOption = "live", expected_version: Expected = None
) -> Answer:
    """Move an alias back one release. Run it again to go further back."""
    return _moved(client.rollback(name, alias, expected_version=expected_version))


@client_command
def export(
    client: Client,
    ref: Ref,
    format: Annotated[
        ExportFormat | None, typer.Option(help="Default: by the output's suffix, else `json`.")
    ] = None,
    output: Output = None,
    dialect: Annotated[
        str | None, typer.Option(help="For SQL: `postgresql`, `sqlite` or `duckdb`.")
    ] = None,
    table: Annotated[str | None, typer.Option(help="For SQL: the table to score.")] = None,
    keep: Keep = None,
) -> Answer | None:
    """Write a model, as JSON, SQL or ONNX; its document as HTML; or its scorecard as CSV."""
    by_suffix = {suffix: name for name, (suffix, _) in EXPORT_FILES.items()}
    format = format or by_suffix.get(output.suffix.lower() if output else "", "json")
    if format == "onnx" and not output and sys.stdout.isatty():
        raise typer.BadParameter("ONNX is binary. Name a file with --output.")
    kept = split_items(keep) if keep else None
    document = client.export(ref, format, dialect=dialect, table=table, keep=kept)
    return write(document, output, format=format)


@client_command
def import_model(
    client: Client,
    file: Annotated[str, typer.Argument(help="A JSON export; `-` for standard input.")],
    name: Annotated[str | None, typer.Option(help="Make it this name's next version.")] = None,
) -> Answer:
    """Store a model that was exported as JSON."""
    model = client.import_model(source(file), name=name)
    return Answer(model, plain(f"Imported {model.ref}."))


def _moved(alias: Alias) -> Answer:
    before = f" It was version {alias.history[0].version}." if alias.history else ""
    return Answer(alias, plain(f"{alias.name}@{alias.alias} is version {alias.version}.{before}"))
