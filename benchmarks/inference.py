"""Fit plus inference beside statsmodels, and what diagnostics and metrics add to a job."""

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


def main() -> None:
    print(machine(), end="\n\n")
    with tempfile.TemporaryDirectory() as name:
        path = Path(name, "table.csv")
        x, y = write_table(path, *LARGE)
        against_statsmodels(read(path), x, y)
        print()
        print_table(
            ["Default job, from CSV", "Whole", "Diagnostics", "Metrics", "They add"],
            [overhead(size, path, repeats) for size, repeats in JOBS.items()],
        )


def write_table(path: Path, rows: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, width)).round(4)
    y = random.binomial(1, expit(x @ random.normal(0, 1.5 / width**0.5, width) - 0.5))
    csv.write_csv(pa.table({f"x{j}": x[:, j] for j in range(width)} | {"y": y}), path)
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
    with timing("diagnose", "measure_sets") as times:
        whole = statistics.median(seconds(lambda: train(read(path))) for _ in range(repeats))
    parts = [statistics.median(taken) for taken in times.values()]
    added = sum(parts) / (whole - sum(parts))
    return [shape(size), *map(duration, [whole, *parts]), f"{added:.0%}"]


def shape(size: tuple[int, int]) -> str:
    return f"{size[0]:,} x {size[1]}"


if __name__ == "__main__":
    main()
