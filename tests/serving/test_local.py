import subprocess
import sys
from io import BytesIO

import numpy as np
import pandas as pd
import pytest

import logitd
from logitd.client import Client, InvalidRequest
from tests.support.training import noisy_table

KINDS = {
    "plain": {"features": ["a", "b", "g"], "penalty": "none"},
    "polynomial": {"features": ["a", "b"], "degree": 3},
    "text": {"features": ["note", "a"], "types": {"note": "text"}, "alpha": 0.01},
    "date": {"features": ["day", "a"]},
    "many classes": {"features": ["a", "b", "y"], "target": "g"},
    "splines and interactions": {"formula": "y ~ ns(a, 3) * g + log(b) * a"},
    "smooth": {"features": ["a", "b", "g"], "transforms": "smooth", "interactions": [["a", "b"]]},
    "ordinal": {"features": ["a", "g"], "target": "grade", "ordinal": True},
    "trials": {"features": ["a", "g"], "trials": "grade"},
    "scorecard": {
        "features": ["a", "b", "g"],
        "transforms": "bins",
        "scorecard": {"points": 600, "odds": 50, "double_every": 20},
    },
}
OPTIONS = {"plain": {"interval": True}, "scorecard": {"reasons": 2}}
IDENTITY = {"model", "name", "version"}


def table(seed):
    frame, rng = noisy_table(200, seed), np.random.default_rng(seed)
    words = rng.choice(["late", "fine", "refund", "thanks", "broken"], (200, 4))
    days = pd.date_range("2024-01-01", periods=200, freq="53h").strftime("%d/%m/%Y %H:%M")
    return frame.assign(note=list(map(" ".join, words)), day=days, grade=rng.integers(1, 5, 200))


@pytest.fixture(scope="module")
def client(server):
    with Client(server.url) as client:
        yield client


@pytest.fixture(scope="module")
def dataset(client):
    return client.upload(table(1))


@pytest.fixture(scope="module")
def export(client, dataset, tmp_path_factory):
    path = tmp_path_factory.mktemp("export") / "model.json"
    path.write_bytes(client.export(client.train(dataset, target="y", features=["a", "b"])))
    return path


@pytest.mark.parametrize("kind", KINDS)
def test_it_gives_the_servers_answers_bit_for_bit(client, dataset, kind):
    model = client.train(dataset, **{"target": "y", "validation": "none", **KINDS[kind]})
    local, frame = logitd.load(client.export(model)), table(2)
    frame.loc[0, ["a", "g"]] = [1e3, "unseen"]
    frame.loc[1, ["a", "g", "note", "day"]] = None
    extras = {"explain": True} | OPTIONS.get(kind, {})
    for options in ({}, extras):
        for method, rows in (("predict", frame), ("predict_one", frame.iloc[0])):
            ours = getattr(local, method)(rows, **options)
            theirs = getattr(client, method)(model, rows, **options)
            assert ours.model_dump(exclude=IDENTITY) == theirs.model_dump(exclude=IDENTITY)
        options = {"keep": ["grade"], **options}
        assert local.score_frame(frame, **options) == client.score_frame(model, frame, **options)


def test_it_scores_files_and_refuses_as_the_client_does(export, tmp_path):
    local, text = logitd.load(export), b"a;b\n1,5;40\n"
    (tmp_path / "rows.csv").write_bytes(text)
    answer = local.predict_one({"a": 1.5, "b": 40})
    assert (answer.model, answer.version) == ("model.json", None)
    for source in (tmp_path / "rows.csv", BytesIO(text)):
        assert local.score_frame(source)["probability_1"].to_pylist() == [answer.probabilities["1"]]
    for code, call in {
        "missing_feature": lambda: local.predict_one({"a": 1}),
        "unknown_parameter": lambda: local.score_frame(BytesIO(text), explian=True),
        "invalid_model": lambda: logitd.load(tmp_path / "rows.csv"),
    }.items():
        with pytest.raises(InvalidRequest) as caught:
            call()
        assert caught.value.code == code


def test_it_imports_no_web_server_and_no_database(export):
    program = """
import io, sys, logitd
assert "numpy" not in sys.modules and "pydantic" not in sys.modules
model = logitd.load(sys.argv[1])
model.predict([[1, 40]])
model.score_frame(io.BytesIO(b"a,b\\n1,40\\n"))
print(*sys.modules)
"""
    run = subprocess.run([sys.executable, "-c", program, export], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    servers = {"fastapi", "starlette", "uvicorn", "sqlalchemy", "sqlite3", "psycopg", "alembic"}
    assert (servers | {"logitd.store", "logitd.api"}).isdisjoint(run.stdout.split())
