"""Structs that stand for JSON objects, and are twice as quick to make as dictionaries."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import msgspec

_ESCAPED_IN_JSON = re.compile(r'["\\\x00-\x1f]')


class PredictionRecord(msgspec.Struct, gc=False, omit_defaults=True):
    """Written as `schemas.predictions.Prediction`."""

    label: str
    probabilities: Any
    warnings: list[dict[str, Any]] | None = None
    explanation: dict[str, Any] | None = None
    interval: list[float] | msgspec.UnsetType | None = msgspec.UNSET
    points: int | None = None
    reasons: list[str] | None = None


def record_type(types: Mapping[str, Any]) -> type[msgspec.Struct] | None:
    """With these members, unless msgspec cannot take one of their names."""
    if any(map(_ESCAPED_IN_JSON.search, types)):
        return None
    names = {f"f{index}": name for index, name in enumerate(types)}
    fields = [(field, types[name]) for field, name in names.items()]
    return msgspec.defstruct("Record", fields, rename=names, gc=False)


def record_maker(names: Sequence[str]) -> Callable[..., Any]:
    """It takes a number for each name."""
    record = record_type(dict.fromkeys(names, float))
    return record or (lambda *numbers: dict(zip(names, numbers, strict=True)))
