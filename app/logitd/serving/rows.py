"""Rows to score that come as a query or as JSON."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any

import msgspec

from logitd.errors import Refusal
from logitd.model.drift.tally import Tally
from logitd.schemas.limits import Limits
from logitd.schemas.predictions import PredictOptions, PredictRequest
from logitd.serving.checks import (
    check_nesting,
    check_row_count,
    count_brackets,
    decoded,
    refuse_unknown,
    split_json,
    validate,
)
from logitd.serving.served import ServedModel
from logitd.serving.wording import shown

QUERY_OPTIONS = {f"_{name}": name for name in PredictOptions.model_fields}

_NO_OPTIONS = PredictOptions()
_OBJECTS = msgspec.json.Decoder(list[dict[str, Any]])
_ARRAYS = msgspec.json.Decoder(list[list[Any]])
_encode = msgspec.json.Encoder().encode


class QueryRow:
    """With `names_model`, the parameter `model` is the reference, and not a feature."""

    def __init__(self, pairs: Sequence[tuple[str, str]], names_model: bool) -> None:
        self._row = dict(pairs)
        if len(self._row) < len(pairs):
            [(name, _)] = Counter(name for name, _ in pairs).most_common(1)
            detail = f"{shown(name)} is given more than once. For several rows, use POST."
            raise Refusal("invalid_parameter", detail)
        self.model = self._row.pop("model", None) if names_model else None

    def is_quick(self, served: ServedModel) -> bool:
        return True

    def answer(self, served: ServedModel, tally: Tally) -> bytes:
        if self.model is not None and "model" in served.inputs:
            detail = "The model has a feature named 'model'. Call /models/{ref}/predict instead."
            raise Refusal("missing_feature", detail, column="model")
        prediction = served.predictor.one(self._row, self._options(served), tally)
        return _encode(served.identity | prediction)

    def _options(self, served: ServedModel) -> PredictOptions:
        given = {}
        for name in self._row.keys() - served.inputs:
            if name.startswith("_"):
                refuse_unknown([name], QUERY_OPTIONS)
                given[QUERY_OPTIONS[name]] = self._row[name]
            elif f"_{name}" in QUERY_OPTIONS:
                detail = f"The model has no feature '{name}'. The option is spelt '_{name}'."
                raise Refusal("unknown_parameter", detail)
        return validate(PredictOptions, given) if given else _NO_OPTIONS


class JsonRows:
    """`rows` or `X` stays undecoded until the model is known, which says what to decode it to."""

    def __init__(self, query: dict[str, Any], limits: Limits, body: bytes) -> None:
        fields, self._table = split_json(body)
        given = query | fields
        self.model = given.pop("model") if isinstance(given.get("model"), str) else None
        self._options = validate(PredictRequest, given) if given else _NO_OPTIONS
        self._limits = limits
        self._body = body
        self._brackets = count_brackets(body)

    def is_quick(self, served: ServedModel) -> bool:
        most_rows = self._brackets - 2  # The body and its table open with one each.
        return served.is_quick(len(self._body), most_rows, self._options.by_feature)

    def answer(self, served: ServedModel, tally: Tally) -> bytes:
        if "y" in self._table or len(self._table) != 1:
            raise Refusal("invalid_parameter", "Send one of `rows` (objects) and `X` (arrays).")
        [(key, text)] = self._table.items()
        rows = decoded(_ARRAYS.decode if key == "X" else partial(_decode_rows, served), text, key)
        check_row_count(len(rows), self._limits)
        check_nesting(self._body, self._brackets, self._limits, siblings=len(rows) or 1)
        predict = served.predictor.many_arrays if key == "X" else served.predictor.many
        return _encode(served.identity | {"predictions": predict(rows, self._options, tally)})


def _decode_rows(served: ServedModel, text: msgspec.Raw) -> list[Any]:
    for decoder in served.row_decoders:
        try:
            return decoder.decode(text)
        except msgspec.ValidationError:
            continue
    # A row is not as in training. The predictor knows what else a cell may be, or why not.
    return _OBJECTS.decode(text)
