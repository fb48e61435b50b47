"""The `logitd` command: where each subcommand lives."""

import gc
import sys
from collections.abc import Iterable
from pkgutil import resolve_name
from typing import Annotated

import typer

# Help panel -> command -> "module:attribute", a function or a typer.Typer in `commands`.
PANELS = {
    "Train and predict": {
        "train": "train:train",
        "predict": "predict:predict",
        "evaluate": "predict:evaluate",
    },
    "Release": {
        "promote": "releases:promote",
        "rollback": "releases:rollback",
        "drift": "drift:drift",
        "export": "releases:export",
        "import": "releases:import_model",
    },
    "Look and tidy up": {
        "models": "models:models",
        "jobs": "jobs:jobs",
        "datasets": "datasets:datasets",
        "key": "key:key",
    },
    "Run the service": {
        "serve": "serve:serve",
        "worker": "serve:worker",
        "migrate": "operations:migrate",
        "backup": "operations:backup",
        "keys": "operations:keys",
    },
}
COMMANDS = {
    name: (panel, place) for panel, places in PANELS.items() for name, place in places.items()
}


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("logitd"))
        raise typer.Exit


_VERSION = typer.Option("--version", callback=_print_version, help="Print the version.")


def _root(version: Annotated[bool, _VERSION] = False) -> None:
    """Logistic regression as a web service."""


def build_app(names: Iterable[str]) -> typer.Typer:
    app = typer.Typer(
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode="markdown",
    )
    for name in names:
        panel, place = COMMANDS[name]
        command = resolve_name(f"logitd.cli.commands.{place}")
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, rich_help_panel=panel)
        else:
            app.command(name, rich_help_panel=panel)(command)
    return app


def main() -> None:
    # Only the command that runs is imported: the client starts without the server, and vice versa.
    chosen = [name for name in sys.argv[1:2] if name in COMMANDS]
    # What imports make lives to the end. Searching it for garbage adds a sixth to a quick command.
    gc.disable()
    app = build_app(chosen if chosen or sys.argv[1:] == ["--version"] else COMMANDS)
    gc.freeze()
    gc.enable()
    app(prog_name="logitd")
