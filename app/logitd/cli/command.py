"""What every client command shares: the connection, `--json`, errors and exit codes."""

import inspect
import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Annotated, Any, NoReturn, TypeVar

import typer
from pydantic_core import to_jsonable_python
from rich.console import RenderableType
from rich.text import Text

from logitd import client as errors
from logitd.cli.advice import as_options
from logitd.cli.terminal import console, file_output, note, plain
from logitd.client import Client, LogitdError, ProblemError
from logitd.client.bodies import Table
from logitd.client.destinations import writing

Result = TypeVar("Result")

EXIT_CODES: dict[type[Exception], int] = {
    errors.ServerError: 1,
    OSError: 2,
    errors.InvalidRequest: 3,
    errors.Conflict: 3,
    errors.NotFound: 4,
    errors.NotAllowed: 5,
    errors.Unreachable: 6,
    errors.Unavailable: 6,
    errors.JobFailed: 7,
    errors.WaitTimeout: 8,
    errors.NotBetter: 9,
}

Ref = Annotated[str, typer.Argument(help="An id, `name`, `name:3` or `name@alias`.")]
FileArgument = Annotated[
    str | None, typer.Argument(help="A table, such as CSV or xlsx; `-` for standard input.")
]
DatasetOption = Annotated[str | None, typer.Option(help="An uploaded dataset, instead of a file.")]
Output = Annotated[
    Path | None, typer.Option("--output", "-o", help="Where to write. Default: standard output.")
]
Keep = Annotated[
    list[str] | None, typer.Option(metavar="A,B", help="Columns to pass through, such as an id.")
]
_Url = Annotated[
    str | None,
    typer.Option(envvar="LOGITD_URL", help="The server. Its key is read from `LOGITD_API_KEY`."),
]
_Json = Annotated[bool, typer.Option("--json", help="Print the answer, or the error, as JSON.")]


@dataclass(frozen=True)
class Answer:
    """A command's result: `data` for `--json`, `view` for people."""

    data: object
    view: RenderableType


def client_command(function: Callable[..., Answer | None]) -> Callable[..., None]:
    """Make a command of a function that takes a `Client` first."""

    def command(url: str | None, as_json: bool, **arguments: Any) -> None:
        try:
            with Client(url) as client:
                answer = function(client, **arguments)
        except BrokenPipeError:
            raise  # `| head` has seen enough; typer ends quietly.
        except (LogitdError, OSError) as error:
            _fail(error, as_json)
        if answer and as_json:
            _print_json(answer.data)
        elif answer:
            console().print(answer.view)

    _, *own = inspect.signature(function).parameters.values()
    command.__doc__ = function.__doc__
    return with_parameters(command, [*own, option("url", _Url), option("as_json", _Json, False)])


def option(name: str, annotation: object, default: object = None) -> inspect.Parameter:
    kind = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, kind, default=default, annotation=annotation)


def with_parameters(
    function: Callable[..., Result], parameters: list[inspect.Parameter]
) -> Callable[..., Result]:
    """Set the signature from which typer builds the command's arguments and options."""
    vars(function)["__signature__"] = inspect.Signature(parameters)
    function.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return function


def source(file: str) -> str | IO[bytes]:
    return sys.stdin.buffer if file == "-" else file


def table_of(client: Client, file: str | None, dataset: str | None) -> Table:
    if file and not dataset:
        return source(file)
    if dataset and not file:
        return client.dataset(dataset)
    raise typer.BadParameter("give either a file or --dataset.")


def write(content: bytes, output: Path | None, **facts: str) -> Answer | None:
    with file_output(output) as destination, writing(destination) as file:
        file.write(content)
    return written(output, **facts)


def written(output: Path | None, **facts: str) -> Answer | None:
    """Nothing if the file went to standard output, which it must have to itself."""
    return Answer({"output": output, **facts}, plain(f"Wrote {output}.")) if output else None


def deleted(item: str) -> Answer:
    return Answer({"deleted": item}, plain(f"Deleted {item}."))


def _print_json(data: object) -> None:
    # ASCII only, so that no cell can hold a terminal's escape.
    print(json.dumps(to_jsonable_python(data), indent=2))


def _fail(error: Exception, as_json: bool) -> NoReturn:
    problem = error.problem if isinstance(error, ProblemError) else None
    if as_json:
        _print_json(problem.model_dump(exclude_none=True) if problem else {"detail": str(error)})
    label = f"Error ({problem.code}): " if problem else "Error: "
    note(Text.assemble(plain(label, "bold red"), plain(as_options(str(error)))))
    if isinstance(error, errors.Unreachable):
        note("Start a server with `logitd serve`, or set LOGITD_URL.")
    elif problem and problem.code == "unauthorized":
        note("Set LOGITD_API_KEY.")
    raise typer.Exit(next(code for kind, code in EXIT_CODES.items() if isinstance(error, kind)))
