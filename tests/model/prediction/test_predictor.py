import math

import msgspec
import numpy as np
import pytest
from msgspec.structs import replace
from scipy.special import expit, logit, softmax

from logitd.errors import Refusal
from logitd.model.columns.reading import frame_of_cells
from logitd.model.prediction.predictor import FEW_ROWS
from logitd.model.prediction.reasons import MOST_WORDS
from logitd.schemas.predictions import Prediction, PredictOptions
from tests.model.building import (
    BANDS,
    CURVES,
    MIXED,
    TERMS,
    encoder_of,
    mixed_columns,
    mixed_model,
    model_of,
    rows_of,
    spec,
    strange_rows,
)
from tests.support.predicting import Predictor

EVERYTHING = PredictOptions(explain=True, interval=True)
# In these, the score grows with `age` for ever.
UNBOUNDED = [
    {},
    {"penalty": "none"},
    {"degree": 3},
    {"classes": 3},
    {"classes": 11, "degree": 2, "penalty": "none"},
    TERMS | {"penalty": "none"},
]
SHAPES = [*UNBOUNDED, BANDS | {"classes": 3}, CURVES, CURVES | {"classes": 3}]


def one_column(kind, cells, **spelling):
    return Predictor(model_of(encoder_of({"x": cells}, [spec("x", kind, **spelling)])))


def both_ways(predictor, cells):
    """The answers for single cells, having checked that a batch of them all agrees."""
    rows = [{"x": cell} for cell in cells]
    alone = [predictor.many([row])[0] for row in rows]
    assert predictor.many(rows * (FEW_ROWS + 1))[: len(rows)] == alone
    return alone


def codes(prediction):
    return [(notice["code"], *notice["columns"]) for notice in prediction.get("warnings", [])]


@pytest.mark.parametrize("shape", SHAPES)
def test_a_row_gets_the_same_bits_alone_and_in_any_batch(shape):
    predictor, rows = Predictor(mixed_model(**shape)), strange_rows(120)
    together = predictor.many(rows)
    assert [predictor.one(row) for row in rows] == [{"warnings": []} | p for p in together]
    assert predictor.many(rows[::-1])[::-1] == together
    assert predictor.many_arrays([list(row.values()) for row in rows]) == together
    typed = msgspec.json.decode(msgspec.json.encode(rows), type=list[predictor.row_types[-1]])
    assert predictor.many(typed) == together
    as_query = [{k: "" if v is None else str(v) for k, v in row.items()} for row in rows]
    assert predictor.many(as_query) == together
    assert [predictor.many([row])[0] for row in as_query] == together

    labels, shares, *_ = predictor.by_column(
        {name: [row[name] for row in rows] for name in rows[0]}
    )
    assert labels == [p["label"] for p in together]
    assert shares.tolist() == [list(p["probabilities"].values()) for p in together]

    full = predictor.many(rows, EVERYTHING)
    assert [predictor.many([row], EVERYTHING)[0] for row in rows[:12]] == full[:12]
    assert [p["probabilities"] for p in full] == [p["probabilities"] for p in together]
    for prediction in full:
        Prediction.model_validate(prediction)


@pytest.mark.parametrize("shape", SHAPES)
def test_probabilities_are_those_of_the_design_matrix(shape):
    model, columns = mixed_model(**shape), mixed_columns(300)
    design = model.encoder.from_matrix_order(
        model.encoder.encode(frame_of_cells(columns, MIXED)).to_dense()
    )
    scores = design @ model.coefficients.T + model.intercept
    expected = softmax(scores, axis=1) if scores.shape[1] > 1 else expit(scores * [-1, 1])
    labels, shares, *_ = Predictor(model).by_column(columns)
    np.testing.assert_allclose(shares, expected, rtol=1e-11)
    assert labels == [model.classes[index] for index in expected.argmax(axis=1)]


