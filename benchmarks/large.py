"""A CSV far larger than the worker's memory: `python -m benchmarks.large [GB of CSV] [GB held]`.

The capped worker is held both by its setting and by the system (`ulimit -d`). Linux only.
"""

import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
from pyarrow import csv

from benchmarks.support.harness import duration, machine, print_table
from tests.support.servers import Program, running, running_server
from tests.support.waiting import until

COLUMNS, BATCH_ROWS = 50, 100_000


def write_table(path, size):
    rng = np.random.default_rng(0)
    weights = rng.normal(0, 0.2, COLUMNS)
    with path.open("wb") as file:
        while file.tell() < size:
            x = rng.normal(size=(COLUMNS, BATCH_ROWS)).round(4)
            y = (rng.logistic(size=BATCH_ROWS) < weights @ x - 1).astype(np.int8)
            batch = pa.table({**{f"x{index}": column for index, column in enumerate(x)}, "y": y})
            csv.write_csv(batch, file, csv.WriteOptions(include_header=not file.tell()))


def largest_process(program):
    """Resident bytes, less those of mapped files."""
    sizes = [0]
    for process in program.descendants():
        with suppress(psutil.NoSuchProcess):
            usage = process.memory_info()
            sizes.append(usage.rss - usage.shared)
    return max(sizes)


def train(server, folder, dataset, memory, capped):
    settings = {"data_dir": server.data_dir, "max_job_memory": memory}
    with running(Program(folder, "worker", "--workers", 1, **settings)) as worker:
        if capped:  # While Python starts, so that every child inherits it.
            psutil.Process(worker.pid).rlimit(psutil.RLIMIT_DATA, (memory, memory))
        until(lambda: len(worker.descendants()) == 3, 90)  # A tracker, the fork server, the child.
        started, peak = time.perf_counter(), 0
        job = server.http.post("/train", json={"dataset": dataset, "target": "y"}).json()
        while job["status"] in ("queued", "running"):
            peak = max(peak, largest_process(worker))
            job = server.http.get(f"/jobs/{job['id']}", headers={"Prefer": "wait=0.05"}).json()
        taken = time.perf_counter() - started
    assert (job["status"], job["attempt"]) == ("succeeded", 1), job
    objective = server.http.get(f"/models/{job['model']}").json()["fit"]["objective"]
    items = server.http.get(f"/models/{job['model']}/coefficients").json()["items"]
    cells = [duration(taken), f"{peak / 1e9:.2f} GB", f"{objective:.12f}"]
    return cells, np.array([item["estimate"] for item in items])


def main(gigabytes=4.0, held=1.5):
    with tempfile.TemporaryDirectory() as name:
        folder, path = Path(name), Path(name) / "large.csv"
        write_table(path, gigabytes * 1e9)
        limit = int(held * 1e9)
        with running_server(folder / "api", "--workers", "0", max_request_memory=limit) as server:
            started = time.perf_counter()
            with path.open("rb") as file:
                answer = server.http.post("/datasets", content=file, timeout=3600)
            dataset, upload = answer.raise_for_status().json(), time.perf_counter() - started
            small, on_disk = train(server, folder / "held", dataset["id"], limit, capped=True)
            large, in_memory = train(server, folder / "free", dataset["id"], 10**13, capped=False)

    print(f"{dataset['size'] / 1e9:.1f} GB, {dataset['rows']:,} x {COLUMNS}; {machine()}")
    print(f"Uploaded and read in {duration(upload)}, within {held} GB.\n")
    rows = [[f"Held to {held} GB", *small], ["In memory", *large]]
    print_table(["Worker", "Job", "Peak memory", "Objective"], rows)
    print(f"\nThe coefficients differ by at most {np.abs(on_disk - in_memory).max():.1e}.")


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
