"""Curves and interactions beside boosting.

`python -m benchmarks.quality.accuracy [PART or TABLE]...`

The parts are `tables`, which takes EBM about half an hour of one core, `long`, `wide` and `rows`.
A job is timed on a real server, from sending its CSV file to the answer, with no validation.
"""

import argparse
import json
import os
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from statistics import geometric_mean, median
from typing import NamedTuple

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
from interpret.glassbox import ExplainableBoostingClassifier
from pyarrow import csv
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import log_loss

from benchmarks.support.harness import duration, machine, print_table, seconds
from benchmarks.support.public_tables import HELD_BACK, MANY_CLASSES, TABLES, split
from benchmarks.support.serving_load import KEY, Call
from tests.support.servers import running_server

SMOOTH = {"transforms": "smooth", "interactions": "auto"}
WAIT = {"Prefer": "wait=60"}
REPEATS = 3
TEST_ROWS = 50_000


class Result(NamedTuple):
    """Held-out log losses, and seconds."""

    name: str
    rows: int
    plain: float
    smooth: float
    ebm: float
    hgb: float
    smooth_seconds: float
    ebm_seconds: float


def train(server, path, **fields):
    """The model's id, and the seconds that its caller waited."""
    started = time.perf_counter()
    with path.open("rb") as file:
        query = {"target": "y", "validation": "none", **fields}
        answer = server.http.post("/train", content=file, params=query, headers=WAIT)
    job = answer.raise_for_status().json()
    while job["status"] in ("queued", "running"):
        job = server.http.get(f"/jobs/{job['id']}", headers=WAIT).json()
    assert job["status"] == "succeeded", job
    return job["model"], time.perf_counter() - started


def held_out_loss(server, model, path):
    answer = server.http.post(f"/models/{model}/evaluate", content=path.read_bytes())
    return answer.raise_for_status().json()["log_loss"]


def compare(server, folder, name):
    x, x_test, y, y_test = split(name)
    path, test = folder / "train.csv", folder / "test.csv"
    x.assign(y=y).to_csv(path, index=False)
    x_test.assign(y=y_test).to_csv(test, index=False)
    types = json.dumps(dict.fromkeys(TABLES[name].categorical.split(), "categorical"))
    plain, _ = train(server, path, types=types)
    jobs = [train(server, path, types=types, **SMOOTH) for _ in range(REPEATS)]
    models, times = zip(*jobs, strict=True)
    losses = [held_out_loss(server, model, test) for model in (plain, models[0])]

    ebm = ExplainableBoostingClassifier(n_jobs=-1)  # By default it leaves one core idle.
    ebm_seconds = seconds(lambda: ebm.fit(x, y))
    both = pd.concat([x, x_test])
    both = both.astype(dict.fromkeys(both.select_dtypes(exclude=["number", "bool"]), "category"))
    hgb = HistGradientBoostingClassifier(
        learning_rate=0.05, early_stopping=True, max_iter=1000, random_state=0
    ).fit(both[: len(x)], y)
    chances = ebm.predict_proba(x_test), hgb.predict_proba(both[len(x) :])
    losses += [log_loss(y_test, each) for each in chances]
    result = Result(name, len(x), *losses, median(times), ebm_seconds)
    print(*cells(result), file=sys.stderr, flush=True)
    return result


def cells(result):
    name, rows, *losses, ours, theirs = result
    use = "held back" if name in HELD_BACK else "tuned on"
    use += ", many classes" if name in MANY_CLASSES else ""
    figures = [f"{loss:.4f}" for loss in losses]
    return [name, use, f"{rows:,}", *figures, duration(ours), duration(theirs)]


def summary(title, results):
    def mean(top, bottom):
        return geometric_mean(getattr(each, top) / getattr(each, bottom) for each in results)

    worst = max(results, key=lambda each: each.smooth / each.plain)
    return [
        f"{title} ({len(results)})",
        *(f"{mean(model, 'ebm'):.4f}" for model in ("plain", "smooth", "hgb")),
        f"{worst.smooth / worst.plain:.3f} ({worst.name})",
        f"{mean('ebm_seconds', 'smooth_seconds'):.0f}x",
    ]