@pytest.mark.parametrize(("classes", "degree"), [(2, 1), (10, 1), (2, 2)])
def test_a_wide_row_of_numbers_gets_the_bits_of_its_batch(classes, degree):
    values = np.random.default_rng(0).normal(size=(70, 200))
    columns = {f"x{index}": column.tolist() for index, column in enumerate(values)}
    columns["x3"][0], columns["x4"][101], columns["x5"][102], columns["x6"][103] = (
        None,
        None,
        "1",
        2,
    )
    seen = {name: cells[:100] for name, cells in columns.items()}
    encoder = encoder_of(seen, [spec(name, "numeric") for name in columns], degree=degree)
    predictor, rows = Predictor(model_of(encoder, classes)), rows_of(columns)
    assert [predictor.many([row])[0] for row in rows] == predictor.many(rows)
    for cell in (math.nan, math.inf, 10**400, True):
        with pytest.raises(Refusal) as caught:
            predictor.one(rows[1] | {"x9": cell})
        assert caught.value.column == "x9"


def test_training_rows_get_no_warnings():
    predictions = Predictor(mixed_model()).many(rows_of(mixed_columns(300)))
    assert not any("warnings" in prediction for prediction in predictions)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"city": "Atlantis"}, [("unseen_level", "city")]),
        ({"age": 500, "rank": 9}, [("out_of_range", "age"), ("unseen_level", "rank")]),
        ({"joined": "2040-01-01"}, [("out_of_range", "joined")]),
        ({"joined": "2024-06-01"}, []),
        ({"age": None, "city": "", "joined": None}, []),
        ({"note": "", "income": None}, [("imputed", "note"), ("imputed", "income")]),
        ({"member": None}, [("imputed", "member")]),
    ],
)
def test_warnings(change, expected):
    row = rows_of(mixed_columns(300))[0] | change
    assert codes(Predictor(mixed_model()).one(row)) == expected


@pytest.mark.parametrize("penalty", ["l2", "none"])
def test_an_unseen_level_scores_as_the_training_average(penalty):
    cells = ["a", "a", "a", "b", "c", "c"]
    model = model_of(encoder_of({"x": cells}, [spec("x", "categorical")], penalty=penalty))
    *seen, unseen, absent = (
        logit(p["probabilities"]["yes"]) for p in both_ways(Predictor(model), [*cells, "z", None])
    )
    assert unseen == absent == pytest.approx(np.mean(seen))


def test_huge_features_give_finite_probabilities():
    encoder = encoder_of({"x": [0, 1, 2]}, [spec("x", "numeric")])
    for classes, coefficients in [(3, [[5.0], [-3], [1]]), (2, [[5.0]])]:
        model = model_of(encoder, classes, coefficients=np.array(coefficients))
        for prediction in both_ways(Predictor(model), [1e6, -1e6, 1e250]):
            assert math.fsum(prediction["probabilities"].values()) == 1


@pytest.mark.parametrize("shape", UNBOUNDED)
def test_a_score_that_overflows_is_refused(shape):
    rows = strange_rows(10)
    rows[8]["age"] = 1.7e308
    with pytest.raises(Refusal, match="overflows") as caught:
        Predictor(mixed_model(**shape)).many(rows)
    assert caught.value.row == 9


def test_a_number_is_one_level_however_it_is_written():
    predictor = one_column("categorical", [1, 2, 2], numeric=True)
    first, *others, two, true = both_ways(predictor, [1, 1.0, "1", "1.0", " 1", 2, True])
    assert others == [first] * 4
    assert first != two
    assert (codes(first), codes(true)) == ([], [("unseen_level", "x")])


def test_leading_zeros_keep_levels_apart():
    padded, plain, number = both_ways(one_column("categorical", ["01", "1", "2"]), ["01", "1", 1])
    assert padded != plain == number
    assert codes(padded) == []


def test_booleans_agree_and_maybe_is_not_true():
    predictor = one_column("categorical", ["Yes", "No", "No"], boolean=True)
    no, *others, yes, maybe = both_ways(predictor, [False, "FALSE", 0, "no", True, "maybe"])
    assert others == [no] * 3
    assert no != yes
    assert maybe["probabilities"] != yes["probabilities"]
    assert codes(maybe) == [("unseen_level", "x")]


