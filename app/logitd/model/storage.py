"""A model as versioned JSON. Numbers come back bit for bit, and nothing in it is ever run."""

from typing import Any, TypeVar

import msgspec
import numpy as np

from logitd.errors import Refusal
from logitd.model.model import Model
from logitd.model.upgrade import upgrade
from logitd.schemas.datasets import CellFormat

FORMAT = "logitd-model"
FORMAT_VERSION = 2

Shape = TypeVar("Shape")


class _Header(msgspec.Struct):
    format: str
    format_version: int


class _Stored(msgspec.Struct):
    model: Model


class _Outline(msgspec.Struct):
    model: dict[str, Any]


def dump_model(model: Model, **beside: Any) -> bytes:
    """`beside` is stored next to the model, and `load_model` passes over it."""
    document = {"format": FORMAT, "format_version": FORMAT_VERSION, "model": model, **beside}
    return msgspec.json.encode(document, enc_hook=_plain)


def load_model(data: bytes) -> Model:
    header = decode(data, _Header)
    if header.format != FORMAT or header.format_version < 1:
        raise invalid_model(f"`format` must be '{FORMAT}', with a `format_version` from 1")
    if header.format_version > FORMAT_VERSION:
        detail = (
            f"A newer logitd stored this model, in format version {header.format_version}; this "
            f"one reads up to version {FORMAT_VERSION}. Upgrade logitd to use it."
        )
        raise Refusal("newer_version", detail)
    return decode(_upgraded(data) if header.format_version == 1 else data, _Stored).model


def _upgraded(data: bytes) -> bytes:
    model = decode(data, _Outline).model
    try:
        upgrade(model)
        return msgspec.json.encode({"model": model})
    except (AttributeError, LookupError, RecursionError, TypeError) as error:
        raise invalid_model(f"it does not follow format 1 ({error!r})") from None


def decode(data: bytes, shape: type[Shape]) -> Shape:
    try:
        return msgspec.json.decode(data, type=shape, dec_hook=_typed)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise invalid_model(str(error)) from None


def invalid_model(fault: str) -> Refusal:
    detail = f"This is not a logitd model: {fault[:300]}. Send a model's JSON export, unchanged."
    return Refusal("invalid_model", detail)


def _plain(value: Any) -> Any:
    # NaN, which marks an estimate with no inference, is written as null.
    return vars(value) if isinstance(value, CellFormat) else value.tolist()


def _typed(shape: type, value: Any) -> Any:
    if shape is CellFormat:
        return CellFormat.model_validate(value)
    nested = isinstance(value, list) and bool(value) and isinstance(value[0], list)
    rows = list[list[float | None]] if nested else list[float | None]
    try:
        return np.array(msgspec.convert(value, rows), np.float64)
    except (msgspec.ValidationError, OverflowError):
        raise ValueError("expected an array of numbers") from None
