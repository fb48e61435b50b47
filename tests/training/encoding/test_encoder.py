import tracemalloc

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.preprocessing import PolynomialFeatures

from logitd.errors import Refusal
from logitd.model.columns.levels import natural_key
from logitd.model.columns.reading import frame_of_cells, read_frame
from logitd.schemas.limits import Limits
from logitd.schemas.params import TrainParams
from logitd.training.encoding.products import check_degree
from logitd.training.encoding.references import check_reference_levels
from tests.model.building import (
    MIXED,
    encoder_of,
    encoder_of_parts,
    mixed_columns,
    spec,
    text_batch,
)

NUMBER, CATEGORY, DATE = spec("x", "numeric"), spec("c", "categorical"), spec("d", "date")


def names(encoder):
    return [term.name for term in encoder.regressors]


def design(encoder, columns):
    return encoder.from_matrix_order(
        encoder.encode(frame_of_cells(columns, encoder.specs)).to_dense()
    )


def assert_same(encoder, other):
    columns = mixed_columns(60, seed=5)
    assert encoder.regressors == other.regressors
    np.testing.assert_allclose(design(encoder, columns), design(other, columns), atol=1e-9)
    columns["city"][0] = "unseen"
    frame, ones = frame_of_cells(columns, MIXED), np.ones((1, encoder.width))
    np.testing.assert_allclose(*(e.scores(frame, ones, ones[:, 0]) for e in (encoder, other)))


def test_a_missing_number_is_the_mean_and_a_term_of_its_own():
    columns = {"x": [1, None, 5]}
    encoder = encoder_of(columns, [NUMBER])
    assert names(encoder) == ["x", "x (missing)"]
    assert design(encoder, columns).tolist() == [[1, 0], [3, 1], [5, 0]]
    assert encoder.standardized.tolist() == [True, False]


def test_a_constant_column_stays_constant_when_its_gaps_are_filled():
    columns = {"x": [14.62] * 997 + [None]}
    assert set(design(encoder_of(columns, [NUMBER]), columns)[:, 0]) == {14.62}


@pytest.mark.parametrize("penalty", ["l2", "none"])
def test_columns_with_no_values_encode(penalty):
    columns = {spec.name: [None] * 3 for spec in MIXED}
    encoder = encoder_of(columns, MIXED, penalty=penalty)
    assert np.isfinite(design(encoder, mixed_columns(20))).all()


def test_levels_merge_by_case_and_take_the_commonest_spelling():
    columns = {"c": ["b10", "yes", "Yes", "Yes\t", "b9", None]}
    encoder = encoder_of(columns, [CATEGORY])
    assert names(encoder) == ["c=b9", "c=b10", "c=Yes", "c=(missing)"]
    assert design(encoder, columns).argmax(axis=1).tolist() == [1, 2, 2, 2, 0, 3]


def test_natural_order():
    ordered = ["-10", "-2.5", "1", "2", "10", "1e+20", "2nd", "9" * 5000 + "x", "a02", "A10", "b"]
    assert sorted(set(ordered), key=natural_key) == ordered


@pytest.mark.parametrize(
    ("params", "expected"),
    [
        ({}, "c=1 c=2 c=3 e=u e=v"),
        ({"penalty": "none"}, "c=2 c=3 e=v"),
        ({"alpha": 0}, "c=2 c=3 e=v"),
        ({"penalty": "firth", "reference_levels": {"c": 2.0, "e": "V"}}, "c=1 c=3 e=u"),
        ({"penalty": "none", "fit_intercept": False}, "c=1 c=2 c=3 e=v"),
    ],
)
def test_unpenalized_fits_leave_out_the_reference_level(params, expected):
    columns = {"c": [3, 1, 2], "e": ["v", "u", "u"]}
    encoder = encoder_of(columns, [CATEGORY, spec("e", "categorical")], **params)
    check_reference_levels(encoder, TrainParams(**params))
    assert names(encoder) == expected.split()
    for term, column in zip(names(encoder), design(encoder, columns).T, strict=True):
        name, level = term.split("=")
        assert column.tolist() == [str(cell) == level for cell in columns[name]]


def test_a_wrong_reference_level_is_refused():
    columns, levels = {"c": ["Oslo", "Lima"], "x": [1, 2]}, {"c": "lime"}
    encoder = encoder_of(columns, [CATEGORY, NUMBER], reference_levels=levels)
    with pytest.raises(Refusal, match="Did you mean 'Lima'"):
        check_reference_levels(encoder, TrainParams(reference_levels=levels))


def test_many_levels_stay_integer_codes():
    columns = {"c": [f"shop {index % 50_000}" for index in range(60_000)]}
    encoder = encoder_of(columns, [CATEGORY])
    matrix = encoder.encode(frame_of_cells(columns, [CATEGORY]))
    assert (matrix.width, matrix.entries) == (50_000, 60_000)
    assert matrix.codes[0].tolist() == [index % 50_000 for index in range(60_000)]


