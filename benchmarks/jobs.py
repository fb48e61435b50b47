"""From a CSV file to a model, beside the fastest script: `python -m benchmarks.jobs [file ...]`.

logitd gets one `POST /train` from curl, with `validation: none`. A script has its imports done, the
faster reader, and the fastest solver at the loosest tolerance that comes within 1e-6 of logitd's
objective. The second table is of a job on the stored dataset.
"""

import gc
import json
import math
import os
import statistics
import string
import subprocess
import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

from benchmarks.support.csv_files import TABLES
from benchmarks.support.harness import duration, machine, median_seconds, print_table, seconds
from benchmarks.support.scripts import READERS, objective, solvers
from tests.support.servers import running_server

GAP = 1e-6
TOLERANCES = [1e-2, 1e-3, 3e-4, 1e-4, 3e-5, 1e-5, 1e-6, 1e-7, 1e-8]
LARGE_BYTES = 50e6


class Uploads:
    """Each has new column names, so that no cache makes it cheaper than a first one."""

    def __init__(self, server, table, path):
        self._server, self._path, self._letters = server, path, iter(string.ascii_lowercase)
        self.jobs = []
        table.rename(lambda name: name if name == "y" else f"__{name}").write_csv(path)

    def send(self):
        with self._path.open("r+b") as file:
            letter, names = next(self._letters).encode(), file.readline().split(b",")
            os.pwrite(file.fileno(), b",".join(letter + name[1:] for name in names[:-1]), 0)
        self._train(f"file=@{self._path}")

    def train_again(self):
        self._train(f"dataset={self.jobs[-1]['dataset']}")

    def last_fit(self):
        return self._server.http.get(f"/models/{self.jobs[-1]['model']}").json()["fit"]

    def delete(self):
        for dataset in {job["dataset"] for job in self.jobs}:
            self._server.http.delete(f"/datasets/{dataset}").raise_for_status()

    def _train(self, table):
        fields = ["-F", table, "-F", "target=y", "-F", "validation=none"]
        command = ["curl", "-s", "--noproxy", "*", "-H", "Prefer: wait=100", *fields]
        job = json.loads(subprocess.check_output([*command, f"{self._server.url}/train"]))
        assert job["status"] == "succeeded", job
        self.jobs.append(job)


def fastest_script(path, optimum):
    reading = {name: seconds(partial(read, path)) for name, read in READERS.items()}
    reader = min(reading, key=reading.get)
    x, codes, y = READERS[reader](path)
    best, least = None, math.inf
    for name, solve in solvers(x, codes).items():
        for tol in TOLERANCES:
            copy, start = x.copy("K"), time.perf_counter()
            fitted = solve(copy, codes, y, tol)
            taken, gap = time.perf_counter() - start, objective(*fitted, y) / optimum - 1
            if gap < -GAP:
                raise SystemExit(f"{name} beats logitd's objective by {-gap:.1e}.")
            if gap <= GAP and taken < least:
                best, least = (name, solve, tol), taken
            if gap <= GAP or taken > least:
                break
    name, solve, tol = best
    return f"{reader}, {name}", lambda: solve(*READERS[reader](path), tol)


def measure(server, name, path):
    table = TABLES[name]()
    uploads, shape = Uploads(server, table, path), f"{table.height:,} x {table.width}"
    del table
    uploads.send()
    script, run = fastest_script(path, uploads.last_fit()["objective"])
    turns = {"logitd": uploads.send, "script": run, "job": uploads.train_again}
    size = path.stat().st_size
    times = median_seconds(turns, 3 if size > LARGE_BYTES else 5)
    times["fit"] = uploads.last_fit()["seconds"]
    uploads.delete()
    return [name, f"{shape}, {size / 1e6:.0f} MB"], script, times


def main(names):
    warnings.simplefilter("ignore")
    gc.freeze()  # Or the collection before each turn would take longer than a small file.
    whole, stored, speedups = [], [], []
    with tempfile.TemporaryDirectory() as folder, running_server(Path(folder)) as server:
        for name in names:
            file, script, times = measure(server, name, Path(folder) / "table.csv")
            ours, theirs, job, fit = (times[key] for key in ("logitd", "script", "job", "fit"))
            speedups.append(theirs / ours)
            whole.append([*file, duration(ours), duration(theirs), script, f"{theirs / ours:.2f}x"])
            stored.append([name, duration(job), duration(fit), f"{job / fit:.1f}"])
            print(*whole[-1], *stored[-1][1:], file=sys.stderr)
    print(machine(), end="\n\n")
    print_table(["File", "Size", "logitd", "Script", "Its parts", "Speed-up"], whole)
    print(f"\nGeometric mean: {statistics.geometric_mean(speedups):.2f}x\n")
    print_table(["Stored dataset", "Job", "Its fit", "Job / fit"], stored)


if __name__ == "__main__":
    main(sys.argv[1:] or TABLES)
