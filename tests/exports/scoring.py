"""Models with awkward features, and ways to run their exports for real."""

import json
import os
import sqlite3
import subprocess
from contextlib import closing
from datetime import datetime

import duckdb
import numpy as np
import psycopg
import pyarrow as pa
from psycopg import sql

from logitd.exports.onnx import export_onnx
from logitd.exports.sql import export_sql
from logitd.schemas.predictions import PredictOptions
from tests.exports import onnx_runner
from tests.model.building import encoder_of, model_of, rows_of, spec
from tests.support.predicting import Predictor

QUOTED = 'it\'s "odd"; -- \\ %s {0}'
PLANS = (
    spec("age", "numeric", na_values=("-999", "?")),
    spec(QUOTED, "categorical", na_values=("NA",)),
    spec("größe", "numeric"),
    spec("member", "categorical", boolean=True),
    spec("joined", "date"),
    spec("rank", "categorical", numeric=True),
    spec("shop", "categorical"),
)
LEVELS = ["Oslo", "São Paulo", "ÉVORA", "Na", "'); DROP TABLE input; --", "back\\", "東京"]
# The rows that are scored go far outside the training range of `age`.
TERMS = [
    {
        "transforms": {"age": {"spline": 4}, "größe": {"bins": [0, 10, 20, 50]}},
        "interactions": [["größe", "shop"], [QUOTED, "age"], ["joined", "member", "rank"]],
    },
    {
        "transforms": {"age": {"bins": list(range(20, 60))}, "größe": {"spline": 2}},
        "interactions": [["größe", "age"]],
        "penalty": "none",
    },
    {
        "transforms": {"age": "smooth", "größe": "smooth"},
        "interactions": [["größe", "age"], ["shop", "age"], ["joined", "größe", "member"]],
    },
]


