"""Form and query fields, which are all text, as the values that a JSON body would hold."""

from collections.abc import Iterable
from typing import Any
from urllib.parse import unquote

import msgspec
from pydantic import BaseModel
from starlette.requests import Request

from logitd.errors import Refusal
from logitd.serving.checks import decoded, json_schema
from logitd.serving.wording import shown


def query_pairs(request: Request) -> list[tuple[str, str]]:
    return form_pairs(request.scope["query_string"])


def form_pairs(encoded: bytes) -> list[tuple[str, str]]:
    """As `parse_qsl`, which would add a sixth to the time of a prediction with eight features."""
    pairs = []
    for pair in filter(None, encoded.decode(errors="replace").replace("+", " ").split("&")):
        name, _, text = pair.partition("=")
        pairs.append((unquote(name), unquote(text)) if "%" in pair else (name, text))
    return pairs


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