def test_keys_match_by_name():
    predictor, rows = Predictor(mixed_model()), strange_rows(50)
    assert predictor.one(dict(reversed(rows[0].items())) | {"extra": []}) == predictor.one(rows[0])
    rows[40]["incme"] = rows[40].pop("income")
    for call, row in [(lambda: predictor.one(rows[40]), None), (lambda: predictor.many(rows), 41)]:
        with pytest.raises(Refusal, match=r"'incme'\. Did you mean 'income'") as caught:
            call()
        refusal = caught.value
        assert (refusal.code, refusal.column, refusal.row) == ("missing_feature", "income", row)


@pytest.mark.parametrize("count", [3, 60])
@pytest.mark.parametrize(
    ("name", "cell"),
    [
        *(("age", c) for c in ("NaN", "Infinity", "1e999", math.nan, 10**400, "old", True, [1])),
        *(("city", cell) for cell in ([1], {}, math.inf)),
        *(("joined", cell) for cell in ("2025-02-30", 5, [])),
        ("note", {"a": 1}),
    ],
    ids=lambda value: str(value)[:10],
)
def test_a_bad_cell_is_refused_with_its_place(name, cell, count):
    rows = rows_of(mixed_columns(count))
    rows[1][name] = cell
    with pytest.raises(Refusal) as caught:
        Predictor(mixed_model()).many(rows)
    assert (caught.value.code, caught.value.row, caught.value.column) == ("invalid_cell", 2, name)


def test_a_numeric_marker_of_missing_is_missing_in_any_form():
    predictor = one_column("numeric", [1, 2, None], na_values=("-999",))
    first, *others = both_ways(predictor, [None, -999, -999.0, "-999.0"])
    assert others == [first] * 3


def test_arrays_must_have_every_feature():
    with pytest.raises(Refusal, match="Row 2 of `X` has 2 values, and the model takes 1: x"):
        one_column("numeric", [1, 2]).many_arrays([[1], [1, 2]])


def test_no_rows():
    predictor = Predictor(mixed_model(degree=2))
    assert predictor.many([]) == predictor.many([], EVERYTHING) == []
    labels, shares, *_ = predictor.by_column({spec.name: [] for spec in MIXED})
    assert (labels, shares.shape) == ([], (0, 2))


def test_the_first_row_type_takes_only_trainings_spellings():
    predictor, rows = Predictor(mixed_model()), rows_of(mixed_columns(100))
    decode = msgspec.json.Decoder(list[predictor.row_types[0]]).decode
    assert predictor.many(decode(msgspec.json.encode(rows))) == predictor.many(rows)
    with pytest.raises(msgspec.ValidationError):
        decode(msgspec.json.encode([rows[0] | {"city": "OSLO"}]))


def test_names_with_quotes_go_through_dictionaries():
    name = 'a "b"\\'
    predictor = Predictor(model_of(encoder_of({name: [1, 2]}, [spec(name, "numeric")])))
    assert predictor.row_types == ()
    assert predictor.many([{name: 1}]) == predictor.many_arrays([[1]])


