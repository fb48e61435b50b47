"""A feature with no effect may be absent, however a prediction is asked for."""

import sqlite3
from contextlib import closing

import numpy as np
import onnxruntime
import pandas as pd
import pytest

from tests.api.tables import as_csv, customers, from_csv, ok, refused, train

ROWS = [row | {"noise": n * 37 % 11, "shade": "pq"[n % 2]} for n, row in enumerate(customers())]
USED = [{name: row[name] for name in ("age", "member", "floor", "plan")} for row in ROWS[:60]]


@pytest.fixture(scope="module")
def path(server):
    model = train(server.http, ROWS, penalty="l1", alpha=0.04, validation="none")
    return f"/models/{model['id']}"


@pytest.fixture(scope="module")
def expected(server, path):
    items = ok(server.http.post(f"{path}/predict", json={"rows": ROWS[:60]}))["predictions"]
    return [item["probabilities"]["yes"] for item in items]


def test_one_row(http, path, expected):
    answer = ok(http.get(f"{path}/predict", params=USED[0]))
    assert (answer["probabilities"]["yes"], answer["warnings"]) == (expected[0], [])
    detail = refused(http.get(f"{path}/predict", params={"plan": "pro"}), 422, "missing_feature")
    assert "'age'" in detail
    assert "'noise'" not in detail


@pytest.mark.parametrize("count", [2, 60])
def test_many_rows(http, path, expected, count):
    items = ok(http.post(f"{path}/predict", json={"rows": USED[:count]}))["predictions"]
    assert [item["probabilities"]["yes"] for item in items] == expected[:count]
    assert not any(item.get("warnings") for item in items)


def test_a_file_and_an_evaluation(http, path, expected):
    files = {"file": as_csv(USED).encode()}
    scored = from_csv(http.post(f"{path}/predict", files=files).text)
    assert [float(row["probability_yes"]) for row in scored] == expected
    assert not any(row["warnings"] for row in scored)
    labelled = [used | {"left": row["left"]} for used, row in zip(USED, ROWS, strict=False)]
    without, full = (
        ok(http.post(f"{path}/evaluate", json={"rows": rows})) for rows in (labelled, ROWS[:60])
    )
    assert without == full


def test_tensors(http, path, expected):
    inputs = [
        {"name": name, "datatype": "BYTES", "shape": [1], "data": [str(cell)]}
        for name, cell in USED[0].items()
    ]
    outputs = ok(http.post(f"/v2{path}/infer", json={"inputs": inputs}))["outputs"]
    assert outputs[1]["data"][1] == expected[0]


def test_sql(http, path, expected):
    query = http.get(f"{path}/export", params={"format": "sql", "dialect": "sqlite"}).text
    with closing(sqlite3.connect(":memory:")) as database:
        pd.DataFrame(USED).to_sql("input", database)
        assert [row[2] for row in database.execute(query)] == pytest.approx(expected)


def test_onnx_takes_the_input_or_does_without(http, path, expected):
    session = onnxruntime.InferenceSession(http.get(f"{path}/export?format=onnx").content)
    table = pd.DataFrame(ROWS[:60])
    every = {name: table[name].astype(str).to_numpy(object) for name in [*USED[0], "shade"]}
    every |= {name: table[name].to_numpy(float) for name in ("age", "noise")}
    for inputs in (every, {name: every[name] for name in USED[0]}):
        np.testing.assert_allclose(session.run(["probabilities"], inputs)[0][:, 1], expected)
