"""Form and query fields, which are all text, as the values that a JSON body would hold."""

import re
from collections.abc import Iterable
from itertools import repeat
from typing import Any
from urllib.parse import parse_qsl, unquote_to_bytes

import msgspec
from pydantic import BaseModel
from starlette.requests import Request

from logitd.errors import Refusal
from logitd.serving.checks import decoded, json_schema
from logitd.serving.wording import shown

_ESCAPED_SEPARATOR = re.compile(rb"%(?:26|3[Dd])")


def query_pairs(request: Request) -> list[tuple[str, str]]:
    return form_pairs(request.scope["query_string"])


def form_pairs(encoded: bytes) -> list[tuple[str, str]]:
    """`parse_qsl` decodes piece by piece, which would add a sixth to the time of a prediction."""
    if not encoded:
        return []
    if _ESCAPED_SEPARATOR.search(encoded):
        return parse_qsl(encoded.decode(errors="replace"), keep_blank_values=True)
    text = unquote_to_bytes(encoded.replace(b"+", b" ")).decode(errors="replace")
    parts = map(str.partition, filter(None, text.split("&")), repeat("="))
    return [(name, value) for name, _, value in parts]


def form_values(schema: type[BaseModel], pairs: Iterable[tuple[str, str]]) -> dict[str, Any]:
    """Lists and objects come as JSON text. An empty field counts as left out, as in a browser."""
    texts: dict[str, list[str]] = {}
    for name, text in pairs:
        if text:
            texts.setdefault(name, []).append(text)
    return {name: _value(name, given, _types(schema, name)) for name, given in texts.items()}


def _types(schema: type[BaseModel], name: str) -> set[str]:
    field = json_schema(schema)["properties"].get(name, {"type": "string"})
    return {member.get("type", "object") for member in field.get("anyOf", [field])} - {"null"}


def _value(name: str, texts: list[str], types: set[str]) -> Any:
    text = texts[0]
    if len(texts) == 1 and types & {"array", "object"} and text.lstrip()[:1] in ("[", "{", '"'):
        return decoded(msgspec.json.decode, text.encode(), name)
    if types == {"array"} or (len(texts) > 1 and "array" in types):
        return texts
    if len(texts) > 1:
        raise Refusal("invalid_parameter", f"{shown(name)} is given more than once. Send it once.")
    return text
