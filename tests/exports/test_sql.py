"""The SQL export, run in real databases and held to the predictor's answers."""

import sqlite3
from functools import partial

import duckdb
import msgspec
import numpy as np
import psycopg
import pytest

from logitd.errors import Refusal
from logitd.exports import sql
from logitd.exports.sql import export_sql
from tests.exports.scoring import (
    QUOTED,
    SPELLINGS,
    TERMS,
    awkward_model,
    awkward_rows,
    logarithms,
    ordinal_model,
    predicted,
    respelled,
    run_duckdb,
    run_postgresql,
    run_sqlite,
    warnings_of,
)
from tests.model.building import encoder_of, mixed_model, model_of, spec


@pytest.fixture(params=["sqlite", "postgresql", "duckdb"])
def run(request):
    if request.param != "postgresql":
        return {"sqlite": run_sqlite, "duckdb": run_duckdb}[request.param]
    return partial(run_postgresql, url=request.getfixturevalue("postgres_url"))


def assert_agrees(run, model, columns):
    names, rows = run(model, columns)
    labels, probabilities = predicted(model, columns)
    assert names == ["label", *(f"probability_{name}" for name in model.classes), "warnings"]
    assert [row[0] for row in rows] == labels
    assert [row[-1] for row in rows] == warnings_of(model, columns)
    np.testing.assert_allclose([row[1:-1] for row in rows], probabilities, rtol=0, atol=1e-12)


def numeric_model(names, classes=2, **fields):
    columns = dict(
        zip(names, np.random.default_rng(0).normal(size=(len(names), 5)).tolist(), strict=True)
    )
    specs = [spec(name, "numeric") for name in names]
    return model_of(encoder_of(columns, specs), classes, **fields), columns


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("params", [{}, {"penalty": "none", "degree": 3}])
def test_it_agrees_with_the_predictor(run, classes, params):
    assert_agrees(run, awkward_model(classes, params), awkward_rows())


# DuckDB takes many seconds to plan these with a score for each of four classes.
@pytest.mark.parametrize(
    ("run", "classes"),
    [("sqlite", 2), ("sqlite", 4), ("postgresql", 2), ("postgresql", 4), ("duckdb", 2)],
    indirect=["run"],
)
@pytest.mark.parametrize("params", TERMS)
def test_transforms_and_interactions_agree_with_the_predictor(run, classes, params):
    assert_agrees(run, awkward_model(classes, params), awkward_rows())


def test_ordered_classes_agree_with_the_predictor(run):
    assert_agrees(run, ordinal_model(), awkward_rows())


def test_a_row_outside_a_logarithms_domain_has_no_prediction(run):
    model, columns = logarithms()
    assert_agrees(run, model, {name: cells[:3] for name, cells in columns.items()})
    assert [row[:3] for row in run(model, columns)[1][3:]] == [(None, None, None)] * 2


def test_sqlite_puts_a_cell_that_is_no_number_in_no_band():
    encoder = encoder_of({"x": [1, 5]}, [spec("x", "numeric")], transforms={"bins": [3]})
    assert run_sqlite(model_of(encoder), {"x": ["three"]})[1][0][:3] == (None, None, None)


@pytest.mark.parametrize("kind", SPELLINGS)
def test_other_spellings_of_a_level_score_as_in_a_prediction(run, kind):
    assert_agrees(run, *respelled(kind))


def test_levels_in_a_column_of_doubles_match_to_the_last_digit(run):
    columns = {"c": [1e-5, 0.1 + 0.2, 0.3, 1 / 3, 1e15, 2.5e17]}
    assert_agrees(run, model_of(encoder_of(columns, [spec("c", "categorical")])), columns)


def test_postgresql_matches_any_unicode_form(postgres_url):
    columns = {"c": ["Ｎew\u2003York\u3000", "a①"]}
    assert_agrees(partial(run_postgresql, url=postgres_url), respelled("words")[0], columns)


@pytest.mark.parametrize("shift", [[0.7], [0.0, 2.0, -1.0]])
def test_labels_follow_the_threshold_and_the_class_weights(run, shift):
    plain = awkward_model(max(len(shift), 2))
    classes = ("no", QUOTED, "c")[: len(plain.classes)]
    changes = {"classes": classes, "decision_shift": np.array(shift)}
    if len(shift) == 1:
        changes |= {"threshold": 0.3, "positive_class": QUOTED}
    assert_agrees(run, msgspec.structs.replace(plain, **changes), awkward_rows())


def test_an_offset_is_added_and_a_row_without_one_has_no_prediction(run):
    model, columns = numeric_model(["x"], offset=spec("exposure", "numeric"))
    assert_agrees(run, model, columns | {"exposure": [0.5, -3.0, 800.0, -800.0, 0.0]})
    assert run(model, {"x": [1.0, 1.0], "exposure": [None, 1.0]})[1][0][:3] == (None,) * 3