@pytest.mark.parametrize("count", [10, 200])
def test_thresholds_and_the_shift_move_labels_alone(count):
    model, rows = mixed_model(), strange_rows(count)
    shares = [p["probabilities"]["yes"] for p in Predictor(model).many(rows)]
    middle = sorted(shares)[count // 2]
    shifted = replace(model, decision_shift=np.array([1e-9 - logit(middle)]))
    for predictions in (
        Predictor(replace(model, threshold=middle)).many(rows),
        Predictor(model).many(rows, PredictOptions(threshold=middle)),
        Predictor(shifted).many(rows),
        Predictor(shifted).many(rows, PredictOptions(threshold=middle)),
    ):
        assert [p["probabilities"]["yes"] for p in predictions] == shares
        assert [p["label"] == "yes" for p in predictions] == [share >= middle for share in shares]


def test_a_threshold_needs_two_classes():
    with pytest.raises(Refusal, match="two classes"):
        Predictor(mixed_model(3)).one(strange_rows(8)[0], PredictOptions(threshold=0.3))


@pytest.mark.parametrize("shape", SHAPES)
def test_explanations_sum_to_the_score(shape):
    model, rows = mixed_model(**shape), strange_rows(40)
    scores = model.scores(frame_of_cells({n: [r[n] for r in rows] for n in rows[0]}, MIXED))
    for prediction, score in zip(Predictor(model).many(rows, EVERYTHING), scores.T, strict=True):
        base, contributions, words = prediction["explanation"].values()
        sizes = list(map(abs, words["note"].values()))
        assert sizes == sorted(sizes, reverse=True)
        if len(sizes) < MOST_WORDS:
            assert sum(words["note"].values()) == pytest.approx(contributions["note"])
        assert list(contributions) == list(rows[0])
        own = score[model.classes.index(prediction["label"]) if len(score) > 1 else 0]
        assert base + sum(contributions.values()) == pytest.approx(own, abs=1e-10)


def test_contributions_average_to_zero_over_the_training_rows():
    predictions = Predictor(mixed_model()).many(rows_of(mixed_columns(300)), EVERYTHING)
    for name in ("age", "city", "income", "joined"):
        parts = [prediction["explanation"]["contributions"][name] for prediction in predictions]
        assert np.mean(parts) == pytest.approx(0, abs=1e-9)
        assert np.std(parts) > 1e-3


def test_intervals_follow_the_covariance():
    model, columns = mixed_model(penalty="none"), mixed_columns(300)
    frame, factor = frame_of_cells(columns, MIXED), model.inference.factor
    design = model.encoder.from_matrix_order(model.encoder.encode(frame).to_dense())
    design = np.column_stack([np.ones(300), design])
    errors = np.sqrt(np.diag(design @ (factor @ factor.T) @ design.T))
    expected = expit(model.scores(frame).T + np.outer(errors, [-1.959964, 1.959964]))
    predictions = Predictor(model).many(rows_of(columns), EVERYTHING)
    np.testing.assert_allclose([p["interval"] for p in predictions], expected, rtol=1e-6)


@pytest.mark.parametrize(("classes", "reason"), [(2, "penalized"), (3, "more classes")])
def test_an_invalid_interval_is_null_with_the_reason(classes, reason):
    row = rows_of(mixed_columns(300))[0]
    prediction = Predictor(mixed_model(classes)).one(row, EVERYTHING)
    assert prediction["interval"] is None
    assert codes(prediction) == [("no_interval",)]
    assert reason in prediction["warnings"][0]["detail"]


def test_an_offset_is_added_and_required():
    model, rows = mixed_model(), strange_rows(50)
    predictor = Predictor(replace(model, offset=spec("exposure", "numeric")))
    moved = [row | {"exposure": 0.75} for row in rows]
    assert [predictor.many([row])[0] for row in moved] == predictor.many(moved)
    plain, offset = Predictor(model).one(rows[0]), predictor.one(moved[0], EVERYTHING)
    assert logit(offset["probabilities"]["yes"]) == pytest.approx(
        logit(plain["probabilities"]["yes"]) + 0.75
    )
    assert offset["explanation"]["contributions"]["exposure"] == 0.75
    for row in (rows[0], rows[0] | {"exposure": None}):
        with pytest.raises(Refusal) as caught:
            predictor.one(row)
        assert caught.value.column == "exposure"


def test_an_answer_too_large_for_json_is_refused():
    model = model_of(encoder_of({"x": [1, 2]}, [spec("x", "numeric")]), 1_000)
    with pytest.raises(Refusal, match="as a file"):
        Predictor(model).many_arrays([[1]] * 10_001)
