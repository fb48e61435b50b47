"""Jobs on a real Dask cluster."""

import os
import pickle
import signal
import subprocess
import sys
import time
from importlib import import_module
from pathlib import Path

import dask
import numpy as np
import pandas as pd
import pytest
import yaml
from distributed import Client

from logitd.worker.cluster import on_cluster
from logitd.worker.resident import Resident, call
from tests.support.cluster import running_cluster
from tests.support.proxy import running_proxy
from tests.support.samples import CSV, read
from tests.support.servers import running_server
from tests.support.waiting import until

pytestmark = pytest.mark.slow

ROWS = 15_000
NOTE = "n" * 1000


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    """With its notes, which no model uses, it is large enough to be stored in several parts."""
    rng, rows = np.random.default_rng(0), ROWS
    frame = pd.DataFrame(rng.normal(size=(rows, 16))).add_prefix("x")
    frame["x1"] += 20 * frame["x0"]
    frame["shop"] = rng.choice(list("abcde"), rows)
    frame["y"] = rng.logistic(size=rows) < frame["x0"] - frame["x2"] + (frame["shop"] == "b")
    frame["n"] = rng.integers(1, 5, rows)
    frame["k"] = rng.binomial(frame["n"], 0.3 + 0.4 * (frame["x3"] > 0))
    frame["note"] = NOTE
    path = tmp_path_factory.mktemp("table") / "table.csv"
    frame.to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("cluster")) as running:
        yield running


@pytest.fixture(scope="module")
def clustered(cluster, tmp_path_factory):
    settings = {"dask_address": cluster.address, "dask_min_size": "1MB"}
    with running_server(tmp_path_factory.mktemp("clustered"), **settings) as server:
        yield server


def port_of(cluster):
    return int(cluster.address.rpartition(":")[2])


def figures(server, model, name):
    items = server.http.get(f"/models/{model['id']}/coefficients").json()["items"]
    return [item[name] for item in items]


def test_a_small_job_stays_local(clustered):
    model = clustered.train("x,y\n1,0\n2,1\n3,0\n5,1\n", target="y")
    assert model["fit"]["cluster"] is None


def test_the_fit_and_its_inference_equal_the_local_ones(clustered, server, table):
    there, here = (each.train(table, target="y", penalty="none") for each in (clustered, server))
    assert there["fit"]["cluster"]["workers"] == 2
    for name in ("estimate", "std_error"):
        assert figures(clustered, there, name) == pytest.approx(figures(server, here, name), 1e-6)
    losses = [model["metrics"]["validation"]["log_loss"] for model in (there, here)]
    assert losses[0] == pytest.approx(losses[1], 1e-6)


def test_a_stack_is_read_from_the_folder_of_each_dataset(clustered, table):
    german = pd.read_csv(table, nrows=1000).to_csv(index=False, sep=";", decimal=",")
    files = table.read_bytes(), german.encode()
    ids = [clustered.http.post("/datasets", content=file).json()["id"] for file in files]
    fields = {"target": "y", "validation": "none"}
    request = {"dataset": ids, **fields}
    job = clustered.http.post("/train", json=request, headers={"Prefer": "wait=100"}).json()
    stacked = clustered.http.get(f"/models/{job['model']}").json()
    assert (stacked["fit"]["rows"], stacked["fit"]["cluster"]["workers"]) == (ROWS + 1000, 2)
    lines = table.read_text().splitlines(keepends=True)
    whole = clustered.train("".join(lines + lines[1:1001]), **fields)
    expected = pytest.approx(figures(clustered, whole, "estimate"), abs=1e-6)
    assert figures(clustered, stacked, "estimate") == expected


def test_transforms_learn_from_all_parts(clustered, server, table):
    fields = {"formula": "y ~ ns(x0, 3) * shop", "penalty": "none", "validation": "none"}
    there, here = (each.train(table, **fields) for each in (clustered, server))
    assert there["fit"]["cluster"]["workers"] == 2
    expected = pytest.approx(figures(server, here, "estimate"), abs=1e-6)
    assert figures(clustered, there, "estimate") == expected


@pytest.mark.parametrize("kind", [{"ordinal": True}, {"trials": "n"}], ids=str)
def test_ordered_classes_and_trials_equal_the_local_ones(clustered, server, table, kind):
    fields = {"formula": "k ~ x3 + shop", "penalty": "none", "validation": "none", **kind}
    there, here = (each.train(table, **fields) for each in (clustered, server))
    assert there["fit"]["cluster"]["workers"] == 2
    for name in ("estimate", "std_error"):
        expected = pytest.approx(figures(server, here, name), abs=1e-6)
        assert figures(clustered, there, name) == expected


def test_curves_and_pairs_are_learned_from_all_parts(clustered, server, table):
    fields = {"formula": "y ~ s(x0) + s(x2) + shop", "interactions": "auto", "validation": "none"}
    there, here = (each.train(table, **fields) for each in (clustered, server))
    assert there["fit"]["cluster"]["workers"] == 2
    expected = pytest.approx(figures(server, here, "estimate"), abs=1e-4)
    assert figures(clustered, there, "estimate") == expected


