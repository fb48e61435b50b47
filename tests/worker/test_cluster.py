"""Jobs on a real Dask cluster."""

import pickle
import signal
import time

import numpy as np
import pandas as pd
import pytest
from distributed import Client

from logitd.worker.resident import Resident, call
from tests.support.cluster import running_cluster
from tests.support.servers import running_server
from tests.support.waiting import until


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    """Large enough to be stored in several parts."""
    rng, rows = np.random.default_rng(0), 60_000
    frame = pd.DataFrame(rng.normal(size=(rows, 16))).add_prefix("x")
    frame["x1"] += 20 * frame["x0"]
    frame["shop"] = rng.choice(list("abcde"), rows)
    frame["y"] = rng.logistic(size=rows) < frame["x0"] - frame["x2"] + (frame["shop"] == "b")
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


def test_a_refusal_on_a_dask_worker_reaches_the_caller_and_no_log(cluster, clustered, table):
    text = table.read_text().rstrip("\n") + "\n" + ",".join([""] * 16) + ",a,True\n"
    problem = clustered.submit(text, wait=100, target="y", missing="error").json()
    assert (problem["code"], problem["row"]) == ("missing_value", 60_001)
    assert "missing_value" not in cluster.log.read_text()


def test_a_fault_on_a_dask_worker_is_logged_without_its_message(cluster):
    with Client(cluster.address, set_as_default=False) as client:
        resident = client.submit(Resident.of, pickle.dumps((float, "Quillhaven")))
        client.submit(call, pickle.dumps(("__eq__", "Quillhaven")), resident).exception()
    assert "ValueError" in cluster.log.read_text()
    assert "Quillhaven" not in cluster.log.read_text()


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
