"""An API, a worker and a Dask cluster that share only PostgreSQL and a real S3 server."""

import os
import re

import numpy as np
import pandas as pd
import pytest

from tests.support.cluster import running_cluster
from tests.support.s3 import BUCKET
from tests.support.samples import CSV
from tests.support.servers import Program, Server, running

pytestmark = pytest.mark.slow


def test_a_table_goes_from_one_machine_to_the_others_and_is_deleted(s3, postgres_url, tmp_path):
    rng, rows = np.random.default_rng(0), 40_000  # Large enough to be uploaded in parts.
    frame = pd.DataFrame(rng.normal(size=(rows, 8))).add_prefix("x")
    frame["y"] = rng.logistic(size=rows) < frame["x0"]
    shared = {"database_url": postgres_url, "store_url": f"s3://{BUCKET}/some/prefix"}

    with running_cluster(tmp_path / "dask", workers=1, env=os.environ | s3.env) as cluster:
        dask = {"dask_address": cluster.address, "dask_min_size": "1MB"}
        worker = Program(tmp_path / "worker", "worker", "--port", 0, **shared, **dask)
        api = Server(tmp_path / "api", "--workers", "0", **shared)
        worker.env |= s3.env
        api.env |= s3.env
        with running(worker), api.http as http, running(api):
            small = api.train(CSV, target="y")
            large = api.train(frame.to_csv(index=False), target="y", validation="none")
            assert (small["fit"]["rows"], small["fit"]["cluster"]) == (60, None)
            assert (large["fit"]["rows"], large["fit"]["cluster"]["workers"]) == (rows, 1)
            cached = [path.name for path in (worker.data_dir / "cache").glob("*/ds_*")]
            assert cached == [small["dataset"]]

            again = http.post(f"/models/{large['id']}/evaluate", json={"dataset": large["dataset"]})
            assert again.json()["log_loss"] == pytest.approx(large["metrics"]["train"]["log_loss"])

            probes = re.search('"url": "([^"]+)"', worker.log())[1]
            assert http.get(f"{probes}/health/live").json() == {"status": "ok"}
            assert http.get(f"{probes}/models").status_code == 404

            assert s3.objects("some/prefix")
            for model in (small, large):
                http.delete(f"/datasets/{model['dataset']}").raise_for_status()
            assert s3.objects("some/prefix") == []
