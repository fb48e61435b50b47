"""A model's summary as JSON: abridged to stay small, or with no value from the training table."""

from collections.abc import Iterator
from typing import Any

import msgspec

from logitd.schemas.base import Notice

PART_BYTES = 64 * 2**10
# Callers need these to make a row and to read an answer.
NAMES_BYTES = 128 * 2**10

_MEMBERS = msgspec.json.Decoder(dict[str, msgspec.Raw])
# What a key that may only predict reads as it is. A new field is withheld until it is listed.
_PUBLIC = (
    *("id", "name", "version", "aliases", "job", "dataset", "datasets", "created_at", "omitted"),
    *("classes", "positive_class", "threshold", "fit", "metrics", "statistics"),
)


class _Feature(msgspec.Struct):
    name: str
    type: str


class _Warning(msgspec.Struct):
    code: str
    columns: list[str]


def is_abridged(description: bytes) -> bool:
    return bool(msgspec.json.decode(_MEMBERS.decode(description)["omitted"]))


def abridged(text: str) -> tuple[str, str | None]:
    """The summary with each long part emptied and named in `omitted`; then, if any, the whole."""
    summary, omitted = msgspec.json.decode(text), []
    whole = msgspec.json.encode(summary | {"omitted": []}).decode()
    for name, holders, key, limit in _parts(summary):
        holders = [holder for holder in holders if holder and holder[key]]
        if len(msgspec.json.encode([holder[key] for holder in holders])) > limit:
            omitted.append(name)
            for holder in holders:
                holder[key] = type(holder[key])()
    if not omitted:
        return whole, None
    return msgspec.json.encode(summary | {"omitted": omitted}).decode(), whole


def _parts(summary: dict[str, Any]) -> Iterator[tuple[str, list[Any], str, int]]:
    """What grows with the table, inner parts first: its name, where it is, and its limit."""
    for key in ("confusion_matrix", "per_class"):
        yield f"metrics.{key}", list(summary["metrics"].values()), key, PART_BYTES
    yield "features.levels", summary["features"], "levels", PART_BYTES
    yield "warnings.columns", summary["warnings"], "columns", PART_BYTES
    yield "warnings", [summary], "warnings", PART_BYTES
    for group in ("params", "request"):
        for key in summary[group]:
            yield f"{group}.{key}", [summary[group]], key, PART_BYTES
    for key in ("features", "classes"):
        yield key, [summary], key, NAMES_BYTES


def with_warning(text: str, warning: Notice) -> str:
    members = _MEMBERS.decode(text)
    warnings = [*msgspec.json.decode(members["warnings"]), warning.model_dump()]
    return msgspec.json.encode(members | {"warnings": warnings}).decode()


def without_values(description: bytes) -> bytes:
    """Levels, ranges and means are values of the table. Warnings and parameters may quote some."""
    members = _MEMBERS.decode(description)
    features = msgspec.json.decode(members["features"], type=list[_Feature])
    warnings = msgspec.json.decode(members["warnings"], type=list[_Warning])
    params = msgspec.json.decode(members["params"])
    detail = "A key with the scope 'train' can read this warning."
    withheld = {
        "features": features,
        "warnings": [msgspec.structs.asdict(each) | {"detail": detail} for each in warnings],
        "params": {k: v for k, v in params.items() if not isinstance(v, list | dict)},
        "request": {},
    }
    return msgspec.json.encode({key: members[key] for key in _PUBLIC} | withheld)
