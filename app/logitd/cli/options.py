"""Command-line options made from a schema's fields, so that a new parameter needs no code here."""

import csv
import inspect
import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from io import StringIO
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import typer
from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError
from pydantic.fields import FieldInfo

from logitd.cli.command import Result, option, with_parameters
from logitd.schemas.datasets import ReadOptions

_PLACEHOLDERS: dict[object, str] = {
    str: "TEXT",
    int: "N",
    float: "NUMBER",
    list: "A,B",
    dict: "KEY=VALUE",
}


def options_of(
    schema: type[BaseModel], panel: str
) -> Callable[[Callable[..., Result]], Callable[..., Result]]:
    """Give a command an option for each field. Those that were set arrive in its `**keywords`."""
    fields = schema.model_fields

    def decorate(function: Callable[..., Result]) -> Callable[..., Result]:
        def command(*positional: Any, **arguments: Any) -> Result:
            for name, field in fields.items():
                if (given := arguments.pop(name)) is not None:
                    arguments[name] = given if isinstance(given, bool) else read_value(field, given)
            return function(*positional, **arguments)

        own = inspect.signature(function).parameters.values()
        named = [parameter for parameter in own if parameter.kind is not parameter.VAR_KEYWORD]
        added = [option(name, _annotation(field, panel)) for name, field in fields.items()]
        command.__doc__ = function.__doc__
        return with_parameters(command, named + added)

    return decorate


reading_options = options_of(ReadOptions, "Reading the file")


def read_value(field: FieldInfo, texts: list[str]) -> object:
    """The first reading that the field's type accepts. With none, the server says what is wrong."""
    kind: Any = field.annotation
    if texts in (["true"], ["false"]) and bool in _variants(kind):  # And not a list of one word.
        return texts == ["true"]
    adapter = TypeAdapter(kind, config=ConfigDict(allow_inf_nan=False))
    for reading in _readings(texts):
        with suppress(ValidationError):
            return adapter.dump_python(adapter.validate_python(reading), mode="json")
    return texts[-1]


def split_items(texts: list[str]) -> list[str]:
    """Split at commas. An item with a comma in it is quoted, as in a CSV file."""
    rows = (csv.reader(StringIO(text, newline=""), skipinitialspace=True) for text in texts)
    return [item for reader in rows for row in reader for item in row]


def _readings(texts: list[str]) -> Iterator[object]:
    last = texts[-1]
    if len(texts) == 1 and last.startswith(("[", "{")):
        with suppress(ValueError):
            yield json.loads(last)
    items = split_items(texts)
    if all("=" in item for item in items):
        yield dict(item.split("=", 1) for item in items)
    yield items
    yield [split_items([text]) for text in texts]
    yield last


def _annotation(field: FieldInfo, panel: str) -> object:
    variants = list(_variants(field.annotation))
    text = field.description or ""
    if field.default not in (None, [], {}):
        text += f" Default: {str(field.default).lower()}."
    if variants == [bool]:
        return Annotated[bool | None, typer.Option(help=text, rich_help_panel=panel)]
    forms = " | ".join(dict.fromkeys(word for kind in variants for word in _forms(kind)))
    return Annotated[
        list[str] | None, typer.Option(help=text, metavar=forms, rich_help_panel=panel)
    ]


def _variants(annotation: Any) -> Iterator[Any]:
    origin = get_origin(annotation)
    if origin is Annotated:
        yield from _variants(get_args(annotation)[0])
    elif origin in (Union, UnionType):
        for member in get_args(annotation):
            yield from _variants(member)
    elif annotation is not NoneType:
        yield annotation


def _forms(variant: Any) -> tuple[str, ...]:
    if get_origin(variant) is Literal:
        return get_args(variant)
    return (_PLACEHOLDERS.get(get_origin(variant) or variant, _PLACEHOLDERS[dict]),)
