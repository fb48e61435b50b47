import json
import os
import random
import time

import msgspec
import pytest

from logitd.errors import Refusal
from logitd.exports.document import export_document, import_document
from logitd.model.describe import coefficient_table
from logitd.model.storage import dump_model, load_model
from logitd.schemas.limits import Limits
from logitd.schemas.predictions import PredictOptions
from tests.model.building import mixed_model, strange_rows
from tests.support.predicting import Predictor
from tests.support.training import fit, noisy_table

# FUZZ_SECONDS=600 goes on past these cases for ten minutes.
FUZZ_CASES = 300
FUZZ_SECONDS = float(os.environ.get("FUZZ_SECONDS", 0))
ODD_VALUES = [
    *(None, True, 0, -1, 1, 2, 99, 0.5, 1e299, -1e299, 1.7e308, 5e-324, 2**64, 10**400),
    *("", "x", "NaN", "numeric", "date", "age", "\ud800", "\x00", float("nan"), float("inf")),
    *([], [[]], [0], [[0]], [[[0]]], [None], ["x"], {}, {"x": []}),
]


@pytest.fixture(scope="module")
def trained():
    return fit(noisy_table(60), penalty="none")


def test_an_export_imports_again(trained):
    data = export_document(trained.model, trained.report)
    model, report = import_document(data, Limits())
    assert report.model_dump() == trained.report.model_dump()
    assert export_document(model, report) == data
    assert dump_model(load_model(data)) == dump_model(trained.model)


def test_the_summary_is_made_to_agree_with_the_model(trained):
    document = json.loads(export_document(trained.model, trained.report))
    document["model"]["threshold"] = 0.25
    document["report"]["summary"]["classes"] = ["other"]
    summary = import_document(json.dumps(document).encode(), Limits())[1].summary
    assert (summary.threshold, summary.classes) == (0.25, ["0", "1"])


def test_a_model_past_a_limit_is_refused(trained):
    data = export_document(trained.model, trained.report)
    import_document(data, Limits(max_terms=4))
    with pytest.raises(Refusal, match="LOGITD_MAX_TERMS"):
        import_document(data, Limits(max_terms=3))


def test_a_report_must_be_there_and_finite(trained):
    document = json.loads(export_document(trained.model, trained.report))
    document["report"]["summary"]["fit"]["seconds"] = "HUGE"
    for data in (
        dump_model(trained.model),
        json.dumps(document).replace('"HUGE"', "1e999").encode(),
    ):
        with pytest.raises(Refusal, match="report"):
            import_document(data, Limits())


def damaged(data, rng):
    if rng.random() < 0.1:
        start = rng.randrange(len(data))
        return data[:start] + rng.randbytes(rng.randrange(3)) + data[start + rng.randrange(9) :]
    document = json.loads(data)
    holder, key = document, rng.choice(["model"] * 6 + list(document))
    while isinstance(holder[key], dict | list) and holder[key] and rng.random() < 0.93:
        holder = holder[key]
        keys = list(holder) if isinstance(holder, dict) else range(len(holder))
        key = "encoder" if "encoder" in keys and rng.random() < 0.6 else rng.choice(keys)
    if rng.random() < 0.15:
        del holder[key]
    else:
        holder[key] = rng.choice(ODD_VALUES)
    return json.dumps(document).encode()


def use(model, report, rows):
    """All that the service does with a stored model must work, and give finite numbers."""
    model = import_document(export_document(model, report), Limits())[0]
    predictor = Predictor(model)
    answers = [coefficient_table(model), report.model_dump(), predictor.one(rows[0])]
    answers += predictor.many(rows, PredictOptions(explain=True, interval=True))
    json.dumps(answers, allow_nan=False)
    msgspec.json.encode(answers)
    for row_type in predictor.row_types:
        msgspec.json.Decoder(list[row_type])


@pytest.mark.timeout(FUZZ_SECONDS + 120)
def test_a_damaged_export_is_refused_or_works(trained):
    models = [mixed_model(penalty="none", degree=2), mixed_model(3)]
    exports = [export_document(model, trained.report) for model in models]
    rng, rows, end = random.Random(0), strange_rows(10), time.monotonic() + FUZZ_SECONDS
    outcomes = []
    while len(outcomes) < FUZZ_CASES or time.monotonic() < end:
        try:
            use(*import_document(damaged(rng.choice(exports), rng), Limits()), rows)
            outcomes.append("used")
        except Refusal as refusal:
            outcomes.append(refusal.problem().model_dump_json() and refusal.code)
    assert {"used", "invalid_model"} <= set(outcomes)


def test_an_import_shows_the_threshold_that_class_weights_moved():
    trained = fit(noisy_table(intercept=-2), class_weight="balanced")
    _, report = import_document(export_document(trained.model, trained.report), Limits())
    assert report.summary.threshold == trained.report.summary.threshold < 0.3