def tables(server, folder, names=TABLES):
    # So that EBM is not timed starting its processes.
    ExplainableBoostingClassifier(n_jobs=-1, max_rounds=1).fit(np.eye(40, 2), np.arange(40) % 2)
    results = [compare(server, folder, name) for name in names]
    headings = [
        "Table",
        "Use",
        "Rows",
        "Plain",
        "Smooth",
        "EBM",
        "HGB",
        "Smooth's job",
        "EBM's fit",
    ]
    print_table(headings, map(cells, results))
    binary = [each for each in results if each.name not in MANY_CLASSES]
    sets = {
        "Two classes": binary,
        "Tuned on": [each for each in binary if each.name not in HELD_BACK],
        "Held back": [each for each in binary if each.name in HELD_BACK],
        "Many classes": [each for each in results if each.name in MANY_CLASSES],
    }
    print()
    ratios = [
        "Plain / EBM",
        "Smooth / EBM",
        "HGB / EBM",
        "Worst smooth / plain",
        "EBM's time / job",
    ]
    print_table(["Geometric mean", *ratios], [summary(*each) for each in sets.items() if each[1]])


def write_curved(path, rows, width, seed):
    """Ten curves, three interactions and weak lines. Returns the true model's log loss."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(width, rows)).round(3)
    scores = np.random.default_rng(0).normal(0, 0.7 / width**0.5, width) @ x - 1
    scores += (np.sin(2 * x[:5]) / 2 + np.abs(x[5:10]) / 2 - 0.4).sum(axis=0)
    scores += (np.tanh(x[0:3]) * x[9:12]).sum(axis=0) / 2
    y = (random.logistic(size=rows) < scores).astype(np.int8)
    csv.write_csv(pa.table({f"x{j}": column for j, column in enumerate(x)} | {"y": y}), path)
    return log_loss(y, expit(scores))


def largest_process(server):
    """Resident bytes, mapped files included."""
    sizes = [0]
    for process in server.descendants():
        with suppress(psutil.NoSuchProcess):
            sizes.append(process.memory_info().rss)
    return max(sizes)


def large(server, folder, rows, width):
    path, test = folder / "train.csv", folder / "test.csv"
    write_curved(path, rows, width, seed=1)
    best = write_curved(test, TEST_ROWS, width, seed=2)
    lines = []
    for title, fields in (("Plain", {}), ("Smooth", SMOOTH)):
        with ThreadPoolExecutor(1) as pool:
            job, peak = pool.submit(train, server, path, **fields), 0
            while not job.done():
                peak = max(peak, largest_process(server))
                time.sleep(0.1)
        model, taken = job.result()
        loss = held_out_loss(server, model, test)
        lines.append([title, duration(taken), f"{peak / 1e9:.2f} GB", f"{loss:.4f}"])
    headings = [f"{rows:,} x {width}, simulated", "Job", "Largest process", "Held-out log loss"]
    print_table(headings, [*lines, ["The true model", "", "", f"{best:.4f}"]])


def single_rows(server, folder):
    """Needs `wrk`, which gets the last core."""
    lines = []
    for name in ("mlc_churn", "credit_data", "flights"):
        x, x_test, y, _ = split(name)
        x.assign(y=y).to_csv(path := folder / "train.csv", index=False)
        [row] = x_test.dropna().head(1).to_dict("records")
        models = [train(server, path, **fields)[0] for fields in ({}, SMOOTH)]
        calls = [Call(f"{server.url}/models/{model}/predict", {"rows": [row]}) for model in models]
        core = max(os.sched_getaffinity(0))
        rates = [[call.rate(core, 3, folder) for call in calls] for _ in range(REPEATS)]
        plain, smooth = np.median(rates, axis=0)
        lines.append([name, f"{plain:,.0f}", f"{smooth:,.0f}", f"{smooth / plain:.2f}"])
    print_table(["Single rows a second", "Plain", "Smooth", "Smooth / plain"], lines)


PARTS = {
    "tables": tables,
    "long": lambda server, folder: large(server, folder, 1_000_000, 30),
    "wide": lambda server, folder: large(server, folder, 20_000, 500),
    "rows": single_rows,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chosen", nargs="*", help=", ".join([*PARTS, *TABLES]))
    chosen = parser.parse_args().chosen or list(PARTS)
    if unknown := set(chosen) - {*PARTS, *TABLES}:
        parser.error(f"no such part or table: {', '.join(unknown)}")
    print(machine())
    with tempfile.TemporaryDirectory() as name, running_server(Path(name), api_key=KEY) as server:
        folder = Path(name)
        write_curved(folder / "first.csv", 300, 12, seed=0)
        train(server, folder / "first.csv", **SMOOTH)  # A first job also imports modules.
        if names := [each for each in chosen if each in TABLES]:
            print()
            tables(server, folder, names)
        for part in filter(PARTS.__contains__, chosen):
            print()
            PARTS[part](server, folder)


if __name__ == "__main__":
    main()
