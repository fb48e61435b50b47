"""A fit on a Dask cluster of two worker processes, beside dask-ml on the same cluster."""

import statistics
import tempfile
import warnings
from functools import partial
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
from dask_ml.linear_model import LogisticRegression
from distributed import Client, wait

from benchmarks.support.harness import duration, machine, print_table, seconds
from tests.support.cluster import running_cluster
from tests.support.servers import running_server

ROWS, COLUMNS, WORKERS, REPEATS = 2_000_000, 50, 2, 3
GAP = 1e-6
PEER_SOLVERS = ("lbfgs", "newton")
PEER_TOLERANCES = (1e0, 1e-1, 1e-2, 1e-4, 1e-6)


def make_table():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(ROWS, COLUMNS))
    x[:, 1:] += 0.5 * x[:, :-1]
    return x, (rng.logistic(size=ROWS) < x @ rng.normal(0, 0.2, COLUMNS) - 1).astype(float)


def objective(x, y, theta):
    scores = theta[0] + x @ theta[1:]
    return np.mean(np.logaddexp(0, scores) - y * scores) + theta[1:] @ theta[1:] / (2 * ROWS)


def our_fit(server, dataset):
    body = {"dataset": dataset, "target": "y", "standardize": False, "validation": "none"}
    job = server.http.post("/train", json=body, headers={"Prefer": "wait=100"}).json()
    model = server.http.get(f"/models/{job['model']}").json()
    items = server.http.get(f"/models/{job['model']}/coefficients").json()["items"]
    return model["fit"], np.array([item["estimate"] for item in items])


def peer_fit(x, y, solver, tol):
    with warnings.catch_warnings(action="ignore"):
        model = LogisticRegression(solver=solver, tol=tol).fit(x, y)
    return np.append(model.intercept_, model.coef_)


def main():
    x, y = make_table()
    with (
        tempfile.TemporaryDirectory() as name,
        running_cluster(Path(name) / "dask", WORKERS) as cluster,
        running_server(Path(name) / "server", dask_address=cluster.address) as server,
        Client(cluster.address) as client,
    ):
        path = Path(name) / "table.parquet"
        pd.DataFrame(x).add_prefix("x").assign(y=y).to_parquet(path)
        with path.open("rb") as file:
            dataset = server.http.post("/datasets", files={"file": file}).json()["id"]
        pieces = [client.scatter(np.array_split(each, WORKERS)) for each in (x, y)]
        shapes = (ROWS // WORKERS, COLUMNS), (ROWS // WORKERS,)
        arrays = [
            da.concatenate([da.from_delayed(piece, shape, float) for piece in each]).persist()
            for each, shape in zip(pieces, shapes, strict=True)
        ]
        wait(arrays)

        fit, theta = our_fit(server, dataset)
        best = objective(x, y, theta)
        peers = {}
        for solver in PEER_SOLVERS:
            for tol in PEER_TOLERANCES:
                run = partial(peer_fit, *arrays, solver, tol)
                if (gap := objective(x, y, run()) / best - 1) < GAP:
                    peers[f"dask-ml {solver}, tol {tol:g}"] = run, gap
                    break

        times = {name: [] for name in ("logitd", "logitd, whole job", *peers)}
        for _ in range(REPEATS):
            times["logitd, whole job"].append(seconds(lambda: our_fit(server, dataset)))
            times["logitd"].append(our_fit(server, dataset)[0]["seconds"])
            for peer, (run, _) in peers.items():
                times[peer].append(seconds(run))

    print(f"{ROWS:,} x {COLUMNS} on {WORKERS} workers. {machine()}\n")
    print_table(
        ("Fit", "Time", "Objective above logitd's"),
        [
            (name, duration(statistics.median(taken)), f"{peers.get(name, (0, 0))[1]:.1e}")
            for name, taken in times.items()
        ],
    )
    use = fit["cluster"]
    print(f"\nThe whole job: {use['rounds']} rounds, {use['bytes_moved'] / 1e6:.1f} MB moved.")
    print(f"The solve: {fit['iterations']} iterations of {fit['solver']}.")


if __name__ == "__main__":
    main()
