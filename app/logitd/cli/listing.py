"""Groups of commands that list their items when no command is named, as `logitd models` does."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Annotated, Any, TypeVar

import typer
from typer.core import TyperGroup

from logitd.cli.command import Answer
from logitd.cli.terminal import Cell, note, plain, table

Item = TypeVar("Item")
Limit = Annotated[int, typer.Option(min=1, help="How many to list, the newest first.")]
Search = Annotated[
    str | None, typer.Option(help="Text that the name holds, or the start of an id.")
]
DEFAULT_LIMIT = 50


class _ListByDefault(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if not args or (args[0].startswith("-") and args[0] != "--help"):
            args = ["list", *args]
        return super().parse_args(ctx, args)


def listing_group(summary: str) -> typer.Typer:
    return typer.Typer(cls=_ListByDefault, help=summary)


def listing(
    items: Iterator[Item], limit: int, headings: list[str], cells: Callable[[Item], Sequence[Cell]]
) -> Answer:
    shown = list(islice(items, limit))
    view = table(headings, map(cells, shown)) if shown else plain("Nothing to list.")
    if next(items, None) is not None:
        note(f"There are more than these {limit}. Raise --limit to see them.")
    return Answer(shown, view)
