"""Fit plus inference beside statsmodels, and what the parts of the report add to a job."""

import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from types import ModuleType
from unittest.mock import patch

import numpy as np
import pyarrow as pa
import statsmodels.api as sm
from pyarrow import csv
from scipy.special import expit

from benchmarks.support.harness import duration, machine, median_seconds, print_table, seconds
from logitd.schemas.datasets import ReadOptions
from logitd.schemas.limits import Limits
from logitd.schemas.params import TrainParams
from logitd.tables.reading import read_table
from logitd.tables.storage.table import Table
from logitd.training import pipeline
from logitd.training.fitting import fit
from logitd.training.monitor import Monitor

LARGE = (500_000, 50)
# Each shape of a default job, with how often it is timed.
JOBS = {LARGE: 3, (1_000_000, 4): 3, (10_000, 200): 7, (1_000, 20): 21}
# Rows, numeric features, and categorical ones of six levels.
UNPENALIZED = {
    (1_000, 10, 10): 21,
    (12_000, 20, 0): 7,
    (12_000, 5, 15): 7,
    (40_000, 5, 10): 5,
    (200_000, 30, 0): 3,
}


def main() -> None:
    print(machine(), end="\n\n")
    with tempfile.TemporaryDirectory() as name:
        path = Path(name, "table.csv")
        x, y = write_table(path, *LARGE)
        against_statsmodels(read(path), x, y)
        print()
        print_table(
            [
                "Default job, from CSV",
                "Whole",
                "Diagnostics",
                "Metrics",
                "Effects",
                "Margins",
                "They add",
            ],
            [overhead(size, path, repeats) for size, repeats in JOBS.items()],
        )
        print()
        print_table(
            ["No penalty, from CSV", "Method", "Whole", "Tests", "Margins", "They add"],
            [tests_and_margins(*each, path) for each in UNPENALIZED.items()],
        )


def write_table(
    path: Path, rows: int, width: int, categories: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, width)).round(4)
    y = random.binomial(1, expit(x @ random.normal(0, 1.5 / width**0.5, width) - 0.5))
    columns = {f"x{j}": x[:, j] for j in range(width)} | {"y": y}
    for j in range(categories):
        codes = (random.integers(0, 6, rows) + y * (random.random(rows) < 0.3)).clip(max=5)
        columns[f"c{j}"] = np.array(list("abcdef"))[codes]
    csv.write_csv(pa.table(columns), path)
    return x, y


def read(path: Path) -> Table:
    return read_table(path, Path(tempfile.mkdtemp(dir=path.parent)), ReadOptions(), Limits())


def train(table: Table, **params: object) -> pipeline.Trained:
    request = TrainParams.model_validate({"target": "y", **params})
    return pipeline.train(table, request, Limits(), Monitor(), table.folder)


@contextmanager
def timing(*steps: str, module: ModuleType = pipeline) -> Iterator[dict[str, list[float]]]:
    """The seconds of every call to these steps of the training pipeline."""
    times: dict[str, list[float]] = {name: [] for name in steps}

    def timed(name: str, step: Callable[..., object], *args: object) -> object:
        start = time.perf_counter()
        result = step(*args)
        times[name].append(time.perf_counter() - start)
        return result

    timers = {name: partial(timed, name, getattr(module, name)) for name in steps}
    with patch.multiple(module, **timers):
        yield times


def against_statsmodels(table: Table, x: np.ndarray, y: np.ndarray) -> None:
    """statsmodels starts from a matrix. A job also encodes the table, diagnoses and measures."""
    design, errors = sm.add_constant(x), []

    def job() -> None:
        errors.append(train(table, penalty="none", validation="none").model.inference.std_errors[0])

    def peer() -> None:
        errors.append(sm.Logit(y, design, check_rank=False).fit(disp=0).bse)

    with timing("infer") as times, timing("solve", module=fit) as solves:
        whole, theirs = median_seconds({"job": job, "peer": peer}).values()
    ours = sum(map(statistics.median, (times | solves).values()))
    print_table(
        [f"{shape(LARGE)}, no penalty", "Time", "Speed-up"],
        [
            ["statsmodels: fit and errors", duration(theirs), ""],
            ["logitd: fit and inference", duration(ours), f"{theirs / ours:.1f}x"],
            ["logitd: the whole job on a stored table", duration(whole), f"{theirs / whole:.1f}x"],
        ],
    )
    print(f"\nStandard errors differ by at most {np.abs(errors[0] / errors[1] - 1).max():.0e}.")


def overhead(size: tuple[int, int], path: Path, repeats: int) -> list[str]:
    write_table(path, *size)
    with timing("diagnose", "measure_sets", "effects_of", "margins") as times:
        whole = statistics.median(seconds(lambda: train(read(path))) for _ in range(repeats))
    return [shape(size), *shares(whole, times)]


def tests_and_margins(size: tuple[int, int, int], repeats: int, path: Path) -> list[str]:
    """Without validation, which would make the job longer and their share less."""
    write_table(path, *size)

    def job() -> pipeline.Trained:
        return train(read(path), penalty="none", validation="none")

    method = job().report.tests.method.split(",")[0]
    with timing("feature_tests", "margins") as times:
        whole = statistics.median(seconds(job) for _ in range(repeats))
    return ["{:,} rows, {} numbers, {} categories".format(*size), method, *shares(whole, times)]


def shares(whole: float, times: dict[str, list[float]]) -> list[str]:
    parts = [statistics.median(taken) for taken in times.values()]
    return [*map(duration, [whole, *parts]), f"{sum(parts) / (whole - sum(parts)):.0%}"]


def shape(size: tuple[int, int]) -> str:
    return f"{size[0]:,} x {size[1]}"


if __name__ == "__main__":
    main()
