"""JSON schemas and values in words, for refusals and for the reference page."""

import reprlib
from collections.abc import Mapping
from typing import Any

JsonSchema = Mapping[str, Any]

_NOUNS = {"number": "a number", "integer": "a whole number", "boolean": "true or false"}
_BOUNDS = {
    "minimum": "from",
    "exclusiveMinimum": "above",
    "maximum": "up to",
    "exclusiveMaximum": "below",
}
_ENDLESS = 1e9  # Bounds from here on only keep arithmetic safe; naming them would not help.


def shown(value: object) -> str:
    """A caller's value, cut short."""
    return repr(value[:80]) if isinstance(value, str) else reprlib.repr(value)


def accepted(schema: JsonSchema, definitions: Mapping[str, JsonSchema]) -> str:
    """What a schema admits, such as "a number above 0 or 'auto'"."""
    *others, last = dict.fromkeys(_choices(schema, definitions))
    return f"{', '.join(others)} or {last}" if others else last


def _choices(schema: JsonSchema, definitions: Mapping[str, JsonSchema]) -> list[str]:
    match schema:
        case {"$ref": reference}:
            return _choices(definitions[reference.rpartition("/")[2]], definitions)
        case {"anyOf": members}:
            return [choice for member in members for choice in _choices(member, definitions)]
        case {"type": "null"}:
            return []
        case {"const": value}:
            return [repr(value)]
        case {"enum": values}:
            return [repr(value) for value in values]
        case {"type": "array", "items": item}:
            kind = "a non-empty list" if schema.get("minItems") else "a list"
            return [f"{kind} (each {accepted(item, definitions)})" if item else kind]
        case {"properties": members, "required": required}:
            pairs = (f'"{name}": {accepted(members[name], definitions)}' for name in required)
            return ["{" + ", ".join(pairs) + "}"]
        case {"type": "object", "additionalProperties": dict(value)}:
            return [f"an object (each value {accepted(value, definitions)})"]
        case {"type": "object"}:
            return ["an object"]
        case {"type": "string"}:
            return [_text(schema)]
        case _ if "type" not in schema:
            return ["any value"]
    bounds = (
        f" {word} {schema[key]:g}"
        for key, word in _BOUNDS.items()
        if abs(schema.get(key, _ENDLESS)) < _ENDLESS
    )
    return [_NOUNS[schema["type"]] + "".join(bounds)]


def _text(schema: JsonSchema) -> str:
    words = "text"
    if "maxLength" in schema:
        words += f" of length up to {schema['maxLength']}"
    if "pattern" in schema:
        words += f" that matches `{schema['pattern']}`"
    return words
