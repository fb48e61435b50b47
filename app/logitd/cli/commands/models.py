"""`logitd models`."""

from typing import Annotated

import typer

from logitd.cli.advice import as_options
from logitd.cli.command import Answer, Output, Ref, client_command, deleted, write
from logitd.cli.effects import effects_view, margins_view, points_view, tests_view
from logitd.cli.listing import DEFAULT_LIMIT, Limit, Search, listing, listing_group
from logitd.cli.report import model_report, sections
from logitd.cli.terminal import Cell, printable, table
from logitd.client import Client
from logitd.schemas.base import suggestion
from logitd.schemas.models import ModelInfo
from logitd.schemas.reports.effects import DEFAULT_EFFECTS, MOST_EFFECTS
from logitd.schemas.reports.statistics import CurveKind

models = listing_group("List, show and delete models.")


@models.command("list")
@client_command
def list_models(
    client: Client,
    name: Annotated[str | None, typer.Option(help="Only the versions of this name.")] = None,
    search: Search = None,
    aliased: Annotated[bool, typer.Option("--aliased", help="Only those with an alias.")] = False,
    limit: Limit = DEFAULT_LIMIT,
) -> Answer:
    """List models, with their metrics on held-out rows."""
    headings = ["Model", "Aliases", "Target", "Rows", "ROC AUC", "Log loss", "Created"]
    found = client.models(name=name, search=search, aliased=aliased)
    return listing(found, limit, headings, _cells)


@models.command("show")
@client_command
def show(
    client: Client,
    ref: Ref,
    every_term: Annotated[bool, typer.Option("--all", help="Print every coefficient.")] = False,
) -> Answer:
    """Print a model's metrics, effects, coefficients and warnings."""
    return model_report(client, client.model(ref), every_term)


@models.command("effects")
@client_command
def effects(
    client: Client,
    ref: Ref,
    column: Annotated[str | None, typer.Option(help="Print the points of its effects.")] = None,
    limit: Annotated[int, typer.Option(help="How many effects to print.")] = DEFAULT_EFFECTS,
) -> Answer:
    """Rank a model's features and interactions by their effects."""
    if column is None:
        found = client.effects(ref, limit=limit)
        return Answer(found, effects_view(found, f"logitd models effects {ref} --limit N"))
    found = client.effects(ref, limit=MOST_EFFECTS)
    known = [name for item in found.items for name in item.columns]
    found.items = [item for item in found.items if column in item.columns][:limit]
    if not found.items:
        detail = f"no effect has that column.{suggestion(column, known)}"
        raise typer.BadParameter(printable(detail), param_hint="--column")
    return Answer(found, sections(*map(points_view, found.items)))


@models.command("tests")
@client_command
def tests(client: Client, ref: Ref) -> Answer:
    """Test each feature and interaction as a whole."""
    found = client.tests(ref)
    return Answer(found, tests_view(found))


@models.command("margins")
@client_command
def margins(client: Client, ref: Ref) -> Answer:
    """Print the average marginal effects on the probability."""
    found = client.margins(ref)
    return Answer(found, margins_view(found))


@models.command("row")
@client_command
def row(client: Client, ref: Ref) -> Answer:
    """Print a typical row to ask the model about."""
    found = client.typical_row(ref)
    return Answer(found, table(["Feature", "Value"], found.items()))


@models.command("scorecard")
@client_command
def scorecard(client: Client, ref: Ref) -> Answer:
    """Print the points of each band of each feature."""
    found = client.scorecard(ref)
    headings = ["Feature", "Band", "Points", "Share", "Positive rate", "Weight of evidence"]
    return Answer(found, table(headings, (list(dict(line).values()) for line in found.items)))


@models.command("diagnostics")
@client_command
def diagnostics(client: Client, ref: Ref) -> Answer:
    """Print the checks of a model's assumptions."""
    checks = client.diagnostics(ref).items
    rows = ([check.name, check.status, as_options(check.detail)] for check in checks)
    return Answer(checks, table(["Check", "Status", "Finding"], rows))


@models.command("draw")
@client_command
def draw(
    client: Client,
    ref: Ref,
    curve: Annotated[CurveKind | None, typer.Option(help="Default: `roc`.")] = None,
    effect: Annotated[str | None, typer.Option(help="Draw this effect instead.")] = None,
    column: Annotated[list[str] | None, typer.Option(help="Each column to draw.")] = None,
    boundary: Annotated[
        bool, typer.Option("--boundary", help="Draw the boundary instead.")
    ] = False,
    output: Output = None,
) -> Answer | None:
    """Write a curve, an effect or the decision boundary as SVG."""
    if sum(map(bool, (curve, effect, boundary))) > 1:
        raise typer.BadParameter("give one of --curve, --effect and --boundary.")
    if boundary:
        svg = client.picture(ref, "boundary", **dict(zip("xy", column or [], strict=False)))
    elif effect:
        svg = client.picture(ref, "effects", name=effect, columns=column)
    else:
        svg = client.picture(ref, "curves", kind=curve)
    return write(svg, output)


@models.command("aliases")
@client_command
def aliases(client: Client, name: str) -> Answer:
    """List a name's aliases, and the versions that they pointed to before."""
    found = client.aliases(name)
    rows: list[list[Cell]] = [
        [a.alias, a.version, a.set_at, ", ".join(str(earlier.version) for earlier in a.history)]
        for a in found
    ]
    return Answer(found, table(["Alias", "Version", "Since", "Before"], rows))


@models.command("delete")
@client_command
def delete(client: Client, ref: Ref) -> Answer:
    """Delete one model or, given `name@alias`, only that alias."""
    name, _, alias = ref.partition("@")
    if alias:
        client.delete_alias(name, alias)
    elif client.model(ref, full=False).name == ref:
        raise typer.BadParameter("say which version, as in name:3.")
    else:
        client.delete_model(ref)
    return deleted(ref)


def _cells(model: ModelInfo) -> list[Cell]:
    held_out = model.metrics.validation
    scores = (held_out.roc_auc, held_out.log_loss) if held_out else (None, None)
    aliases, target = ", ".join(model.aliases), model.params.get("target")
    return [model.ref, aliases, target, model.fit.rows, *scores, model.created_at]