def test_too_many_terms_are_refused_by_column():
    columns = {"x": [1] * 11, "c": list("abcdefghijk")}
    with pytest.raises(Refusal, match=r"12 terms.*'c' alone makes 11"):
        encoder_of(columns, [NUMBER, CATEGORY], limits=Limits(max_terms=11))


@pytest.mark.parametrize(("size", "degree"), [(1.7e308, 1), (1e40, 4)])
def test_numbers_that_would_overflow_are_refused(size, degree):
    with pytest.raises(Refusal, match="Rescale"):
        encoder_of({"x": [size, size, -size, 1]}, [NUMBER], degree=degree)


@pytest.mark.parametrize("degree", [2, 3, 4])
def test_polynomial_terms_are_scikit_learns(degree):
    values = np.random.default_rng(0).normal(size=(9_000, 3))
    columns = {f"x{index}": column.tolist() for index, column in enumerate(values.T)}
    encoder = encoder_of(columns, [spec(name, "numeric") for name in columns], degree=degree)
    reference = PolynomialFeatures(degree, include_bias=False).fit(values)
    assert names(encoder) == [n.replace(" ", "*") for n in reference.get_feature_names_out()]
    np.testing.assert_allclose(design(encoder, columns), reference.transform(values), rtol=1e-14)
    assert encoder.standardized.all()


def test_a_zero_one_column_has_products_but_no_powers():
    columns = {"x": [1, 2, None, 3], "c": list("abab"), "f": [0, 1, 1, 0]}
    encoder = encoder_of(columns, [NUMBER, CATEGORY, spec("f", "numeric")], degree=2)
    assert names(encoder) == ["x", "x (missing)", "c=a", "c=b", "f", "x^2", "x*f"]
    assert design(encoder, columns)[2].tolist() == [2, 1, 1, 0, 1, 4, 2]
    assert encoder.standardized.tolist() == [True, False, True, True, True, False, False]
    terms = np.arange(encoder.width)
    assert encoder.from_matrix_order(encoder.to_matrix_order(terms)).tolist() == terms.tolist()


def test_too_high_a_degree_is_refused_with_the_count():
    check_degree(99, 2, Limits())
    with pytest.raises(Refusal, match="would add 316,200 terms"):
        check_degree(50, 4, Limits())


def test_dates_become_a_trend_and_calendar_terms():
    seconds = np.random.default_rng(0).integers(-(10**9), 2 * 10**9, 2_000)
    times = pd.to_datetime(seconds, unit="s")
    columns = {"d": [time.isoformat() for time in times]}
    encoder = encoder_of(columns, [DATE])
    assert encoder.width == 1 + 12 + 7 + 24
    table = dict(zip(names(encoder), design(encoder, columns).T, strict=True))
    np.testing.assert_allclose(table["d (years)"], (seconds - seconds.mean()) / 31_556_952)
    assert (table["d:month=Mar"] == (times.month == 3)).all()
    assert (table["d:weekday=Sun"] == (times.day_name() == "Sunday")).all()
    assert (table["d:hour=23"] == (times.hour == 23)).all()


def test_dates_get_only_the_terms_that_vary():
    encoder = encoder_of({"d": ["2025-03-03", "2025-03-04", None]}, [DATE], penalty="none")
    assert names(encoder) == ["d (years)", "d (missing)", "d:weekday=Tue"]


def test_whole_number_weights_equal_repeated_rows():
    columns, weights = mixed_columns(80), np.random.default_rng(1).integers(0, 5, 80)
    columns["city"][0], columns["income"][0], weights[0] = "Only here", None, 0
    repeated = {n: np.repeat(np.array(c, object), weights).tolist() for n, c in columns.items()}
    assert_same(encoder_of(columns, MIXED, weights.astype(float)), encoder_of(repeated, MIXED))


def test_the_scale_of_small_weights_does_not_matter():
    columns = mixed_columns(80)
    assert_same(encoder_of(columns, MIXED, np.full(80, 0.001)), encoder_of(columns, MIXED))


def test_parts_merge_to_the_whole():
    columns = mixed_columns(200)
    batch = text_batch(columns)
    frames = [read_frame(batch[a:b], MIXED) for a, b in [(0, 3), (3, 3), (3, 200)]]
    frames[2:] = frames[2].take(np.arange(1, 197, 2)), frames[2].take(slice(0, None, 2))
    assert_same(encoder_of_parts(frames, MIXED), encoder_of(columns, MIXED))


def test_a_numeric_table_is_copied_once():
    values = np.random.default_rng(0).normal(size=(40, 20_000))
    batch = pa.record_batch({f"x{index}": column for index, column in enumerate(values)})
    specs = [spec(name, "numeric") for name in batch.schema.names]
    tracemalloc.start()
    try:
        frame = read_frame(batch, specs)
        encoder = encoder_of_parts([frame], specs)
        matrix = encoder.encode(frame)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert np.array_equal(matrix.dense, values.T)
    assert peak < 1.1 * values.nbytes
