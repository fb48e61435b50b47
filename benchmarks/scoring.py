"""Scoring with a model of 20 features: one row, a JSON batch, and a large CSV file.

python -m benchmarks.scoring [MEGABYTES]
"""

import resource
import sys
import tempfile
import timeit
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import msgspec
import numpy as np
import pyarrow as pa
from pyarrow import csv

from benchmarks.support.harness import duration, machine, print_table, seconds
from logitd.model.model import Model
from logitd.model.prediction.files import score_file
from logitd.model.prediction.predictor import Predictor
from logitd.model.prediction.writers import Format
from logitd.schemas.datasets import ReadOptions
from logitd.schemas.limits import Limits
from logitd.schemas.params import TrainParams
from logitd.schemas.predictions import PredictOptions
from logitd.tables.reading import read_table
from logitd.training.monitor import Monitor
from logitd.training.pipeline import train

ROWS = 50_000
UNQUOTED = csv.WriteOptions(quoting_style="none")


def customers() -> pa.Table:
    """An id, ten numbers, ten categories and a target. One number and one category have gaps."""
    rng = np.random.default_rng(0)
    numbers = rng.normal(50, 15, (10, ROWS)).round(2)
    columns = {"id": pa.array([f"C{row:07d}" for row in range(ROWS)])}
    for index, count in enumerate([2, 2, 3, 3, 4, 5, 8, 12, 50, 200]):
        gaps = rng.random((2, ROWS)) < (0.05 if index == 9 else 0)
        levels = np.array([f"level {level}" for level in range(count)])
        columns[f"number{index}"] = pa.array(numbers[index], mask=gaps[0])
        columns[f"category{index}"] = pa.array(rng.choice(levels, ROWS), mask=gaps[1])
    return pa.table(columns | {"y": rng.logistic(50, 10, ROWS) < numbers[0]})


def trained(sample: Path) -> Model:
    table = read_table(sample, sample.parent / "table", ReadOptions(), Limits())
    params = TrainParams(target="y", exclude=["id"], validation="none")
    return train(table, params, Limits(), Monitor(), sample.parent).model


def in_memory(model: Model, table: pa.Table) -> list[list[str]]:
    predictor, rows = Predictor(model), table.drop_columns(["id", "y"])[:1_000].to_pylist()
    body, decoder = msgspec.json.encode(rows), msgspec.json.Decoder(list[predictor.row_types[0]])
    typed = decoder.decode(body)

    def each(run: Callable[[], object], times: int) -> float:
        return float(np.median(timeit.repeat(run, number=times, repeat=9))) / times

    one = each(lambda: [predictor.one(row) for row in rows], 3) / len(rows)
    many = each(lambda: predictor.many(typed), 20)
    whole = each(lambda: msgspec.json.encode(predictor.many(decoder.decode(body))), 20)
    return [
        ["One row", f"{one * 1e6:.1f} µs", f"{1 / one:,.0f}", ""],
        ["1,000 decoded rows", duration(many), f"{1_000 / many:,.0f}", ""],
        ["1,000 rows, JSON to JSON", duration(whole), f"{1_000 / whole:,.0f}", ""],
    ]


def score(model: Model, source: Path, format: Format) -> tuple[float, int]:
    """The seconds, and the peak resident bytes of the process."""
    taken = seconds(
        lambda: score_file(
            model,
            source,
            source.with_name("scored"),
            format=format,
            read=ReadOptions(),
            options=PredictOptions(),
            keep=["id"],
            limits=Limits(),
        )
    )
    return taken, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def main(megabytes: int = 1_000) -> None:
    with tempfile.TemporaryDirectory() as folder:
        sample, large, table = Path(folder, "sample.csv"), Path(folder, "large.csv"), customers()
        csv.write_csv(table, sample, UNQUOTED)
        model = trained(sample)
        lines = in_memory(model, table)

        header, _, body = sample.read_bytes().partition(b"\n")
        copies = -(-megabytes * 10**6 // len(body))
        with large.open("wb") as file:
            file.writelines([header, b"\n", *[body] * copies])
        for format in ("csv", "parquet"):
            # A process of its own, so that the peak is that of scoring alone.
            with ProcessPoolExecutor(1, get_context("forkserver")) as process:
                taken, peak = process.submit(score, model, large, format).result()
            name = f"{large.stat().st_size / 1e6:,.0f} MB of CSV to {format}"
            rate = f"{copies * ROWS / taken:,.0f}"
            lines.append([name, duration(taken), rate, f"{peak / 1e6:.0f} MB"])
    print(machine(), end="\n\n")
    print_table(["Scoring", "Time", "Rows a second", "Peak memory"], lines)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
