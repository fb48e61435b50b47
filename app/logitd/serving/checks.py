"""Requests into checked values. Every fault becomes one sentence that says what to send."""

import re
from codecs import BOM_UTF8
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cache
from typing import Any, TypeVar

import msgspec
import numpy as np
from pydantic import BaseModel, ValidationError

from logitd.errors import Refusal
from logitd.schemas.base import suggestion
from logitd.schemas.bodies import InlineTable
from logitd.schemas.limits import Limits
from logitd.schemas.problems import Code
from logitd.serving.wording import accepted, shown
from logitd.tables.formats.json import check_depth

Value = TypeVar("Value")
Schema = TypeVar("Schema", bound=BaseModel)

MAX_FIELDS_SIZE = 16 * 2**20  # Holds a type for each of the most columns, many times over.

_SHORT_BODY = 2**12
_MAX_MEMBERS = 1_000
_NULL = msgspec.Raw(b"null")
TABLE_KEYS = tuple(InlineTable.model_fields)
_MEMBERS = msgspec.json.Decoder(dict[str, msgspec.Raw])
_NOT_FINITE = re.compile(rb"[:,\[]\s*(NaN|-?Infinity)\s*[,\]}]")


def decoded(
    decode: Callable[[Any], Value], text: bytes | msgspec.Raw, name: str | None = None
) -> Value:
    """Turns whatever decoding raises into a refusal. `name` is the field that holds the text."""
    subject = f"`{name}`" if name else "The body"
    try:
        return decode(text)
    except RecursionError:
        detail = f"{subject} nests far deeper than LOGITD_MAX_JSON_DEPTH allows. Send flat rows."
        raise Refusal("limit_exceeded", detail) from None
    except msgspec.ValidationError as error:
        raise Refusal("invalid_parameter", f"{subject} is not accepted. {error}.") from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        if _NOT_FINITE.search(text):
            detail = "JSON has no NaN or Infinity. Send a finite number, or null for missing."
            raise Refusal("invalid_parameter", detail) from None
        code: Code = "invalid_parameter" if name else "malformed_request"
        raise Refusal(code, f"{subject} must be valid JSON in UTF-8. {error}.") from None


def count_brackets(body: bytes) -> int:
    """The opening ones, those in text included."""
    if len(body) < _SHORT_BODY:
        return body.count(b"{") + body.count(b"[")
    # Five times as fast for 1,000 rows. The two brackets differ by one bit.
    return int(np.count_nonzero(np.frombuffer(body, np.uint8) | 0x20 == ord("{")))


def check_nesting(body: bytes, brackets: int, limits: Limits, siblings: int = 1) -> None:
    """The count of brackets usually settles it, when `siblings` of them share a level."""
    if brackets - siblings + 1 > limits.max_json_depth:
        check_depth(body, limits)


def check_row_count(rows: int, limits: Limits) -> None:
    if rows > limits.max_predict_rows:
        detail = (
            f"The request has {rows:,} rows; the limit is {limits.max_predict_rows:,} "
            "(LOGITD_MAX_PREDICT_ROWS). Split it, or send the rows as a file."
        )
        raise Refusal("too_large", detail)


def split_json(body: bytes) -> tuple[dict[str, Any], dict[str, msgspec.Raw]]:
    """A JSON object's fields, and apart from them its table, undecoded. Null is left out."""
    fields, table = {}, {}
    members = decoded(_MEMBERS.decode, body.removeprefix(BOM_UTF8))
    if len(members) > _MAX_MEMBERS:
        detail = f"The body has {len(members):,} members. A table goes in `rows`, as objects."
        raise Refusal("invalid_parameter", detail)
    for key, member in members.items():
        if member == _NULL:
            continue
        if key in TABLE_KEYS:
            table[key] = member
        elif len(member) > MAX_FIELDS_SIZE:
            detail = f"{shown(key)} is over {MAX_FIELDS_SIZE:,} bytes. A table goes in `rows`."
            raise Refusal("too_large", detail)
        else:
            fields[key] = decoded(msgspec.json.decode, member, key[:80])
    return fields, table


def refuse_unknown(names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            hint = suggestion(name, known) or f" Known here: {', '.join(known) or 'none'}."
            raise Refusal("unknown_parameter", f"There is no parameter {shown(name)}.{hint}")


@cache
def json_schema(schema: type[BaseModel]) -> dict[str, Any]:
    return schema.model_json_schema()


def field_names(schema: type[BaseModel]) -> list[str]:
    """As a request spells them."""
    return [field.alias or name for name, field in schema.model_fields.items()]


def validate(schema: type[Schema], given: Mapping[str, Any]) -> Schema:
    try:
        return schema.model_validate(given)
    except ValidationError as error:
        if schema.model_config.get("extra") == "forbid":
            refuse_unknown(given, field_names(schema))
        raise Refusal("invalid_parameter", _first_fault(schema, given, error)) from None


def _first_fault(schema: type[BaseModel], given: Mapping[str, Any], error: ValidationError) -> str:
    fault = error.errors(include_url=False)[0]
    if not fault["loc"]:
        return str(fault["ctx"]["error"])
    name = str(fault["loc"][0])
    if fault["type"] == "value_error":
        return f"`{name}` cannot be {shown(given[name])}: {fault['ctx']['error']}."
    for inner in error.errors(include_url=False) if isinstance(given.get(name), dict) else ():
        if inner["loc"][0] == name and (key := inner["loc"][-1]) in given[name]:
            return f"`{name}` cannot have {shown(inner['input'])} for {shown(key)}. {inner['msg']}."
    # Pydantic reports a union once for each member; the schema says what would do in one go.
    document = json_schema(schema)
    wanted = accepted(document["properties"][name], document.get("$defs", {}))
    if name not in given:
        return f"`{name}` is required: {wanted}."
    return f"`{name}` must be {wanted}, not {shown(given[name])}."


def select(fields: BaseModel, schema: type[Schema]) -> Schema:
    """The part of `fields` that belongs to `schema`, still knowing which were set."""
    names = fields.model_fields_set & schema.model_fields.keys()
    return schema.model_validate({name: getattr(fields, name) for name in names})