# DuckDB has no such limits on a row, and takes seconds to spec so wide a query.
@pytest.mark.parametrize("run", ["sqlite", "postgresql"], indirect=True)
def test_many_features_stay_within_the_databases_limits(run):
    model, columns = numeric_model([f"x{at}" for at in range(1200)])
    # As doubles, they would not fit in a row of PostgreSQL.
    assert_agrees(run, model, {name: list(map(round, cells)) for name, cells in columns.items()})


def test_many_classes_stay_within_the_databases_limits(run):
    assert_agrees(run, *numeric_model(["x"], classes=201))


def test_kept_columns_come_first_whatever_they_are_called(run):
    model, columns = numeric_model(["x0"])
    names, rows = run(model, columns | {"score0": list("abcde")}, keep=["score0", "x0"])
    assert names[:3] == ["score0", "x0", "label"]
    assert [row[:2] for row in rows] == list(zip("abcde", columns["x0"], strict=True))


def test_a_column_of_booleans_feeds_a_feature_of_zeros_and_ones(run):
    model = model_of(encoder_of({"member": [0, 1, 1]}, [spec("member", "numeric")]))
    rows = run(model, {"member": [True, False, None]})[1]
    np.testing.assert_allclose(
        [r[1:3] for r in rows], predicted(model, {"member": [1, 0, None]})[1]
    )
    assert_agrees(run, model, {"member": [0.1 + 0.2, 1.0, 7.0, None]})


def test_a_row_names_each_of_its_warnings(run):
    specs = [spec("city", "categorical"), spec("age", "numeric")]
    model = model_of(encoder_of({"city": ["Oslo", "Lima"], "age": [0.1, 60.7]}, specs))
    rows = run(model, {"city": ["Oslo", "Rome", None], "age": [60.7, None, 61.0]})[1]
    expected = [None, "unseen_level: city; imputed: age", "imputed: city; out_of_range: age"]
    assert [row[-1] for row in rows] == expected


def test_duckdb_reads_other_column_types():
    types = {"rank": "decimal(20, 10)", "größe": "hugeint", "joined": "timestamp"}
    columns = {name: cells[20:] for name, cells in awkward_rows().items()}
    assert_agrees(partial(run_duckdb, types=types), awkward_model(), columns)
    columns["joined"] = [moment and moment[:10] for moment in columns["joined"]]
    assert_agrees(partial(run_duckdb, types={"joined": "date"}), awkward_model(), columns)


def test_an_absent_column_is_an_error(run):
    model, columns = numeric_model(["age"])
    with pytest.raises((sqlite3.OperationalError, psycopg.errors.UndefinedColumn, duckdb.Error)):
        run(model, {"aeg": columns["age"]})


def test_postgresql_reads_other_column_types_and_a_schema(postgres_url):
    types = {"rank": "numeric(20, 10)", "age": "numeric", "shop": "char(40)"}
    run = partial(run_postgresql, url=postgres_url, types=types, table="pg_temp.input")
    assert_agrees(run, awkward_model(), awkward_rows())


def test_sqlite_reads_numbers_held_as_text_and_never_guesses_at_other_text():
    model = awkward_model()
    columns = {name: cells[20:24] for name, cells in awkward_rows().items()}
    assert_agrees(run_sqlite, model, columns | {"age": ["41.5", "", " ", "?"]})
    unreadable = {"age": ["$41", "4 1", 1.0, 1.0], "joined": [None, None, "03/04/2025", 20250304]}
    rows = run_sqlite(model, columns | unreadable)[1]
    assert [row[:3] for row in rows] == [(None, None, None)] * 4


@pytest.mark.parametrize(
    ("dialect", "names"),
    [("sqlite", ["Age", "age"]), ("postgresql", ["é" * 32, "é" * 33]), ("sqlite", ["a\0b"])],
)
def test_names_that_a_database_cannot_hold_are_refused(dialect, names):
    with pytest.raises(Refusal) as refused:
        export_sql(numeric_model(names)[0], dialect)
    assert (refused.value.code, refused.value.column) == ("not_exportable", names[-1])


def test_a_text_feature_is_refused_by_name():
    with pytest.raises(Refusal, match="'note' is a text feature") as refused:
        export_sql(mixed_model())
    assert (refused.value.code, refused.value.column) == ("not_exportable", "note")


@pytest.mark.parametrize("limit", ["MAX_COLUMNS", "MAX_COEFFICIENTS"])
def test_a_model_too_large_for_a_query_is_refused(limit, monkeypatch):
    monkeypatch.setattr(sql, limit, 5)
    with pytest.raises(Refusal) as refused:
        export_sql(awkward_model())
    assert refused.value.code == "not_exportable"


@pytest.mark.parametrize("options", [{"table": "a."}, {"keep": ["label"]}, {"keep": ["a", "a"]}])
def test_a_bad_table_or_keep_is_refused(options):
    with pytest.raises(Refusal) as refused:
        export_sql(awkward_model(), **options)
    assert refused.value.code == "invalid_parameter"
