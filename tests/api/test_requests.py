"""A job and its model keep the training fields as they were sent."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from logitd.store import jobs, models
from tests.api.tables import WAIT, customers, ok

SENT = {"target": "left", "alpha": "cv", "threshold": {"recall": 0.9}, "folds": 2}


def test_the_request_outlives_the_job_and_an_export_and_tunes_anew(http):
    rows = customers()
    job = ok(http.post("/train", json={"rows": rows[:-60], **SENT}, headers=WAIT))
    assert job["request"] == SENT
    http.delete(f"/jobs/{job['id']}").raise_for_status()
    first = ok(http.get(f"/models/{job['model']}"))
    assert first["request"] == SENT

    again = ok(http.post("/train", json={"rows": rows, **first["request"]}, headers=WAIT))
    assert ok(http.get(f"/models/{again['model']}"))["threshold"] != first["threshold"]

    document = ok(http.get(f"/models/{job['model']}/export"))
    assert ok(http.post("/models/import", json=document), 201)["request"] == SENT
    del document["report"]["summary"]["request"]
    earlier = ok(http.post("/models/import", json=document), 201)
    assert earlier["request"]["alpha"] == first["params"]["alpha"]


def test_earlier_models_get_their_job_s_request_or_else_their_parameters(open_store, tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "stored/v2/data", tmp_path / "data")
    with closing(sqlite3.connect(tmp_path / "data/logitd.db")) as database, database:
        database.execute("DELETE FROM jobs WHERE id = (SELECT job FROM models WHERE position = 1)")
    store = open_store()
    *others, orphan = json.loads(models.page(store, 100, None))["items"]
    assert orphan["request"] == {k: v for k, v in orphan["params"].items() if v is not None}
    trained = next(model for model in others if model["job"])
    assert trained["request"] == jobs.get(store, trained["job"]).request
    assert "seed" not in trained["request"]
