"""Reading, typing, profiling and storing a table, beside pyarrow's reader, which only parses it."""

import multiprocessing
import tempfile
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from benchmarks.support.harness import duration, machine, median_seconds, print_table
from logitd.schemas.datasets import ReadOptions
from logitd.schemas.limits import Limits
from logitd.tables.reading import read_table


def numeric(rows: int) -> pa.Table:
    rng = np.random.default_rng(0)
    columns = {f"x{index}": rng.normal(size=rows).round(4) for index in range(48)}
    return pa.table(columns | {"y": rng.integers(2, size=rows)})


def mixed(rows: int) -> pa.Table:
    """Like a customer table: an id, amounts with gaps, counts, categories and a date."""
    rng = np.random.default_rng(0)
    words = pa.array(["Month-to-month", "One year", "Two year", "No internet service"])
    columns = {"id": pa.array([f"C-{row:08}" for row in range(rows)])}
    for index in range(4):
        amounts = rng.lognormal(4, size=rows).round(2)
        columns[f"amount{index}"] = pa.array(amounts, mask=rng.random(rows) < 0.05)
        columns[f"count{index}"] = pa.array(rng.poisson(3, rows))
    columns |= {f"plan{index}": words.take(rng.integers(4, size=rows)) for index in range(10)}
    days = rng.integers(18_000, 20_000, rows).astype("datetime64[D]")
    return pa.table(columns | {"joined": days})


CASES = (
    ("Mixed CSV", mixed, 1_000),
    ("Mixed CSV", mixed, 500_000),
    ("Numeric CSV", numeric, 50_000),
    ("Numeric CSV", numeric, 500_000),
    ("Numeric Parquet", numeric, 500_000),
)


def store(path: Path) -> None:
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        read_table(path, Path(folder), ReadOptions(), Limits())


def added_memory(path: Path) -> int:
    """In a fresh process: its peak resident size, beyond that once the libraries are loaded."""
    pa.array([0.0])
    before = psutil.Process().memory_info().rss
    store(path)
    status = Path("/proc/self/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 - before


def measure(name: str, table: pa.Table, path: Path) -> list[str]:
    if "Parquet" in name:
        write, parse = pyarrow.parquet.write_table, pyarrow.parquet.read_table
    else:
        write, parse = pyarrow.csv.write_csv, pyarrow.csv.read_csv
    write(table, path)
    times = median_seconds({"logitd": lambda: store(path), "pyarrow": lambda: parse(path)})
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        peak = pool.apply(added_memory, (path,))
    return [
        f"{name}, {table.num_rows:,} x {table.num_columns}",
        f"{path.stat().st_size / 1e6:.3g} MB",
        duration(times["logitd"]),
        duration(times["pyarrow"]),
        f"{times['logitd'] / times['pyarrow']:.2f}x",
        f"{peak / 1e6:.0f} MB",
    ]


def main() -> None:
    print(machine(), end="\n\n")
    with tempfile.TemporaryDirectory() as folder:
        rows = [measure(name, make(size), Path(folder) / "table") for name, make, size in CASES]
    print_table(["Table", "File", "logitd", "pyarrow alone", "Ratio", "Peak memory added"], rows)


if __name__ == "__main__":
    main()
