"""Commands that work on the database directly: `migrate`, `backup` and `keys`.

The server's modules are imported inside the functions, so that `--help` stays quick, and works
on Windows.
"""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from errno import EADDRINUSE
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, NoReturn

import typer

if TYPE_CHECKING:
    from logitd.settings import Settings
    from logitd.store.store import Store

keys = typer.Typer(help="Create, list and revoke API keys.", no_args_is_help=True)


def migrate() -> None:
    """Bring the database up to this version. `serve` and `worker` do so too."""
    with _migrated_store(create=True):
        typer.echo("The database is up to date.")


def backup(folder: Annotated[Path, typer.Argument(help="A new folder.")]) -> None:
    """Copy the datasets, and the database if it is SQLite. The service may keep running."""
    with reporting_failures():
        from logitd.store.files.backup import back_up
        from logitd.store.store import existing_store

        with closing(existing_store(read_settings())) as store:
            count = back_up(store, folder)
    if store.db.backend.single_writer:
        typer.echo(f"Copied the database and {count:,} datasets to {folder}.")
    else:
        typer.echo(f"Copied {count:,} datasets to {folder}. Copy the database with pg_dump.")


@keys.command()
def create(
    scope: Annotated[
        Literal["predict", "train", "admin"],
        typer.Option(help="What the key may do. Each scope includes those before it."),
    ] = "admin",
    label: Annotated[str | None, typer.Option(help="Who or what the key is for.")] = None,
) -> None:
    """Print a new key. From then on, every request needs one."""
    with _migrated_store(create=True) as store:
        from logitd.store import keys

        key, secret = keys.create(store, scope, label)
    typer.echo(f"Created {key.id} with the scope {scope}. It is not shown again.", err=True)
    typer.echo(secret)


@keys.command("list")
def list_keys() -> None:
    """List the keys by id. The keys themselves are not stored."""
    with _migrated_store() as store:
        from logitd.store import keys

        for key in keys.every(store):
            state = "revoked" if key.revoked_at else "active"
            line = f"{key.id}  {key.scope:7}  {state:7}  {key.created_at:%Y-%m-%d %H:%M}"
            typer.echo(f"{line}  {key.label or ''}".rstrip())


@keys.command()
def revoke(key: Annotated[str, typer.Argument(metavar="ID", help="As `list` shows it.")]) -> None:
    """Revoke a key, in every running process."""
    with _migrated_store() as store:
        from logitd.store import keys

        keys.revoke(store, key)
    typer.echo(f"Revoked {key}.")


def read_settings() -> "Settings":
    from pydantic import ValidationError

    from logitd.settings import Settings

    try:
        return Settings()
    except ValidationError as error:
        fault = error.errors()[0]
        fail(f"LOGITD_{str(fault['loc'][0]).upper()} is refused: {fault['msg']}.")


def drivers_reason(refusal: Exception) -> str:
    """On one line. Only an operator sees it, and it holds no password."""
    reason = str(getattr(refusal.__cause__, "orig", "")).partition("\nLINE")[0]
    return " ".join(reason.split())


@contextmanager
def reporting_failures() -> Iterator[None]:
    from logitd.errors import Refusal

    try:
        import resource  # noqa: F401
    except ImportError:
        fail("The server needs Linux or macOS. On Windows, run it with Docker or in WSL.")
    try:
        yield
    except Refusal as refusal:
        reason = drivers_reason(refusal)
        fail(f"{refusal.detail} ({reason})" if reason else refusal.detail)
    except OSError as error:
        fail(f"{error}. Choose another with --port." if error.errno == EADDRINUSE else str(error))


@contextmanager
def _migrated_store(create: bool = False) -> Iterator["Store"]:
    with reporting_failures():
        from logitd.store.database.migrating import migrate
        from logitd.store.store import Store, existing_store

        with closing((Store if create else existing_store)(read_settings())) as store:
            migrate(store.db)
            # From another folder, a key would quietly go into a new database.
            if store.settings.database_url is None:
                typer.echo(f"Using the database in {store.settings.data_dir.resolve()}.", err=True)
            yield store


def fail(message: str) -> NoReturn:
    typer.echo(f"Error: {message}", err=True)
    raise typer.Exit(1)
