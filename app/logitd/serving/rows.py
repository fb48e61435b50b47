"""Predictions, from a request's text to the answer's bytes."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import msgspec

from logitd.errors import Refusal
from logitd.schemas.limits import Limits
from logitd.schemas.predictions import PredictOptions
from logitd.serving.checks import (
    check_nesting,
    decoded,
    refuse_unknown,
    split_flat_json,
    split_json,
    validate,
)
from logitd.serving.served import ServedModel
from logitd.serving.wording import shown

QUERY_OPTIONS = {f"_{name}": name for name in PredictOptions.model_fields}

_QUICK_FIGURES = 20_000
_QUICK_PARSED_SIZE = 2**15
_NO_OPTIONS = PredictOptions()
_OBJECTS = msgspec.json.Decoder(list[dict[str, Any]])
_ARRAYS = msgspec.json.Decoder(list[list[Any]])
_encode = msgspec.json.Encoder().encode


def query_row(pairs: Sequence[tuple[str, str]]) -> dict[str, str]:
    row = dict(pairs)
    if len(row) < len(pairs):
        seen: set[str] = set()
        for name, _ in pairs:
            if name in seen:
                detail = f"{shown(name)} is given more than once. For several rows, use POST."
                raise Refusal("invalid_parameter", detail)
            seen.add(name)
    return row


def answer_query(served: ServedModel, row: dict[str, str]) -> bytes:
    options = _query_options(served, row)
    return _encode(served.identity | served.predictor.one(row, options))


def _query_options(served: ServedModel, row: dict[str, str]) -> PredictOptions:
    given = {}
    for name in row.keys() - served.inputs:
        if name.startswith("_"):
            refuse_unknown([name], QUERY_OPTIONS)
            given[QUERY_OPTIONS[name]] = row[name]
        elif f"_{name}" in QUERY_OPTIONS:
            detail = f"The model has no feature '{name}'. The option is spelt '_{name}'."
            raise Refusal("unknown_parameter", detail)
    return validate(PredictOptions, given) if given else _NO_OPTIONS


class Rows(NamedTuple):
    items: list[Any]
    arrays: bool


def read_rows(
    served: ServedModel, body: bytes, table: dict[str, msgspec.Raw], limits: Limits
) -> Rows:
    if "y" in table or len(table) != 1:
        raise Refusal("invalid_parameter", "Send one of `rows` (objects) and `X` (arrays).")
    [(key, text)] = table.items()
    try:
        items = decoded(_ARRAYS.decode if key == "X" else partial(_decode_rows, served), text, key)
    except Refusal:
        split_json(body)  # Broken syntax is a fault of the whole body, and is worded so.
        raise
    check_row_count(len(items), limits)
    check_nesting(body, limits, siblings=len(items) or 1)
    return Rows(items, key == "X")


def answer_rows(served: ServedModel, rows: Rows, options: PredictOptions) -> bytes:
    score = served.predictor.many_arrays if rows.arrays else served.predictor.many
    return _encode(served.identity | {"predictions": score(rows.items, options)})


def answer_body(served: ServedModel, options: PredictOptions, limits: Limits, body: bytes) -> bytes:
    return answer_rows(served, read_rows(served, body, split_flat_json(body)[1], limits), options)


def is_quick(served: ServedModel, size: int, rows: int, explain: bool = False) -> bool:
    """Whether a body of `size` bytes is answered within a few milliseconds."""
    figures = len(served.model.classes) + explain * len(served.inputs)
    if rows > 1 and rows * figures > _QUICK_FIGURES:
        return False
    return size <= _QUICK_PARSED_SIZE or not served.parses_text


def _decode_rows(served: ServedModel, text: msgspec.Raw) -> list[Any]:
    for decoder in served.row_decoders:
        try:
            return decoder.decode(text)
        except msgspec.ValidationError:
            continue
    # A row is not as in training. The predictor knows what else a cell may be, or why not.
    return _OBJECTS.decode(text)


def check_row_count(rows: int, limits: Limits) -> None:
    if rows > limits.max_predict_rows:
        detail = (
            f"The request has {rows:,} rows; the limit is {limits.max_predict_rows:,} "
            "(LOGITD_MAX_PREDICT_ROWS). Split it, or send the rows as a file."
        )
        raise Refusal("too_large", detail)
