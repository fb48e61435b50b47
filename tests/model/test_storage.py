import json
import pickle

import numpy as np
import pytest
from msgspec.structs import replace

from logitd.errors import Refusal
from logitd.model.describe import coefficient_table
from logitd.model.storage import FORMAT_VERSION, dump_model, load_model
from logitd.schemas.predictions import PredictOptions
from tests.model.building import BANDS, CURVES, TERMS, mixed_model, strange_rows
from tests.support.predicting import Predictor


@pytest.mark.parametrize(
    "shape", [{}, {"penalty": "none", "degree": 2}, {"classes": 4}, TERMS, BANDS, CURVES]
)
def test_a_stored_model_answers_bit_for_bit(shape):
    model, rows = mixed_model(**shape), strange_rows(60)
    options = PredictOptions(explain=True, interval=True)
    answers = Predictor(model).many(rows, options)
    for copy in (load_model(dump_model(model)), pickle.loads(pickle.dumps(model))):
        assert dump_model(copy) == dump_model(model)
        assert Predictor(copy).many(rows, options) == answers
        assert coefficient_table(copy) == coefficient_table(model)


def test_awkward_numbers_survive():
    model = mixed_model()
    numbers = np.resize([5e-324, -0.0, 0.1 + 0.2, 1e299, 2.0**63], model.coefficients.shape)
    copy = load_model(dump_model(replace(model, coefficients=numbers)))
    assert copy.coefficients.tobytes() == numbers.tobytes()


def test_a_newer_version_is_refused_by_name():
    newer = {"format": "logitd-model", "format_version": FORMAT_VERSION + 1, "model": "anything"}
    with pytest.raises(Refusal, match=f"format version {FORMAT_VERSION + 1}") as caught:
        load_model(json.dumps(newer).encode())
    assert caught.value.code == "newer_version"


@pytest.mark.parametrize(
    "data",
    [b"", b"[]", b"{}", b'{"a":' + b"[" * 100_000, b'{"format":"\xff"}', pickle.dumps({"a": 1})],
    ids=range(6),
)
def test_what_is_no_model_is_refused(data):
    with pytest.raises(Refusal) as caught:
        load_model(data)
    assert caught.value.code == "invalid_model"


@pytest.mark.parametrize(
    ("path", "value", "fault"),
    [
        (["coefficients"], [[1.0]], "shape"),
        (["coefficients", 0, 0], None, "not finite"),
        (["intercept"], ["1"], "array of numbers"),
        (["classes"], ["yes", "yes"], "different classes"),
        (["threshold"], 2, "threshold"),
        (["encoder", "features", 0, "kind"], "code", "kind"),
        (["encoder", "features", 1, "levels", 0], "LIMA", "twice"),
        (["encoder", "features", 1, "reference"], 99, "reference"),
        (["encoder", "terms", -1, "factors", 0, "column"], "city", "does not suit"),
        (["encoder", "terms", 0, "factors", 0, "variable"], 2, "does not suit"),
        (["encoder", "terms", 0, "factors"], [], "no factor"),
        (["inference", "factor"], [[1.0]], "factor"),
    ],
)
def test_a_model_that_contradicts_itself_is_refused(path, value, fault):
    document = json.loads(dump_model(mixed_model(penalty="none", degree=2)))
    holder = document["model"]
    for step in path[:-1]:
        holder = holder[step]
    holder[path[-1]] = value
    with pytest.raises(Refusal, match=fault):
        load_model(json.dumps(document).encode())


def test_a_broken_document_of_format_1_is_refused():
    document = json.loads(dump_model(mixed_model())) | {"format_version": 1}
    with pytest.raises(Refusal, match="does not follow format 1"):
        load_model(json.dumps(document).encode())