def awkward_columns(rows, seed, gaps):
    rng = np.random.default_rng(seed)
    moments = np.datetime64("1968-01-01T00:00:00") + rng.integers(0, 2 * 10**8, rows)
    columns = {
        "age": rng.normal(40, 10, rows).tolist(),
        QUOTED: rng.choice(LEVELS, rows).tolist(),
        "größe": rng.integers(-5, 90, rows).tolist(),
        "member": (rng.uniform(size=rows) < 0.5).tolist(),
        "joined": [f"{moment}Z" for moment in moments],
        "rank": rng.choice([1.0, 2.5, 30.0], rows).tolist(),
        "shop": [f"{QUOTED if at < 9 else 'Shé'[at % 3]}{at}" for at in rng.integers(0, 100, rows)],
    }
    for name in gaps:
        for row in rng.choice(rows, rows // 8, replace=False):
            columns[name][row] = None
    return columns


def awkward_model(classes=2, params=None, **fields):
    columns = awkward_columns(400, 0, gaps=("age", QUOTED, "joined"))
    return model_of(encoder_of(columns, PLANS, **params or {}), classes, **fields)


def ordinal_model():
    model = awkward_model(4)
    coefficients = model.coefficients[:3] * [[1], [0], [0]]
    fields = {"coefficients": coefficients, "intercept": np.array([0.5, 1.5, 2.0])}
    return model_of(model.encoder, 4, family_name="ordinal", **fields)


def awkward_rows():
    """Gaps in every column, unseen levels, other spellings, and the edges of the calendar."""
    columns = awkward_columns(200, 1, gaps=[spec.name for spec in PLANS])
    columns[QUOTED][:9] = "Atlantis", " OSLO ", "oslo\t", "évora", "SÃO PAULO", "NA", "na", "", " "
    columns[QUOTED][9:13] = "São   Paulo", "São\xa0Paulo", "Sa\u0303o Paulo", "São Paulo Sul"
    columns[QUOTED][13:17] = "Oslo.", "Oslo..", "Oslo\xa0", "');  DROP TABLE   input; --"
    columns["age"][:3] = -999.0, 1e9, -1e9
    columns["rank"][3] = 7.0
    columns["joined"][4:9] = (
        "1950-06-30T23:59:59.5Z",
        "2022-03-31T23:30:00-05:00",
        "2000-02-29T00:00:00Z",
        "1969-12-31T23:59:59Z",
        "1900-03-01T00:00:00Z",
    )
    return columns


# For each kind of column: how it is spelt, the cells of training, and other ways to write them.
SPELLINGS = {
    "numbers": (
        {"numeric": True, "na_values": ("-999",)},
        [2, 0.5, -3, 1e-5, 1200, 0, None],
        "2e0|+2|2.|20E-1|2.0000000000| .5|5e-1|-3.0|1.0e-05|1.2e3|-0|-999.00|2.1|1e999|$2|50%|２",
    ),
    "codes": (
        {},
        ["01", "1", "12000", "12E3", "1234567890123456", "1234567890123457", "3+", "7"],
        f"01|001|1.0|07|7.0|12E3|1.2E4|1234567890123457|3+|3|-|e|1 1|{'9' * 400}.5",
    ),
    "many": ({}, [*range(-20, 60), "x"], "-20.0|-1e1|0.0|17|1.7e1|59.000|60|x|y"),
    "commas": ({"numeric": True, "decimal": ","}, ["2,5", "10"], "2,5|2,50|2.5|10,00 €|1e1"),
    "points": (
        {"numeric": True, "decimal": ",", "thousands": "."},
        ["1.200", "1,2"],
        "1.200|1200|1200.00|1,2|1.2",
    ),
    "units": ({"numeric": True, "unit": "kg"}, ["70 kg", "2.5 kg"], "70 kg|70kg|2.5 kg|70|71 kg"),
    "genotypes": (
        {"case_sensitive": True},
        ["AA", "Aa", "aa", "Aa Bb", "É"],
        "AA| Aa|aa|aA|Aa  Bb|aa bb|É|é",
    ),
    "versions": (
        {"verbatim": True},
        ["3.1", "3.10", "250.0", "007.1", "4"],
        "3.1|3.10|3.100|250|250.0|250.00|007.1|7.1|4.0",
    ),
    "words": (
        {},
        ["New York", "a1", "ＮＨＫ"],
        "Ｎｅｗ　Ｙｏｒｋ|ＮＥＷ　ＹＯＲＫ|ａ１|Ａ１|nhk|New\tYork|New\nYork|Ｙｏｒｋ",
    ),
}


def respelled(kind):
    """A model of one such column, and the column in those other ways."""
    spelling, cells, others = SPELLINGS[kind]
    encoder = encoder_of({"c": cells}, [spec("c", "categorical", **spelling)])
    return model_of(encoder), {"c": others.split("|")}


def logarithms():
    """A model of two logs, and rows of which only the first three are in their domains."""
    specs, transforms = [spec(name, "numeric") for name in "ab"], {"a": "log", "b": "log1p"}
    encoder = encoder_of({"a": [1, 5], "b": [0, 9]}, specs, transforms=transforms, degree=2)
    return model_of(encoder), {"a": [1e-9, 1e9, None, 0.0, 1.0], "b": [-0.5, 0.0, 3.0, 1.0, -2.0]}


def predicted(model, columns):
    answers = Predictor(model).many(rows_of(columns), PredictOptions())
    probabilities = [
        [answer["probabilities"][name] for name in model.classes] for answer in answers
    ]
    return [answer["label"] for answer in answers], np.array(probabilities)


def warnings_of(model, columns):
    """As a scored file has them."""
    return [
        "; ".join(f"{each['code']}: {each['columns'][0]}" for each in answer.get("warnings") or ())
        or None
        for answer in Predictor(model).many(rows_of(columns), PredictOptions())
    ]


def run_duckdb(model, columns, types=None, **options):
    dates = {spec.name: "timestamptz" for spec in model.specs if spec.type == "date"}
    kinds, names = dates | (types or {}), {c: sql.Identifier(c).as_string() for c in columns}
    typed = (f"CAST({n} AS {kinds[c]}) AS {n}" if c in kinds else n for c, n in names.items())
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        database.execute("SET timezone = 'Asia/Kolkata'")  # The answers must not depend on it.
        database.register("cells", pa.table(columns))
        database.execute(f"CREATE TABLE input AS SELECT {', '.join(typed)} FROM cells")
        return _answer(database.execute(export_sql(model, "duckdb", **options)))


def run_sqlite(model, columns, _url=None, **options):
    """The names of the answer's columns, and its rows."""
    with closing(sqlite3.connect(":memory:")) as database:
        names = ", ".join(sql.Identifier(name).as_string() for name in columns)
        database.execute(f"CREATE TABLE input ({names})")
        marks = ", ".join("?" * len(columns))
        database.executemany(
            f"INSERT INTO input VALUES ({marks})", zip(*columns.values(), strict=True)
        )
        return _answer(database.execute(export_sql(model, "sqlite", **options)))


def run_postgresql(model, columns, url, types=None, **options):
    dates = {spec.name: "timestamptz" for spec in model.specs if spec.type == "date"}
    by_value = {float: "float8", int: "integer", bool: "boolean", str: "text"}
    declared = []
    for name, cells in columns.items():
        usual = by_value[type(next(cell for cell in cells if cell is not None))]
        kind = (dates | (types or {})).get(name, usual)
        declared.append(f"{sql.Identifier(name).as_string()} {kind}")
    with psycopg.connect(url) as database:
        # The answers must not depend on these.
        database.execute("SET timezone = 'Asia/Kolkata'; SET standard_conforming_strings = off")
        database.execute(f"CREATE TEMPORARY TABLE input ({', '.join(declared)})")
        with database.cursor().copy("COPY input FROM STDIN") as copy:
            for row in zip(*columns.values(), strict=True):
                copy.write_row(row)
        return _answer(database.execute(export_sql(model, "postgresql", **options)))


def run_onnx(model, columns, optimized=True):
    """In this process, or under the Python that ONNX_RUNTIME_PYTHON names."""
    inputs = {spec.name: _tensor(spec, columns[spec.name]) for spec in model.specs}
    if python := os.environ.get("ONNX_RUNTIME_PYTHON"):
        command = [python, onnx_runner.__file__, json.dumps([inputs, optimized])]
        ran = subprocess.run(command, input=export_onnx(model), stdout=subprocess.PIPE, check=True)
        classes, labels, probabilities = json.loads(ran.stdout)
    else:
        classes, labels, probabilities = onnx_runner.run(export_onnx(model), inputs, optimized)
    assert classes == list(model.classes)
    return labels, np.reshape(probabilities, (-1, len(classes)))


def _answer(cursor):
    return [column[0] for column in cursor.description], cursor.fetchall()


def _tensor(spec, cells):
    if spec.type == "categorical":
        return ["" if cell is None else str(cell) for cell in cells]
    if spec.type == "date":
        cells = [cell and datetime.fromisoformat(cell).timestamp() for cell in cells]
    return cells