def test_a_refusal_on_a_dask_worker_reaches_the_caller_and_no_log(cluster, clustered, table):
    text = table.read_text().rstrip("\n") + "\n" + ",".join([""] * 16) + f",a,True,1,1,{NOTE}\n"
    problem = clustered.submit(text, wait=100, target="y", missing="error").json()
    assert (problem["code"], problem["row"]) == ("missing_value", ROWS + 1)
    assert "missing_value" not in cluster.log.read_text()


def test_a_fault_on_a_dask_worker_is_logged_without_its_message(cluster):
    with Client(cluster.address, set_as_default=False) as client:
        resident = client.submit(Resident.of, pickle.dumps((float, "Quillhaven")))
        client.submit(call, pickle.dumps(("__eq__", "Quillhaven")), resident).exception()
    assert "ValueError" in cluster.log.read_text()
    assert "Quillhaven" not in cluster.log.read_text()


def test_a_part_that_dask_finds_damaged_is_rebuilt(clustered, table):
    fields = {"target": "y", "validation": "none"}
    first = clustered.train(table, **fields)
    with next(clustered.data_dir.glob(f"store/*/{first['dataset']}/part-*")).open("r+b") as part:
        part.seek(50_000)
        part.write(bytes(8192))
    request = {"dataset": first["dataset"], **fields}
    job = clustered.http.post("/train", json=request, headers={"Prefer": "wait=100"}).json()
    expected = pytest.approx(figures(clustered, first, "estimate"), abs=1e-12)
    assert figures(clustered, {"id": job["model"]}, "estimate") == expected


def test_a_repeat_after_an_outage_of_dask_gets_a_new_attempt(cluster, start_server, monkeypatch):
    monkeypatch.setenv("DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT", "1s")
    headers = {"Prefer": "wait=100", "Idempotency-Key": "once"}
    query = {"target": "y", "validation": "none"}
    with running_proxy(port_of(cluster)) as proxy:
        http = start_server(dask_address=f"tcp://127.0.0.1:{proxy.port}", dask_min_size=1).http

        def train():
            return http.post("/train", params=query, content=CSV, headers=headers)

        with proxy.stalled():
            assert (failed := train()).status_code == 503
        until(lambda: train().is_success, 100)
    job = train().json()
    assert (job["id"], job["error"], job["attempt"] > 1) == (failed.json()["job"], None, True)
    assert [len(http.get(path).json()["items"]) for path in ("/models", "/datasets")] == [1, 1]


def test_a_round_may_be_slow_but_the_scheduler_may_not_be_silent(cluster, tmp_path):
    table = read(tmp_path)
    urls = {table.folder: str(table.folder)}
    with (
        running_proxy(port_of(cluster)) as proxy,
        on_cluster(f"tcp://127.0.0.1:{proxy.port}", urls, table.parts) as shards,
        dask.config.set({"distributed.comm.timeouts.connect": "1s"}),
    ):
        sleeper = shards._submit(Resident.of, (import_module, "time"))
        assert shards.round([sleeper], [("sleep", 1.2)]) == [None]
        with proxy.stalled(), pytest.raises(TimeoutError):
            shards.round([sleeper], [("sleep", 0)])


def test_compose_keeps_the_nanny_from_making_every_array_fault():
    """Counts page faults. The nanny's variables give way to those that are set already."""
    script = (
        "import numpy, resource\n"
        "count = lambda: resource.getrusage(resource.RUSAGE_SELF).ru_minflt\n"
        "before = count()\n"
        "for _ in range(100): numpy.ones(50_000) + numpy.ones(50_000)\n"
        "print(count() - before)"
    )
    compose = yaml.safe_load((Path(__file__).parents[2] / "docker-compose.yml").read_text())
    nanny = {k: str(v) for k, v in dask.config.get("distributed.nanny.pre-spawn-environ").items()}
    default, ours = (
        int(subprocess.check_output([sys.executable, "-c", script], env=os.environ | nanny | given))
        for given in ({}, compose["services"]["dask-worker"]["environment"])
    )
    assert ours < default / 10


def test_a_worker_that_is_killed_in_mid_fit_changes_nothing(cluster, clustered, server, table):
    params = {"target": "y", "solver": "lbfgs", "tol": 1e-10, "validation": "none"}
    job = clustered.submit(table, **params).headers["Location"]
    victim = cluster.workers[0]

    def has_begun():
        # At full speed the fit can end before its curve shows, so the victim works in spurts.
        victim.send_signal(signal.SIGCONT)
        time.sleep(0.03)
        victim.send_signal(signal.SIGSTOP)
        time.sleep(0.3)
        return clustered.http.get(f"{job}/loss").json()["items"]

    until(has_begun, 100)
    victim.kill()
    assert clustered.http.get(job).json()["progress"]["stage"] == "fitting"

    ended = clustered.http.get(job, headers={"Prefer": "wait=100"}).json()
    assert (ended["status"], ended["attempt"]) == ("succeeded", 1)
    there, here = {"id": ended["model"]}, server.train(table, **params)
    expected = pytest.approx(figures(server, here, "estimate"), abs=1e-6)
    assert figures(clustered, there, "estimate") == expected
